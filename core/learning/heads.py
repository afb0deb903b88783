"""Linear heads from class prototypes.

N labels, n support examples, D features.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Head, Linear
from handful.core.data.embedded import Embedded, Passages, whiten
from handful.core.data.support import Support
from handful.core.data.tokens import Tokens
from handful.core.learning import neighbours
from handful.core.specs import HeadSpec
from handful.core.weights import Weights

# The whitened metric's meta-learned constants, stored as logarithms, and where they start.
METRIC = {
    "temperature": 20.0,
    "doubt": 2.0,  # examples a class at which the temperature is halved
    "ridge": 2.0,
    "name_weight": 1.5,  # examples that a name is worth
    "name_agreement": 4.0,  # and as many more, times how well names and examples agree
}
# The multi-label head's ridge, and the examples that a name is worth.
TAG_RIDGE, TAG_NAME_WEIGHT = 0.5, 0.5
# Its logit is 0 where the regression gives TAG_MIDDLE, and rises by TAG_SCALE for each 1.
TAG_MIDDLE, TAG_SCALE = 0.4, 12.0
PASSAGE_ROUNDS = 2


def usable_names(support: Support, spec: HeadSpec) -> Mapping[int, Tokens]:
    usable = spec.label_names and spec.metric == "whitened" and len(support.names) > 1
    return support.names if usable or support.untaught else {}


def new_metric(spec: HeadSpec) -> dict[str, Tensor]:
    if spec.metric == "euclidean":
        return {}
    return {f"metric.{name}": torch.tensor(math.log(value)) for name, value in METRIC.items()}


def embed(
    support: Support, encoder: Callable[[Sequence[Tokens]], Tensor], spec: HeadSpec
) -> Embedded:
    names = usable_names(support, spec)
    embedded = Embedded.split(encoder([*support.texts, *names.values()]), support, list(names))
    return replace(embedded, passages=Passages.of(support.texts, encoder))


def prototype_head(support: Embedded, spec: HeadSpec, metric: Weights) -> Head:
    if spec.metric == "euclidean" and support.truth is None:
        # −‖z − μ‖², less the ‖z‖² that every class shares.
        means = support.class_means(support.features)
        return Head(Linear(2 * means, -means.square().sum(1)))
    frame = support.frame()
    support = with_passages(support.through(frame))
    return Head(whitened_layer(support, support.features, metric), frame)


def whitened_layer(support: Embedded, queries: Tensor, metric: Weights) -> Linear:
    """Nearest prototype, with the directions in which classes vary inside counting for less.

    `support` makes the prototypes. `queries` [n, D] are the same examples as the head will meet
    them, and give the variation; only LEOPARD's differ from the support's features.
    """
    if support.truth is not None:
        return _tag_layer(support, support.truth, queries)
    constant = {name: metric[f"metric.{name}"].exp() for name in METRIC}
    counts, ridge = support.counts, constant["ridge"]
    means, query_means = support.class_means(support.features), support.class_means(queries)
    prototypes = means + _name_offsets(support, means, constant) / counts[:, None]
    variances, fitted, sharpness = counts.reciprocal(), float(support.classes), 1.0
    if support.levels:
        shared, sharpness = neighbours.smoother(support.levels, counts), neighbours.SHARPER
        prototypes, query_means = shared @ prototypes, shared @ query_means
        variances, fitted = shared.square() @ variances, float(shared.trace())

    weight, freedom = whiten(prototypes, queries - query_means[support.targets], ridge)

    # A mean of k examples lies farther from new texts by noise / k, so small classes would seldom
    # win. The bias takes that back. The noise under this metric is estimated by generalised
    # cross-validation.
    leverage = freedom / max(len(queries) - fitted, 1)
    noise = ridge * leverage / (1 - leverage)
    bias = (noise * variances - (weight * query_means).sum(1)) / 2

    shots = 1 / counts.reciprocal().mean()
    temperature = sharpness * constant["temperature"] * shots / (shots + constant["doubt"])
    return Linear(temperature * weight, temperature * bias)


def with_passages(support: Embedded) -> Embedded:
    """With a multi-label example's passages as further examples. Each of its labels goes to the
    passage that the head finds likeliest, and to any other for which it is the likeliest label."""
    if support.passages is None or support.truth is None:
        return support
    features, rows = support.passages.features, support.passages.rows
    taught, truth, allowed = replace(support, passages=None), support.truth, support.truth[rows] > 0
    for _ in range(PASSAGE_ROUNDS):
        logits = _tag_layer(taught, truth, taught.features)(features).masked_fill(
            ~allowed, -math.inf
        )
        best = torch.full_like(support.truth, -math.inf).scatter_reduce(
            0, rows[:, None].expand_as(logits), logits, "amax"
        )
        likeliest = (logits == logits.amax(1, keepdim=True)) & (logits > 0)
        truth = torch.cat([support.truth, (allowed & (logits == best[rows])) | likeliest])
        taught = replace(
            taught,
            features=torch.cat([support.features, features]),
            targets=torch.cat([support.targets, support.targets[rows]]),
            truth=truth,
        )
    return taught


def spread_of(logits: Tensor, *, centred: bool = False) -> Tensor:
    """[m, N] -> how far apart a text's logits typically lie, perhaps less each label's mean."""
    logits = logits - logits.mean(0) if centred else logits
    return logits.var(1, correction=0).mean().sqrt().clamp(min=1e-6)


def _tag_layer(support: Embedded, truth: Tensor, queries: Tensor) -> Linear:
    """A ridge regression for each label, which calibration later turns into a probability."""
    shares, centre = truth.mean(0), queries.mean(0)
    sums = (truth - shares).T @ support.features
    if support.named:
        named = torch.tensor(support.named, device=sums.device)
        sums = sums.index_add(
            0, named, support.names - support.names.mean(0), alpha=TAG_NAME_WEIGHT
        )
    weight = whiten(sums, queries - centre, TAG_RIDGE)[0] / TAG_RIDGE
    bias = shares - weight @ centre - TAG_MIDDLE
    return Linear(TAG_SCALE * weight, TAG_SCALE * bias)


def _name_offsets(support: Embedded, means: Tensor, constant: Weights) -> Tensor:
    """What the names add to each class's sum of features, [N, D]."""
    offsets = torch.zeros_like(means)
    if not support.named:
        return offsets
    # Names lie far from texts in feature space, so only their offsets from each other are used.
    named = torch.tensor(support.named, device=means.device)
    names = support.names - support.names.mean(0)
    examples = means[named] - means[named].mean(0)
    agreement = F.cosine_similarity(names.flatten(), examples.flatten(), dim=0).clamp(min=0)
    worth = constant["name_weight"] + constant["name_agreement"] * agreement
    return offsets.index_copy(0, named, worth * names)
