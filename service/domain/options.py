"""The settings of a classifier that only the service has. `core/options.py` holds the rest."""

from dataclasses import dataclass
from typing import Literal

Policy = Literal["always", "manual", "unless_worse"]
Source = Literal["definition", "person"]
"""Who gave an example: a request that defines the classifier, or an edit, labelling or feedback."""


@dataclass(frozen=True)
class LogSetting:
    """Which predictions are logged, and for how long."""

    share: float
    texts: bool
    keep_days: float
