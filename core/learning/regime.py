"""The choices that a build makes from its examples' number and difficulty."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Regime:
    """What a build did. A fold has fewer examples and could choose otherwise, so cross-validation
    hands it this to follow. The fields are the stored JSON's keys."""

    adapts: bool = True
    """False where the examples were so few that the first stage's head took the method's place."""
    steps: int | None = None
    """Of LEOPARD's short schedule; 0 if tuning did harm and was dropped."""
    sitting_out: Sequence[str] = ()
    """The labels whose examples were too few to take part in those steps."""
    tuned: bool = False
    reserve: bool = False
    """Whether some examples were kept from tuning, to calibrate and test on."""
    texts: bool = False
    """Whether it learned from unlabelled texts."""
