"""Linear heads from class prototypes.

N labels, n support examples, D features. A head is `head.weight` [N, D] and `head.bias` [N],
applied to features standardised by `head.centre` [D] and `head.spread` where it has them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.encoder import Encoder
from handful.core.specs import HeadSpec
from handful.core.support import Support
from handful.core.tokens import Tokens
from handful.core.weights import Weights, linear

# The whitened metric's meta-learned constants, stored as logarithms, and where they start.
METRIC = {
    "temperature": 20.0,
    "doubt": 2.0,  # examples a class at which the temperature is halved
    "ridge": 2.0,
    "name_weight": 1.5,  # examples that a name is worth
    "name_agreement": 4.0,  # and as many more, times how well names and examples agree
}
# Keeps identical examples from giving weights that overflow fp16.
MIN_SPREAD = 0.01
# The multi-label head's ridge, and the examples that a name is worth.
TAG_RIDGE, TAG_NAME_WEIGHT = 0.5, 0.5
# Its logit is 0 where the regression gives TAG_MIDDLE, and rises by TAG_SCALE for each 1.
TAG_MIDDLE, TAG_SCALE = 0.4, 12.0
SUPPORT_FEATURES = "support.features"
"""Beside a head's weights, [n, D]: what it was made from. `Method.fit` sets them apart."""


@dataclass(frozen=True, eq=False)
class Embedded:
    """A support set's features."""

    classes: int
    features: Tensor  # [n, D]
    targets: Tensor  # [n]
    names: Tensor  # [m, D]
    named: Sequence[int]  # the m labels that have a name
    truth: Tensor | None = None  # [n, labels], when multi-label

    @classmethod
    def of(
        cls, support: Support, encoder: Encoder, spec: HeadSpec, known: Tensor | None = None
    ) -> "Embedded":
        """`known` are the features of the texts and the usable names, to save encoding them."""
        names = usable_names(support, spec)
        features = encoder([*support.texts, *names.values()]) if known is None else known
        return cls.split(features, support, list(names))

    @classmethod
    def split(cls, features: Tensor, support: Support, named: Sequence[int]) -> "Embedded":
        targets = torch.tensor(support.targets, device=features.device)
        count, truth = len(targets), support.truth(features) if support.label_sets else None
        return cls(support.classes, features[:count], targets, features[count:], named, truth)

    def take(self, rows: Sequence[int]) -> "Embedded":
        rows = list(rows)
        truth = None if self.truth is None else self.truth[rows]
        return replace(self, features=self.features[rows], targets=self.targets[rows], truth=truth)

    def through(self, function: Callable[[Tensor], Tensor]) -> "Embedded":
        return replace(self, features=function(self.features), names=function(self.names))

    @property
    def counts(self) -> Tensor:
        return self.targets.bincount(minlength=self.classes).to(self.features.dtype)

    def class_means(self, values: Tensor) -> Tensor:
        """[n, X] -> [N, X]."""
        sums = values.new_zeros(self.classes, values.shape[1]).index_add(0, self.targets, values)
        return sums / self.counts[:, None]

    def label_means(self, values: Tensor) -> Tensor:
        if self.truth is None:
            return self.class_means(values)
        return self.truth.T @ values / self.truth.sum(0).clamp(min=1)[:, None]


def usable_names(support: Support, spec: HeadSpec) -> Mapping[int, Tokens]:
    usable = spec.label_names and spec.metric == "whitened" and len(support.names) > 1
    return support.names if usable else {}


def new_metric(spec: HeadSpec) -> dict[str, Tensor]:
    if spec.metric == "euclidean":
        return {}
    return {f"metric.{name}": torch.tensor(math.log(value)) for name, value in METRIC.items()}


