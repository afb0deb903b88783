"""Counts, as callers are shown them."""

from collections.abc import Sequence
from typing import Any, Self

from handful.core.messages import Message
from handful.core.trust.quality import Estimate
from handful.service.counts.tallies import Counts, Row, Tally
from handful.service.platform.http.schemas import Coded, Reply


class Share(Reply):
    predicted: int
    """The texts that a person has put here, and the rest that the classifier puts here."""
    share: float
    """Their share of the texts that have been predicted."""
    estimate: Estimate | None
    """The true share, and the figure to quote: `share`, corrected as far as the checked texts
    support. Null where none is checked."""

    @staticmethod
    def fields_of(tally: Tally, row: Row) -> dict[str, Any]:
        estimate = tally.estimates.get(row)
        return {"predicted": tally.predicted[row], "share": tally.share(row), "estimate": estimate}


class LabelShare(Share):
    name: str


class Counted(Reply):
    texts: int
    checked: int
    abstained: int
    labels: list[LabelShare]
    no_label: Share
    """The texts that fit no label. They are in no label's count."""

    @staticmethod
    def fields_of(tally: Tally, names: Sequence[str]) -> dict[str, Any]:
        labels = [LabelShare(name=x, **Share.fields_of(tally, x)) for x in names]
        return vars(tally) | {"labels": labels, "no_label": Share(**Share.fields_of(tally, None))}


class Segment(Counted):
    value: str
    """Empty for the texts that have none."""


class CountsReply(Counted):
    version: int | None
    job: str | None
    """The job that is still predicting the texts."""
    coded_notes: list[Coded]
    note: str | None
    """Their sentences."""
    segments: list[Segment]
    """One for each value of the column `by`, the largest first."""

    @classmethod
    def of(
        cls,
        counts: Counts,
        labels: Sequence[str],
        version: int | None,
        job: str | None,
        notes: Sequence[Message],
    ) -> Self:
        segments = sorted(counts.segments.items(), key=lambda x: (-x[1].texts, x[0]))
        return cls(
            version=version,
            job=job,
            coded_notes=list(map(Coded.of, notes)),
            note=" ".join(notes) or None,
            segments=[Segment(value=x, **cls.fields_of(tally, labels)) for x, tally in segments],
            **cls.fields_of(counts.whole, labels),
        )
