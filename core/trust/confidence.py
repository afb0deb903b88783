"""Turn logits into probabilities that mean what they say.

h held-out examples, N labels. A calibration is `calibration.scale` and `calibration.shift`, [N].
"""

import math

import torch
from torch import Tensor

from handful.core.weights import Weights

# The prior on the logarithm of the scale. Its centre, 0, is the meta-learned temperature.
PRIOR_DEVIATION = 0.5
LOG_SCALES = torch.linspace(-3, 3, 49)
NEWTON_STEPS = 12


def probabilities(calibration: Weights, logits: Tensor, multi_label: bool) -> Tensor:
    logits = logits * calibration["calibration.scale"] + calibration["calibration.shift"]
    return logits.sigmoid() if multi_label else logits.softmax(1)


def held_out_scale(logits: Tensor, truth: Tensor) -> float:
    """The posterior's mean scale for logits [h, N], with every label counting alike."""
    if not len(logits):
        return 1.0
    shares = truth @ truth.sum(0).clamp(min=1).reciprocal()
    shares *= len(shares) / shares.sum()
    own = (logits * truth).sum(1)
    scales = LOG_SCALES.exp().tolist()
    fits = torch.stack([shares @ (x * own - (x * logits).logsumexp(1)) for x in scales]).cpu()
    posterior = (fits - (LOG_SCALES / PRIOR_DEVIATION).square() / 2).softmax(0)
    return math.exp(float(posterior @ LOG_SCALES.to(posterior)))


def scaled(scale: float, like: Tensor) -> dict[str, Tensor]:
    """One scale for all labels; `like` is any [N]."""
    return {
        "calibration.scale": torch.full_like(like, scale),
        "calibration.shift": torch.zeros_like(like),
    }


def tag_calibration(logits: Tensor, truth: Tensor, counts: Tensor) -> dict[str, Tensor]:
    """A logistic regression of truth on logits, both [h, N], shared by all labels.

    A rare label's scores are shrunk more than a common one's, and it has too few examples for a
    calibration of its own, so scale and shift are linear in the logarithm of `counts` [N].
    """
    sizes = counts.log1p() - counts.log1p().mean()
    step = max(1, logits.numel() // 500_000)
    logits, truth = logits[::step].double(), truth[::step].double().flatten()
    ones = torch.ones_like(logits)
    inputs = torch.stack([logits, logits * sizes, ones, ones * sizes], dim=2).flatten(0, 1)
    prior = inputs.new_tensor([1, 0, 0, 0])
    stiffness = torch.diag(inputs.new_tensor([4, 4, 0.25, 0.25]))

    def loss(fit: Tensor) -> Tensor:
        scores = inputs @ fit
        misfit = (scores.logaddexp(scores.new_zeros(())) - truth * scores).sum()
        return misfit + (fit - prior) @ stiffness @ (fit - prior) / 2

    fit = prior
    for _ in range(NEWTON_STEPS):
        chances = (inputs @ fit).sigmoid()
        slope = inputs.T @ (chances - truth) + stiffness @ (fit - prior)
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + stiffness
        move = torch.linalg.solve(curvature, slope)
        # A whole Newton step overshoots where the scores start confident and wrong.
        fit = min(
            (fit - share * move for share in (1, 0.25, 0.05, 0)), key=lambda x: float(loss(x))
        )
    fit = fit.to(sizes)
    return {
        "calibration.scale": (fit[0] + fit[1] * sizes).clamp(min=0.05),
        "calibration.shift": fit[2] + fit[3] * sizes,
    }
