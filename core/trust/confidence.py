"""Turn logits into probabilities that mean what they say.

h held-out examples, N labels.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from handful.core.classifier.parts import Calibration

Array = NDArray[np.float64]

# The prior on the logarithm of the scale. Its centre, 0, is the meta-learned temperature.
PRIOR_DEVIATION = 0.5
LOG_SCALES = torch.linspace(-3, 3, 49)
LOGITS_AT_ONCE = 2**16
# The most that a small label's logit is raised, as a share of the spread of a text's logits. With
# more, a classifier whose logits are close would give that label every text.
MOST_LIFT = 0.4


def held_out_scale(logits: Tensor, truth: Tensor, counts: Tensor) -> float:
    """The posterior's mean scale for logits [h, N] that take the labels to be equally common.

    `counts` [N] say how common they are among the rows, so a rare label's few do not decide it.
    """
    if not len(logits):
        return 1.0
    prior = counts.clamp(min=1).log()
    scales, step = LOG_SCALES.exp().tolist(), max(1, LOGITS_AT_ONCE // logits.shape[1])
    likelihoods = logits.new_empty(len(scales), len(logits))
    for start in range(0, len(logits), step):
        rows = slice(start, start + step)
        for row, scale in enumerate(scales):
            log_chances = (scale * logits[rows] + prior).log_softmax(1)
            likelihoods[row, rows] = (log_chances * truth[rows]).sum(1)
    fits = likelihoods.sum(1).cpu()
    posterior = (fits - (LOG_SCALES / PRIOR_DEVIATION).square() / 2).softmax(0)
    return math.exp(float(posterior @ LOG_SCALES.to(posterior)))


def scaled(scale: float, like: Tensor) -> Calibration:
    """One scale for all labels; `like` is any [N]."""
    return Calibration(torch.full_like(like, scale), torch.zeros_like(like))


def debiased(scale: float, logits: Tensor, counts: Tensor, bias: float) -> Calibration:
    """`scaled`, and shifted against a bias towards labels with more examples, `counts` [N]."""
    lift = bias * (counts.max() / counts).log()
    most = MOST_LIFT * scale * sharpness(logits)
    return Calibration(torch.full_like(counts, scale), lift.clamp(max=most))


def sharpness(logits: Tensor) -> float:
    return float(logits.std(1).mean()) + 1e-3


def tag_calibration(
    logits: Tensor, truth: Tensor, counts: Tensor, shown: Tensor | None = None
) -> Calibration:
    """A logistic regression of truth on logits, both [h, N], shared by all labels.

    A rare label's scores are shrunk more than a common one's, and it has too few examples for a
    calibration of its own, so scale and shift are linear in the logarithm of `counts` [N].
    `shown` [N] marks the labels of which the rows say something; the rest keep their logits.
    """
    if shown is not None:
        calibration = scaled(1, counts)
        if shown.any():
            fitted = tag_calibration(logits[:, shown], truth[:, shown], counts[shown])
            calibration.scale[shown], calibration.shift[shown] = fitted.scale, fitted.shift
        return calibration
    sizes = counts.log1p() - counts.log1p().mean()
    step = max(1, logits.numel() // 500_000)
    logits, truth = logits[::step].double(), truth[::step].double().flatten()
    ones = torch.ones_like(logits)
    inputs = torch.stack([logits, logits * sizes, ones, ones * sizes], dim=2).flatten(0, 1)
    fit = sizes.new_tensor(_logistic_fit(inputs.cpu().numpy(), truth.cpu().numpy()))
    return Calibration((fit[0] + fit[1] * sizes).clamp(min=0.05), fit[2] + fit[3] * sizes)


def _logistic_fit(inputs: Array, truth: Array) -> Array:
    """Inputs [m, 4] and truth [m] -> weights [4], drawn towards leaving the logits alone."""
    prior, stiffness = np.array([1.0, 0, 0, 0]), np.array([4, 4, 0.25, 0.25])

    def loss_and_slope(fit: Array) -> tuple[float, Array]:
        scores, pull = inputs @ fit, stiffness * (fit - prior)
        misfit = (np.logaddexp(0, scores) - truth * scores).sum()
        return misfit + pull @ (fit - prior) / 2, inputs.T @ (expit(scores) - truth) + pull

    def curvature(fit: Array) -> Array:
        chances = expit(inputs @ fit)
        return np.asarray((inputs.T * (chances * (1 - chances))) @ inputs + np.diag(stiffness))

    found = minimize(loss_and_slope, prior, method="trust-exact", jac=True, hess=curvature)
    return np.asarray(found.x)
