"""Versions, test sets and comparisons, as callers send them and are shown them."""

from typing import Literal

from pydantic import computed_field

from handful.core.messages import Message
from handful.core.trust.comparison import Comparison, Score
from handful.service.classifiers import Build
from handful.service.examples import ExampleReply
from handful.service.platform.http.fields import Positive
from handful.service.platform.http.records import WithFields
from handful.service.platform.http.schemas import (
    Coded,
    LabelCount,
    Page,
    RequestBody,
    Warned,
)

Outcome = Literal["fixed", "broken", "changed"]


class VersionReply(Build):
    version: int
    examples: int
    """How many it was built from."""
    serving: bool
    kept: bool
    author: str | None
    """The name of the key that last asked for its build."""
    held: Message | None
    """Why it is not served."""
    test: Score | None
    """On the stored test set, once it has been scored."""
    labels: list[LabelCount]

    @computed_field
    def coded_held(self) -> Coded | None:
        return Coded.of(self.held) if self.held else None


class Promote(RequestBody):
    version: Positive | None = None
    """By default the newest."""


class VersionChange(RequestBody):
    kept: bool
    """A kept version is never pruned."""


class StoredTestSetReply(Page[ExampleReply], Warned):
    count: int
    overlap: int
    """Rows that are also examples."""
    job: str | None
    """The job that is still scoring versions on it."""


class Changed(WithFields):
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
