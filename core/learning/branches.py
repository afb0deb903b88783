"""Teach a hierarchy's parents. N labels, n examples, h of them tested, D features.

Summed, a parent's labels leave it underconfident. So each depth gets a head of its own, which pools
the examples of a branch and those that name only its parent. Its logits are added to those of the
labels beneath, with weights that calibrate the held-out examples. The result is still one linear
head, and a parent's confidence is still the sum of its labels'.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Linear, Region, rounded
from handful.core.data.embedded import Embedded
from handful.core.data.paths import parents_of, within
from handful.core.data.tokens import Tokens
from handful.core.learning.fits import Fit
from handful.core.learning.heads import prototype_head
from handful.core.learning.inputs import Inputs
from handful.core.learning.methods.base import Adapted, Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.core.trust import confidence
from handful.core.trust.folds import FOLDS, folds

# The weights that are tried, of the labels' own logits and of the branches', and their priors.
OWN_WEIGHTS, OWN_DEVIATION = torch.linspace(-0.7, 0.4, 12).exp().tolist(), 0.3
BRANCH_WEIGHTS, BRANCH_DEVIATION = (0.0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6), 0.7
# Of each label or parent, and in all to choose the weights on.
MOST_EXAMPLES, MOST_LOGITS = 32, 2**17
# A branch without examples gets this share of what the examples' own branches get.
UNTAUGHT_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Branches:
    model: Model
    labels: Sequence[str]
    named: Sequence[str]
    """[n], what each example names."""

    def layer(self, features: Tensor, rows: Sequence[int]) -> Linear:
        """From these rows of features [n, D] -> what each label's branches add to its logit."""
        depths = range(max(len(parents_of(label)) for label in self.labels))
        layers = [x for depth in depths if (x := self._at(depth, features, rows))]
        weight = features.new_zeros(len(self.labels), features.shape[1])
        return Linear(
            sum((x.weight / len(layers) for x in layers), weight),
            sum((x.bias / len(layers) for x in layers), weight[:, 0]),
        )

    def _at(self, depth: int, features: Tensor, rows: Sequence[int]) -> Linear | None:
        groups = [_cut(label, depth) for label in self.labels]
        own = {row: x for row in rows if (x := _cut(self.named[row], depth)) in groups}
        taught = {name: number for number, name in enumerate(sorted(set(own.values())))}
        if len(taught) < 2:
            return None
        points = features[list(own)]
        targets = torch.tensor([taught[x] for x in own.values()], device=features.device)
        embedded = Embedded(len(taught), points, targets, points[:0], [])
        head = prototype_head(embedded, self.model.spec.head, self.model.learned(BASE))
        weight, bias = head.output.weight, head.output.bias
        if head.frame:
            weight = weight / head.frame.spread
            bias = bias - weight @ head.frame.centre
        weight, bias = weight - weight.mean(0), bias - bias.mean()
        usual = UNTAUGHT_SHARE * Linear(weight, bias)(points).amax(1).mean()
        columns = [taught.get(name, len(taught)) for name in groups]
        return Linear(
            torch.cat([weight, 0 * weight[:1]])[columns], torch.cat([bias, usual[None]])[columns]
        )


