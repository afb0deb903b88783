"""Tell texts that are like a classifier's examples from those that are not.

A text's closeness is its cosine to the nearest class, plus that to the direction which best parts
the examples from text in general. Both are seen from halfway between the two centres: from the
examples' centre alone, two classes are opposites and every text is close to one of them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Region
from handful.core.data.embedded import Embedded, whiten
from handful.core.data.examples import AnyExample
from handful.core.data.tokens import Text, Tokenizer, scripts_in

GENERAL = Path(__file__).with_name("general.txt")
"""Text in general: model-written, and of as many kinds as may be. The first few are the most
unlike each other."""
# The share of the examples that must be in a script for the classifier to accept that script.
LEAST_SCRIPT_SHARE = 0.1
CLASS_RIDGE, GENERAL_RIDGE = 1.0, 0.5
NEGATIVE_WEIGHT = 0.5
# Beyond this many classes the examples share no one topic, so their nearest class matters more.
CLASSES_OF_ONE_TOPIC = 4
# A prior on closeness, for few held-out examples. It puts the edge near 0, which turns little away.
PRIOR_MEAN, PRIOR_DEVIATION, PRIOR_EXAMPLES = 0.2, 0.1, 3
OTHERS_QUANTILE, GAP_KEPT, MOST_DEVIATIONS_GIVEN = 0.9, 0.4, 2.5


@dataclass(frozen=True)
class Closeness:
    """What held-out texts say of the closeness that new ones will have."""

    mean: float
    deviation: float
    """With `mean`, of good texts."""
    others: float
    """What nine tenths of text in general stay below, and as many of those marked out of scope."""

    @classmethod
    def of(cls, good: Tensor, *others: Tensor) -> "Closeness":
        count = len(good)
        mean = float(good.mean()) if count else PRIOR_MEAN
        squares = float((good - mean).square().sum()) + PRIOR_EXAMPLES * PRIOR_DEVIATION**2
        variance = squares / (max(count - 1, 0) + PRIOR_EXAMPLES)
        # A new text also differs from this mean by the mean's own error.
        deviation = (variance * (1 + 1 / count if count else 1)) ** 0.5
        levels = (float(x.quantile(OTHERS_QUANTILE)) for x in others if len(x))
        return cls(mean, deviation, max(levels, default=mean))

    def edge(self, margin: float) -> float:
        """`margin` deviations below the good texts, and then part of the way to the others.

        A few examples understate how far good texts stray, and adaptation moves them further, so
        a gap between the two kinds is mostly spent on the good ones.
        """
        lowest = self.mean - margin * self.deviation
        gap = max(0, lowest - self.others)
        return lowest - min((1 - GAP_KEPT) * gap, MOST_DEVIATIONS_GIVEN * self.deviation)


ACCEPT_ALL = Closeness(mean=-4, deviation=0.1, others=-4)
"""A scope that accepts every text."""


def general_texts(*, paired: bool) -> list[Text]:
    """For a classifier of pairs they are paired too, or any pair would count as in scope."""
    return [
        Text(text, " ".join(text.split()[1:3]) or text if paired else None)
        for text in GENERAL.read_text("utf-8").splitlines()
    ]


def region_of(support: Embedded, general: Tensor, negatives: Tensor) -> Region:
    """`general` [g, D] are the features of text in general, and `negatives` [0 or more, D]."""
    frame, means, outside = support.frame(), support.class_means(support.features), general.mean(0)
    origin = (frame.centre + outside) / 2
    # In place, and one at a time, since each is as large as all the examples' features.
    residuals = (-means)[support.targets].add_(support.features).div_(frame.spread)
    directions, _ = whiten(means - origin, residuals, CLASS_RIDGE)
    del residuals

    scatter = torch.cat([general - outside, support.features])
    scatter[len(general) :] -= frame.centre
    outwards, _ = whiten((outside - frame.centre)[None], scatter.div_(frame.spread), GENERAL_RIDGE)
    negative = min(1, CLASSES_OF_ONE_TOPIC / support.classes) * F.normalize(outwards[0], dim=0)
    if len(negatives):
        negative += NEGATIVE_WEIGHT * F.normalize(negatives.mean(0) - origin, dim=0)
    return Region(origin, F.normalize(directions, dim=1), negative)


def held_out_closeness(
    support: Embedded,
    general: Tensor,
    negatives: Tensor,
    splits: Sequence[tuple[Sequence[int], Sequence[int]]],
) -> Closeness:
    """`splits` are rows to make a region from, and rows to measure. Text in general is dealt into
    as many parts, so that none of it is measured against a region that it shaped."""
    good, others, marked = ([general[:0, 0]] for _ in range(3))
    parts = torch.arange(len(general), device=general.device) % max(len(splits), 2)
    for part, (kept, held) in enumerate(splits):
        region = region_of(support.take(kept), general[parts != part], negatives)
        good.append(region.closeness(support.features[list(held)]))
        others.append(region.closeness(general[parts == part]))
        marked.append(region.closeness(negatives))
    return Closeness.of(*map(torch.cat, (good, others, marked)))


def scripts_for(tokenizer: Tokenizer, examples: Sequence[AnyExample]) -> frozenset[str]:
    """The writing systems in scope: the model's own, and any that many examples are in."""
    counted = (scripts_in(example.input).most_common(1) for example in examples)
    leading = Counter(script for found in counted for script, _ in found)
    taught = {
        script for script, count in leading.items() if count >= LEAST_SCRIPT_SHARE * len(examples)
    }
    return tokenizer.scripts | taught