def frame(support: Embedded) -> dict[str, Tensor]:
    """The centre and spread of the support set, with every class counting alike."""
    centre = support.class_means(support.features).mean(0)
    squares = (support.features - centre).square().sum(1, keepdim=True)
    spread = (support.class_means(squares).mean() + MIN_SPREAD**2).sqrt()
    return {"head.centre": centre, "head.spread": spread}


def standardise(head: Weights, features: Tensor) -> Tensor:
    if "head.centre" not in head:
        return features
    return (features - head["head.centre"]) / head["head.spread"]


def head_logits(head: Weights, features: Tensor) -> Tensor:
    return linear(head, "head", standardise(head, features))


def prototype_head(support: Embedded, spec: HeadSpec, metric: Weights) -> dict[str, Tensor]:
    head = {SUPPORT_FEATURES: support.features}
    if spec.metric == "euclidean" and support.truth is None:
        # −‖z − μ‖², less the ‖z‖² that every class shares.
        means = support.class_means(support.features)
        return head | {"head.weight": 2 * means, "head.bias": -means.square().sum(1)}
    head |= frame(support)
    support = support.through(lambda features: standardise(head, features))
    return head | whitened_head(support, support.features, metric)


def whitened_head(support: Embedded, queries: Tensor, metric: Weights) -> dict[str, Tensor]:
    """Nearest prototype, with the directions in which classes vary inside counting for less.

    `support` makes the prototypes. `queries` [n, D] are the same examples as the head will meet
    them, and give the variation; only LEOPARD's differ from the support's features.
    """
    if support.truth is not None:
        return _tag_head(support, support.truth, queries)
    constant = {name: metric[f"metric.{name}"].exp() for name in METRIC}
    counts, ridge = support.counts, constant["ridge"]
    means, query_means = support.class_means(support.features), support.class_means(queries)
    prototypes = means + _name_offsets(support, means, constant) / counts[:, None]

    weight, freedom = whiten(prototypes, queries - query_means[support.targets], ridge)

    # A mean of k examples lies farther from new texts by noise / k, which would starve small
    # classes. The noise under this metric is estimated by generalised cross-validation.
    leverage = freedom / max(len(queries) - support.classes, 1)
    noise = ridge * leverage / (1 - leverage)
    bias = (noise / counts - (weight * query_means).sum(1)) / 2

    shots = 1 / counts.reciprocal().mean()
    temperature = constant["temperature"] * shots / (shots + constant["doubt"])
    return {"head.weight": temperature * weight, "head.bias": temperature * bias}


def whiten(vectors: Tensor, residuals: Tensor, ridge: Tensor | float) -> tuple[Tensor, Tensor]:
    """vectors [N, D] · ridge (scatter + ridge)⁻¹, and the effective degrees of freedom.

    The scatter is that of residuals [n, D], and is inverted in the smaller of n and D.
    """
    few = len(residuals) < residuals.shape[1]
    gram = residuals @ residuals.T if few else residuals.T @ residuals
    identity = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + ridge * identity))
    if few:
        return vectors - vectors @ residuals.T @ inverse @ residuals, (inverse * gram).sum()
    return ridge * vectors @ inverse, (inverse * gram).sum()


def _tag_head(support: Embedded, truth: Tensor, queries: Tensor) -> dict[str, Tensor]:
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
    return {"head.weight": TAG_SCALE * weight, "head.bias": TAG_SCALE * bias}


def _name_offsets(support: Embedded, means: Tensor, constant: Weights) -> Tensor:
    """What the names add to each class's sum of features, [N, D]."""
    offsets = torch.zeros_like(means)
    if not support.named:
        return offsets
    # Names are unlike texts, so only the differences between them carry over.
    named = torch.tensor(support.named, device=means.device)
    names = support.names - support.names.mean(0)
    examples = means[named] - means[named].mean(0)
    agreement = F.cosine_similarity(names.flatten(), examples.flatten(), dim=0).clamp(min=0)
    worth = constant["name_weight"] + constant["name_agreement"] * agreement
    return offsets.index_copy(0, named, worth * names)
