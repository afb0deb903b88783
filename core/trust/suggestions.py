"""Choose the unlabelled texts that would teach a classifier most."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

# Only the most doubtful texts are compared with each other, this many for each one wanted.
SHORTLIST = 5
# Of guided suggestions, this share is drawn at random. Of the rest, that share goes to finding
# examples of any labels that have under FEW.
RANDOM_SHARE, LIKELY_SHARE, FEW = 0.4, 0.7, 4

Reason = Literal["random", "likely", "doubtful"]


@dataclass(frozen=True)
class Pick:
    row: int
    reason: Reason
    label: int | None = None
    """Which it is a likely example of."""


def doubt(chances: Tensor, multi_label: bool) -> Tensor:
    """[B, N] -> [B], from 0 to 1: how nearly the closest decision went the other way."""
    if multi_label:
        return 1 - (2 * chances - 1).abs().amin(1)
    best = chances.topk(2).values
    return 1 - (best[:, 0] - best[:, 1])


def suggest(features: Tensor, doubts: Tensor, count: int) -> Iterator[int]:
    """Rows of features [B, D]: doubtful, typical of the other doubtful ones, and unlike each other.

    Each pick is the text that best stands for the doubt which earlier picks do not yet cover.
    """
    rows = doubts.argsort(descending=True, stable=True)[: SHORTLIST * count]
    offsets = F.normalize(features[rows] - features.mean(0), dim=1)
    likeness = (offsets @ offsets.T).clamp(min=0)
    covered = likeness.new_zeros(len(rows))
    taken = torch.zeros_like(covered, dtype=torch.bool)
    for _ in range(min(count, len(rows))):
        worth = (likeness - covered).clamp(min=0) @ doubts[rows]
        best = int(worth.masked_fill(taken, -1).argmax())
        covered, taken[best] = covered.maximum(likeness[best]), True
        yield int(rows[best])


def guide(
    features: Tensor, chances: Tensor, counts: Tensor, count: int, multi_label: bool
) -> list[Pick]:
    """The next texts to label, of features [B, D] and chances [B, N] that stand in random order.

    `counts` [N] are each label's examples. The random picks are the first rows.
    """
    count, labelled = min(count, len(features)), int(counts.sum())
    # By running totals, so that asking for one at a time gives the same mixture.
    drawn = int(RANDOM_SHARE * (labelled + count)) - int(RANDOM_SHARE * labelled)
    picks = [Pick(row, "random") for row in range(drawn)]
    lacking = [x for x in counts.argsort(stable=True).tolist() if counts[x] < FEW]
    wanted = math.ceil((count - drawn) * LIKELY_SHARE) if lacking else 0
    each = math.ceil(wanted / max(len(lacking), 1))
    for label in lacking:
        rows = _without(picks, len(features))
        room = min(each, drawn + wanted - len(picks))
        found = likely(features[rows], chances[rows], label, room)
        picks += [Pick(rows[index], "likely", label) for index in found]
    rows = _without(picks, len(features))
    doubtful = suggest(features[rows], doubt(chances[rows], multi_label), count - len(picks))
    return picks + [Pick(rows[index], "doubtful") for index in doubtful]


def likely(features: Tensor, chances: Tensor, label: int, count: int) -> Iterator[int]:
    """Rows that probably have this label, and are unlike each other."""
    return suggest(features, chances[:, label], count)


def _without(picks: list[Pick], total: int) -> list[int]:
    taken = {pick.row for pick in picks}
    return [row for row in range(total) if row not in taken]
