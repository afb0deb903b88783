"""Test sets and comparisons as their owner sees them, and why a version is not served."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from handful.core.trust.comparison import Answer, Comparison, Paired
from handful.service.domain.records import ExampleRecord, PageRecord

Outcome = Literal["fixed", "broken", "changed"]

MANUAL = "It waits for a person to promote it."
NO_TEST_SET = "There was no test set to check it on."
NOTHING_TO_COUNT = "Every row of the test set is also an example, so it could not be checked."
NO_LABEL_TESTED = "No row of the test set has one of its labels, so it could not be checked."
UNCHECKED = (
    "There is no test set, so every new version is held back. Store one, or set promote to "
    "'always'."
)


@dataclass(frozen=True)
class StoredTestSet:
    count: int
    overlap: int
    warnings: Sequence[str]
    job: str | None
    page: PageRecord[ExampleRecord]


@dataclass(frozen=True)
class Flip:
    row: ExampleRecord
    truth: Answer
    a: Answer
    b: Answer


@dataclass(frozen=True)
class ComparisonRecord:
    a: int
    b: int
    figures: Comparison
    left_out: int
    fixed: int
    broken: int
    page: PageRecord[Flip]


def outcome(truth: Answer, a: Answer, b: Answer) -> Outcome:
    """Of a row that the two answer differently."""
    return "broken" if a == truth else "fixed" if b == truth else "changed"


def summary(subject: str, rival: str, found: Comparison) -> str:
    how = {"better": "better than", "worse": "worse than", "unclear": "not clearly different from"}
    return (
        f"{subject} is {how[found.verdict]} {rival} on {found.count:,} test rows. Accuracy "
        f"{_change(found.plain_accuracy)}, and balanced accuracy {_change(found.accuracy)}."
    )


def _change(figure: Paired) -> str:
    change = figure.difference
    return (
        f"goes from {figure.a:.1%} to {figure.b:.1%} "
        f"(90% interval {100 * change.low:+.1f} to {100 * change.high:+.1f} points)"
    )