def with_branches(model: Model, method: Method, inputs: Inputs, fit: Fit) -> Fit:
    support, vague, head = inputs.support, inputs.of_parents, fit.adapted.head
    texts, before = list(support.texts), inputs.embedded.features
    named = [support.labels[target] for target in support.targets]
    if vague:
        texts, before = [*texts, *vague.texts.tokens], torch.cat([before, vague.texts.features])
        named += [x.labels[0] for x in vague.examples]
    if not named:
        return fit
    branches, rows = Branches(model, support.labels, named), _first_of_each(named)
    of_parents = [row for row in rows if row >= len(support.texts)]
    run = Run(watch=lambda _: inputs.watch(0), compile=inputs.compile)
    after = _adapted_features(model, method, fit.adapted, run, texts, before, rows)

    extra = before.new_zeros(len(named), len(support.labels))
    splits = [held for _, held in folds(support)] + [of_parents[x::FOLDS] for x in range(FOLDS)]
    for held in filter(None, splits):
        inputs.watch(0)
        extra[held] = branches.layer(before, sorted(set(rows) - set(held)))(before[held])
    # The labels' own head has not seen the parents' examples, so it is tested on them as it is.
    output, prepared = fit.calibration.folded_into(head.output), head.prepared(after)
    own = fit.tested.chances.clamp(min=1e-30).log()
    allowed = [[within(x, named[row]) for x in support.labels] for row in of_parents]
    kept, added = _weights(
        torch.cat([own, output(prepared[of_parents])]),
        extra[[*fit.rows, *of_parents]],
        torch.cat([fit.tested.truth, own.new_tensor(allowed).view(-1, len(support.labels))]),
    )
    tested = replace(fit.tested, chances=(kept * own + added * extra[list(fit.rows)]).softmax(1))

    layer, first = branches.layer(prepared, rows), branches.layer(before, rows)
    # Adaptation has pulled its own examples apart, which says nothing of new texts.
    added *= confidence.sharpness(first(before[rows])) / confidence.sharpness(layer(prepared[rows]))
    output = Linear(
        kept * output.weight + added * layer.weight, kept * output.bias + added * layer.bias
    )
    return replace(
        fit,
        adapted=replace(fit.adapted, head=rounded(replace(head, output=output))),
        calibration=confidence.scaled(1, output.bias),
        region=_widened(fit.region, after[of_parents], [named[row] for row in of_parents]),
        tested=tested,
    )


def _adapted_features(
    model: Model,
    method: Method,
    adapted: Adapted,
    run: Run,
    texts: Sequence[Tokens],
    before: Tensor,
    rows: Sequence[int],
) -> Tensor:
    """[n, D], of which only these rows are sure to be the classifier's own."""
    if not adapted.adapters:
        return before
    known = before[:0] if adapted.features is None else adapted.features
    after = torch.cat([known, before[len(known) :]])
    if unknown := [row for row in rows if row >= len(known)]:
        encoder = method.embedder(model, adapted.adapters, run)
        after[unknown] = encoder([texts[row] for row in unknown])
    return after


def _widened(region: Region, features: Tensor, named: Sequence[str]) -> Region:
    """So that texts like a parent's examples are in scope."""
    members = features.new_tensor([[x == y for x in named] for y in sorted(set(named))])
    sums = members.view(len(members), len(named)) @ (features - region.origin)
    return replace(region, directions=torch.cat([region.directions, F.normalize(sums, dim=1)]))


def _cut(name: str, depth: int) -> str:
    return (*parents_of(name), name)[: depth + 1][-1]


def _first_of_each(named: Sequence[str]) -> list[int]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(named):
        rows.setdefault(name, []).append(row)
    return sorted(row for own in rows.values() for row in own[:MOST_EXAMPLES])


def _weights(own: Tensor, extra: Tensor, truth: Tensor) -> tuple[float, float]:
    """The posterior's mode, for two sets of held-out logits [h, N]. `truth` marks every label that
    would be right, and both priors centre on 1."""
    if not len(truth):
        return 1, 1
    prior = F.normalize(truth, p=1).sum(0).clamp(min=1).log()
    step = max(1, own.numel() // MOST_LOGITS)
    own, extra, right = own[::step], extra[::step], truth[::step].log()

    def posterior(weights: tuple[float, float]) -> float:
        kept, added = weights
        chances = (kept * own + added * extra + prior).log_softmax(1)
        doubt = (math.log(kept) / OWN_DEVIATION) ** 2 + ((added - 1) / BRANCH_DEVIATION) ** 2
        return float((chances + right).logsumexp(1).sum()) - doubt / 2

    best: tuple[float, float] = max(product(OWN_WEIGHTS, BRANCH_WEIGHTS), key=posterior)
    return best
