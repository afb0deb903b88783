"""How common each label is in traffic. N labels."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from handful.core.classifier.evidence import automatic, unpicked
from handful.core.codes import CoreCode
from handful.core.errors import InputError

LabelShares = Literal["auto", "even", "examples", "checked"] | Mapping[str, float]
"""What a classifier's owner may say of its traffic."""

# A share of 0 would make a label impossible, even where the caller allows no other.
MIN_SHARE = 1e-6
MAX_WEIGHT = 1e100


@dataclass(frozen=True)
class Shares:
    values: tuple[float, ...]
    """[N], summing to 1."""
    offsets: tuple[float, ...]
    """[N], which Bayes' rule adds to the calibrated logits."""

    @classmethod
    def of(cls, weights: Sequence[float], counts: Sequence[int], multi_label: bool) -> "Shares":
        """A classifier takes its labels to be equally common, but a multi-label one takes them
        to be as common as among its examples, which `counts` gives."""
        values = _scaled(weights)
        assumed = _scaled(counts if multi_label else [1] * len(values))
        return cls(values, tuple(math.log(a / b) for a, b in zip(values, assumed, strict=True)))

    @classmethod
    def chosen(
        cls, given: LabelShares, counts: Mapping[str, int], multi_label: bool
    ) -> "Shares | None":
        """`counts` are each label's examples, in the head's order. "even" changes nothing, and
        neither do "auto" and "checked" until their evidence is given in their place."""
        if given in ("auto", "even", "checked"):
            return None
        counts = {name: max(count, 1) for name, count in counts.items()}  # A name counts as one.
        weights = counts if isinstance(given, str) else completed(given, counts)
        return cls.of([weights[name] for name in counts], list(counts.values()), multi_label)


def fault_in(given: object) -> str | None:
    """Why this is no `LabelShares`, whatever the labels are."""
    if not isinstance(given, Mapping):
        if given in ("auto", "even", "examples", "checked"):
            return None
        return 'use "auto", "even", "examples", "checked", or weights like {"spam": 1, "ham": 9}'
    for name, weight in given.items():
        if isinstance(weight, bool) or not isinstance(weight, Real):
            return f"the weight of {str(name)[:60]!r} is not a number"
        if weight < 0 or not weight <= MAX_WEIGHT:
            return f"the weight of {str(name)[:60]!r} is negative or too large; use 0 or more"
    return None if any(given.values()) else "give at least one label a weight above 0"


def check_shares(given: LabelShares, labels: Collection[str], *, texts: bool = False) -> None:
    """`texts` says whether the classifier can store any."""
    if given == "checked" and not texts:
        raise InputError(CoreCode.shares_need_stored_texts(field="label_shares"))
    if fault := fault_in(given):
        raise InputError(CoreCode.shares_invalid(field="label_shares", reason=fault))
    for name in () if isinstance(given, str) else given:
        if name not in labels:
            raise InputError(CoreCode.shares_label_unknown(field="label_shares", label=str(name)))


def completed(weights: Mapping[str, float], labels: Collection[str]) -> dict[str, float]:
    """Every label's share. Where the weights sum to under 1, the labels without one divide the
    rest; otherwise each is taken to be as rare as the rarest."""
    omitted, rest = sum(x not in weights for x in labels), 1 - math.fsum(weights.values())
    default = rest / omitted if omitted and rest > MIN_SHARE else rarest(weights.values())
    total = math.fsum(weights.get(name, default) for name in labels)
    # Twelve digits, so that 0.7 reads back as 0.7.
    return {name: float(f"{weights.get(name, default) / total:.12g}") for name in labels}


def resolved(
    given: LabelShares, counts: Mapping[str, int], picked: Mapping[str, int], multi_label: bool
) -> LabelShares:
    """With "auto" worked out as a server would, for a classifier that has only its examples."""
    if given != "auto":
        return given
    weights = automatic([], unpicked(counts, picked), multi_label).weights
    return "examples" if weights == counts else weights or "even"


def rarest(weights: Collection[float]) -> float:
    """The weight of a label of which nothing is known. With 0 it could never be given."""
    return min((weight for weight in weights if weight > 0), default=1.0)


def _scaled(weights: Sequence[float]) -> tuple[float, ...]:
    largest = max(weights)
    floored = [max(weight / largest, MIN_SHARE) for weight in weights]
    total = sum(floored)
    return tuple(weight / total for weight in floored)
