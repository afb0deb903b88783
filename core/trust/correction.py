"""How a finished classifier differs from what cross-validation before adaptation suggests."""

import math
from dataclasses import asdict, dataclass, fields

import torch

from handful.core.weights import Weights

PART = "calibration"
# `Correction.gain` is halved at this many examples, since a large set gains less from adapting.
GAIN_HALVED_AT = 200


@dataclass(frozen=True)
class CalibrationEvidence:
    """What a classifier's own examples say about its confidence."""

    count: int
    """Of held-out examples."""
    scale: float
    """The factor on the logits that calibrates held-out examples."""
    sharpening: float
    """How many times farther apart adaptation has put the examples' logits."""


@dataclass(frozen=True)
class Correction:
    """Learned for each method on tasks that meta-training never saw. The defaults serve a model
    that has none."""

    log_scale: float = 0.0
    prior_examples: float = 0.0
    """The held-out examples that `log_scale` is worth against their own scale."""
    sharpening_distrust: float = 0.5
    smoothing: float = 0.5
    """The weight of held-out confidence, against held-out hits, in the estimated accuracy."""
    gain: float = 0.0
    """The share of held-out errors that the finished classifier does not make."""
    scope_margin: float = 2.0
    """The deviations below held-out examples at which a text stops being like them."""

    @classmethod
    def of(cls, learned: Weights, method: str) -> "Correction":
        """From the checkpoint's part, which `weights` wrote."""
        stored = ((x.name, learned.get(f"{method}.{x.name}")) for x in fields(cls))
        return cls(**{name: float(value) for name, value in stored if value is not None})

    def scale(self, evidence: CalibrationEvidence) -> float:
        trust = evidence.count / max(evidence.count + self.prior_examples, 1)
        log_scale = trust * math.log(evidence.scale) + (1 - trust) * self.log_scale
        return math.exp(log_scale - self.sharpening_distrust * math.log(evidence.sharpening))

    def accuracy(self, hits: float, confidence: float, count: float) -> float:
        value = hits + self.smoothing * (confidence - hits)
        return min(1, max(0, value + self.gain / (1 + count / GAIN_HALVED_AT) * (1 - value)))

    def weights(self, method: str) -> Weights:
        return {f"{method}.{name}": torch.tensor(value) for name, value in asdict(self).items()}
