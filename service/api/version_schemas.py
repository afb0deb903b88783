"""Requests and replies for test sets, comparisons and promotion."""

from collections.abc import Sequence
from typing import Literal

from handful.core.trust.comparison import Comparison
from handful.service.api import presenting
from handful.service.api.fields import Positive
from handful.service.api.replies import ExampleReply, Page, Reply
from handful.service.api.requests import Request
from handful.service.domain import promotion
from handful.service.domain.promotion import ComparisonRecord, Flip, Outcome, StoredTestSet


class Promote(Request):
    version: Positive | None = None
    """By default the newest."""


class VersionChange(Request):
    kept: bool
    """A kept version is never pruned."""


class StoredTestSetReply(Page[ExampleReply]):
    count: int
    overlap: int
    """Rows that are also examples."""
    warnings: list[str]
    job: str | None
    """The job that is still scoring versions on it."""

    @classmethod
    def of(cls, record: StoredTestSet, notes: Sequence[str] = ()) -> "StoredTestSetReply":
        return cls(
            items=list(map(presenting.example, record.page.items)),
            next_cursor=record.page.next_cursor,
            count=record.count,
            overlap=record.overlap,
            warnings=[*notes, *record.warnings],
            job=record.job,
        )


class Changed(Reply):
    id: str
    text: str
    text_pair: str | None
    truth: list[str]
    a: list[str]
    b: list[str]
    out_of_scope: list[Literal["truth", "a", "b"]]
    """Those of the three that are empty because they say "out of scope"."""
    outcome: Outcome
    """`changed` if neither is exactly right."""

    @classmethod
    def of(cls, flip: Flip) -> "Changed":
        row, answers = flip.row, {"truth": flip.truth, "a": flip.a, "b": flip.b}
        return cls.model_validate(
            {"id": row.public_id, "text": row.example.text, "text_pair": row.example.text_pair}
            | {name: sorted(x or ()) for name, x in answers.items()}
            | {"out_of_scope": [name for name, x in answers.items() if x is None]}
            | {"outcome": promotion.outcome(flip.truth, flip.a, flip.b)}
        )


class ComparisonReply(Comparison):
    a: int
    b: int
    summary: str
    left_out: int
    """Rows that are examples of either version."""
    fixed: int
    broken: int
    changed: list[Changed]
    """The rows that they answer differently, the broken ones first."""
    next_cursor: str | None

    @classmethod
    def of(cls, record: ComparisonRecord) -> "ComparisonReply":
        summary = promotion.summary(f"Version {record.b}", f"version {record.a}", record.figures)
        if record.left_out:
            summary += f" Rows left out for being examples: {record.left_out:,}."
        return cls(
            **dict(record.figures),
            a=record.a,
            b=record.b,
            summary=summary,
            left_out=record.left_out,
            fixed=record.fixed,
            broken=record.broken,
            changed=list(map(Changed.of, record.page.items)),
            next_cursor=record.page.next_cursor,
        )
