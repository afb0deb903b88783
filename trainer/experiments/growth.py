"""How accuracy answers to the examples: more of them, uneven numbers, or well-chosen ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.answers import score
from handful.core.examples import AnyExample
from handful.core.making import Made, Plan, make
from handful.core.model import BASE, Model
from handful.core.runtime.engines import Engines
from handful.core.tokens import Text
from handful.core.trust.suggestions import doubt, suggest
from handful.trainer.splits import Splits

FEW, MANY = 16, 100
SMALL, LARGE = 3, 60
ROUNDS, ROUND_SIZE_A_LABEL = 3, 1


class Bench:
    """Makes classifiers for one task, encoding its texts with the first stage only once."""

    def __init__(self, model: Model, plan: Plan, splits: Splits) -> None:
        self._model, self._engines = model, Engines(model.device, torch.get_num_threads())
        self._plan = replace(plan, descriptions=splits.about.descriptions)
        self._base: dict[Text, Tensor] = {}

    def base(self, examples: Sequence[AnyExample]) -> Tensor:
        if new := [x.input for x in examples if x.input not in self._base]:
            features = self._engines.base(self._model)(self._plan.tokenise(self._model, new))
            self._base |= zip(new, features, strict=True)
        return torch.stack([self._base[example.input] for example in examples])

    def make(self, examples: Sequence[AnyExample]) -> Made:
        self.base(examples)
        return make(self._model, self._plan, examples, self._base)

    def judge(self, made: Made, examples: Sequence[AnyExample]) -> tuple[Tensor, Tensor]:
        """Features and chances."""
        method, model = self._plan.method, self._model
        if method.name == BASE:
            features = self.base(examples)
        else:
            bound = self._engines.bind(model, method.encoder(model, made.fitted.weights))
            features = bound(self._plan.tokenise(model, [x.input for x in examples]))
        return features, score(model, made.fitted, features).chances

    def hits(self, made: Made, test: Sequence[AnyExample]) -> list[bool]:
        return _hits(self.judge(made, test)[1], made.fitted.labels, test)


def more_examples(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """The first support set must have MANY examples a label."""
    classes = _by_label(next(iter(splits.supports.values())))
    few, many = ([x for own in classes.values() for x in own[:k]] for k in (FEW, MANY))
    small = list(classes)[::2]
    uneven = [x for name, own in classes.items() for x in own[: SMALL if name in small else LARGE]]
    found = {
        f"{k} a label": bench.hits(bench.make(examples), splits.test)
        for k, examples in ((FEW, few), (MANY, many))
    }
    logits = _logistic_regression(bench.base(many), many, list(classes), bench.base(splits.test))
    found[f"Logistic regression, {MANY}"] = _hits(logits, list(classes), splits.test)
    hits = list(zip(bench.hits(bench.make(uneven), splits.test), splits.test, strict=True))
    for size, wanted in ((SMALL, True), (LARGE, False)):
        title = f"{SMALL} against {LARGE}: recall with {size}"
        found[title] = [hit for hit, x in hits if (x.labels[0] in small) == wanted]
    return {name: 100 * fmean(values) for name, values in found.items()}


def suggested_examples(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Label rounds of texts from one half of the test rows, and score the other half."""
    pool, test = splits.test[::2], splits.test[1::2]

    def accuracies(*, guided: bool) -> Iterator[float]:
        for draw, support in splits.supports.items():
            examples, rest, made = list(support), list(pool), bench.make(support)
            for _ in range(ROUNDS):
                count = min(len(rest), ROUND_SIZE_A_LABEL * len(made.fitted.labels))
                rows = Random(draw).sample(range(len(rest)), count)
                if guided and rest:
                    features, chances = bench.judge(made, rest)
                    rows = list(suggest(features, doubt(chances, multi_label=False), count))
                examples += [rest[row] for row in rows]
                rest = [x for row, x in enumerate(rest) if row not in rows]
                made = bench.make(examples) if guided else made
            yield 100 * fmean(bench.hits(made if guided else bench.make(examples), test))

    return {"Suggested": fmean(accuracies(guided=True)), "Random": fmean(accuracies(guided=False))}


def _by_label(examples: Sequence[AnyExample]) -> dict[str, list[AnyExample]]:
    classes: dict[str, list[AnyExample]] = {}
    for example in examples:
        classes.setdefault(example.labels[0], []).append(example)
    return classes


def _hits(scores: Tensor, labels: Sequence[str], test: Sequence[AnyExample]) -> list[bool]:
    return [labels[i] in x.labels for i, x in zip(scores.argmax(1).tolist(), test, strict=True)]


def _logistic_regression(
    features: Tensor, examples: Sequence[AnyExample], labels: list[str], queries: Tensor
) -> Tensor:
    """Logits for the queries. scikit-learn's default penalty, on standardised features."""
    centre = features.mean(0)
    spread = (features - centre).square().sum(1).mean().sqrt()
    targets = torch.tensor([labels.index(x.labels[0]) for x in examples], device=features.device)
    weight = features.new_zeros(len(labels), features.shape[1], requires_grad=True)
    bias = features.new_zeros(len(labels), requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = F.linear((features - centre) / spread, weight, bias)
        total = F.cross_entropy(logits, targets, reduction="sum") + weight.square().sum() / 2
        total.backward()
        return total

    optimiser.step(loss)
    return F.linear((queries - centre) / spread, weight, bias).detach()
