"""What the log adds up to, and the alerts that it raises."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from handful.core.trust.drift import Shift, ShiftKind
from handful.core.trust.quality import Estimate, wilson
from handful.service.domain.log import LoggedRecord

Period = Literal["hour", "day", "week"]
LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
LABEL, ABSTAIN = "label:", "abstain:"
Sums = Mapping[str, float]
"""Over some predictions: `predictions`, `confidence`, `feedback`, `right`, `random`,
`random_right`, and a count for each label and each reason to abstain, under those prefixes."""


def start_of(moment: datetime, by: Period) -> datetime:
    """In UTC. A week starts on Monday."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {"hour": hour, "day": day, "week": day - timedelta(days=day.weekday())}[by]


@dataclass(frozen=True)
class Figures:
    predictions: int
    labels: Mapping[str, int]
    confidence: float
    abstained: Mapping[str, int]
    feedback: int
    accuracy: Estimate | None
    random: bool
    random_feedback: int
    random_accuracy: Estimate | None

    @classmethod
    def of(cls, given: Sums) -> "Figures":
        sums = Counter(given)

        def under(prefix: str) -> dict[str, int]:
            found = ((key, int(x)) for key, x in sums.most_common() if key.startswith(prefix))
            return {key.removeprefix(prefix): count for key, count in found}

        def share(right: str, of: str) -> Estimate | None:
            return wilson(sums[right] / sums[of], sums[of]) if sums[of] else None

        return cls(
            predictions=int(sums["predictions"]),
            labels=under(LABEL),
            confidence=sums["confidence"] / sums["predictions"],
            abstained=under(ABSTAIN),
            feedback=int(sums["feedback"]),
            accuracy=share("right", "feedback"),
            random=0 < sums["feedback"] in (sums["random"], sums["predictions"]),
            random_feedback=int(sums["random"]),
            random_accuracy=share("random_right", "random"),
        )


@dataclass(frozen=True)
class Alert:
    kind: ShiftKind
    since: datetime
    label: str | None
    before: float | None
    after: float | None
    message: str
    advice: str
    examples: Sequence[LoggedRecord]

    @classmethod
    def of(
        cls, shift: Shift, since: datetime, examples: Sequence[LoggedRecord], new_version: bool
    ) -> "Alert":
        change = (
            f"{shift.after or 0:.0%} of recent predictions, against {shift.before or 0:.0%} before"
        )
        message, advice = {
            "label_mix": (
                f"{shift.label!r} is given to {change}.",
                "Review recent predictions. If they are right, the traffic has changed, so update "
                "the label shares. If they are wrong, correct them, or add a label.",
            ),
            "out_of_scope": (
                f"Texts that are out of scope make up {change}.",
                "Group the texts that fit no label. Make a label of any new topic, and add good "
                "texts that were turned away as examples.",
            ),
            "texts": (
                "Recent texts are unlike earlier ones.",
                "Read the examples, which are the most typical of the change. Group the texts that "
                "fit no label, and review some predictions to see whether accuracy has held.",
            ),
        }[shift.kind]
        if new_version and shift.kind != "texts":
            advice += " A new version also began to serve, which may be the cause."
        return cls(
            shift.kind, since, shift.label, shift.before, shift.after, message, advice, examples
        )


@dataclass(frozen=True)
class StatisticsRecord:
    periods: Mapping[datetime, Figures]
    versions: Mapping[int, Figures]
    alerts: Sequence[Alert]
    answering: Mapping[datetime, Sequence[int]]
    """The versions of each period."""
