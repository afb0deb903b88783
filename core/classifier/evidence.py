"""What a classifier's data shows of how common its labels are in traffic."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Source = Literal["checked_texts", "random_reviews", "test_set"]
SharesBasis = Literal["given", "random_samples", "examples", "assumed"]

ENOUGH = 50
"""This many random texts estimate the shares nearly as well as all of the traffic would."""
# Fewer examples than this are usually collected label by label, and not as they came.
MANY_EXAMPLES, MANY_A_LABEL = 100, 5
# Added to each label's count in a sample, so that one which the sample missed stays possible.
UNSEEN = 2.0


@dataclass(frozen=True)
class Sample:
    """Labelled texts that were drawn at random from the traffic."""

    counts: Mapping[str, float]
    """How many have each label."""
    size: int
    """How many have any."""
    sizes: Mapping[str, int]
    """For a label that is newer than some of them, how many could have been given it."""


@dataclass(frozen=True)
class Estimated:
    basis: SharesBasis
    weights: Mapping[str, float] | None = None
    """None leaves the labels as common as the classifier takes them to be."""


def from_samples(samples: Collection[Sample], labels: Collection[str]) -> Estimated:
    """Each label is measured on the texts that could have been given it, so one that is newer than
    all of them starts from an even share."""
    if not any(x.size for x in samples):
        return Estimated("assumed")
    weights = {
        name: (sum(x.counts.get(name, 0) for x in samples) + UNSEEN)
        / (sum(x.sizes.get(name, x.size) for x in samples) + UNSEEN * len(labels))
        for name in labels
    }
    return Estimated("random_samples", weights)


def automatic(
    samples: Collection[Sample], examples: Mapping[str, int], multi_label: bool
) -> Estimated:
    """What "auto" stands for. `examples` counts, for every label, those that were not picked.

    A multi-label classifier has learned its examples' counts already.
    """
    total = sum(examples.values())
    many = total >= max(MANY_EXAMPLES, MANY_A_LABEL * len(examples))
    counts = [count for count in examples.values() if count]
    if sum(x.size for x in samples) >= ENOUGH or multi_label or not many or balanced(counts):
        return from_samples(samples, examples)
    # A label without such examples was named or added later, so they say nothing of it.
    weights = {name: count or total / len(counts) for name, count in examples.items()}
    return Estimated("examples", weights)


def unpicked(counts: Mapping[str, int], picked: Mapping[str, int]) -> dict[str, int]:
    """Each label's examples, less those that were picked for being hard or likely."""
    return {name: count - picked.get(name, 0) for name, count in counts.items()}


def balanced(counts: Sequence[float]) -> bool:
    """Whether someone has made these labels' counts equal, or capped most of them at one number.
    Chance seldom does either, so such texts say nothing of the traffic's shares."""
    if len(counts) < 2:
        return False
    capped = counts.count(max(counts))
    return max(counts) - min(counts) <= 1 or (capped > 2 and 2 * capped >= len(counts))
