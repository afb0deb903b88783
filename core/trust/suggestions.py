"""Choose the unlabelled texts that would teach a classifier most."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

# Only the most doubtful texts are compared with each other, this many for each one wanted.
SHORTLIST = 5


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
    covered = torch.zeros_like(likeness[0])
    taken = torch.zeros_like(covered, dtype=torch.bool)
    for _ in range(min(count, len(rows))):
        worth = (likeness - covered).clamp(min=0) @ doubts[rows]
        best = int(worth.masked_fill(taken, -1).argmax())
        covered, taken[best] = covered.maximum(likeness[best]), True
        yield int(rows[best])
