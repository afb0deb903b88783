"""The settings by which a version answers, and what they were worked out from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE
from handful.core.classifier.evidence import SharesBasis, Source
from handful.core.trust.quality import Threshold

WEIGHTS = "weights"
"""The stored `label_shares` of a classifier whose owner gave each label a weight."""
ESTIMATED = ("auto", "checked")
"""The label shares that follow the evidence."""

PrecisionBasis = Literal["random_samples", "test_set", "examples"]


@dataclass(frozen=True)
class AnswerSettings:
    """Those that need no build. The fields are a classifier's columns and a version's keys."""

    label_shares: str
    min_confidence: float | None
    min_in_scope: float | None
    target_precision: float | None

    @property
    def scope_threshold(self) -> float:
        return DEFAULT_MIN_IN_SCOPE if self.min_in_scope is None else self.min_in_scope


@dataclass(frozen=True)
class SharesEvidence:
    basis: SharesBasis
    counts: Mapping[Source | Literal["examples"], int] = field(default_factory=dict)
    """How many texts of each kind the shares were estimated from."""


class Precision(Threshold):
    """A version's threshold for a target precision."""

    supported: bool
    """Whether traffic is shown to reach the target there, with 90% confidence."""
    basis: PrecisionBasis = "examples"
    """What it was chosen on: texts drawn at random, or else a balanced test set or held-out
    examples, which count by the label shares."""
    tested: int | None = None
    """How many of them there were."""
