"""Estimate each label's share of many texts from a few that a person has checked.

This is prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic 2023): the
checked texts' own share, corrected by how far the classifier finds them to differ from the rest.
n checked texts, N labels.
"""

from torch import Tensor

from handful.core.trust.quality import Estimate, wilson

# With few texts on one side of a label, the classifier fits them well by chance alone.
DOUBTED_TEXTS = 3


def estimate_shares(truth: Tensor, surprises: Tensor, scored: int, total: int) -> list[Estimate]:
    """`truth` [n, N] are the checked texts' labels, and `surprises` [n, N] their chances less the
    mean chances of `scored` texts, by a classifier that had not learned from them.

    The checked texts are a random part of those, which are a random part of `total`.
    """
    count, own = len(truth), truth.mean(0)
    off, found = truth - own, surprises - surprises.mean(0)
    together, variation = (off * found).sum(0), found.square().sum(0).clamp(min=1e-9)
    rarer = count * own.minimum(1 - own)
    trust = (together > 0) * rarer / (rarer + DOUBTED_TEXTS)
    explained = trust * together.square() / (variation * off.square().sum(0)).clamp(min=1e-9)
    values = (own - trust * together / variation * surprises.mean(0)).clamp(0, 1)
    if (truth.sum(1) <= 1).all() and values.sum() > 1:  # Each label is corrected on its own.
        values = values / values.sum()
    # The estimate's variance, over that of one text's label.
    variances = (1 - explained) * (1 / count - 1 / scored) + (1 / scored - 1 / total)
    if count == total:
        return [Estimate(value=x, low=x, high=x) for x in own.tolist()]
    return [wilson(x, 1 / y) for x, y in zip(values.tolist(), variances.tolist(), strict=True)]
