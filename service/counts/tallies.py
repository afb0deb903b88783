"""How many texts have each label, in all and for each value of a column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from handful.core.data.tables.cells import tidy
from handful.core.errors import InputError
from handful.core.trust.quality import Estimate
from handful.service.platform.codes import ErrorCode

MAX_SEGMENTS = 200

Row = str | None
"""A label, or None for the texts that fit no label."""


@dataclass
class Tally:
    texts: int = 0
    answered: int = 0
    """Those whose labels are known, from a person or a prediction."""
    abstained: int = 0
    predicted: Counter[Row] = field(default_factory=Counter)
    settled: int = 0
    """Those that a person has answered for, with today's labels to choose from."""
    said: Counter[Row] = field(default_factory=Counter)
    """Their part of `predicted`."""
    checked: int = 0
    estimates: Mapping[Row, Estimate] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return [row for row in self.predicted if row is not None]

    def share(self, row: Row) -> float:
        return self.predicted[row] / max(self.answered, 1)


@dataclass
class Counts:
    by: str | None
    whole: Tally = field(default_factory=Tally)
    segments: dict[str, Tally] = field(default_factory=dict)

    def add(
        self, cell: object, given: Sequence[str] | None, abstains: bool, *, settled: bool = False
    ) -> None:
        """Count a text, whose `cell` is in the column `by`. `given` is None while unknown."""
        rows: Sequence[Row] = given or [None]
        for tally in (self.whole, *([] if self.by is None else [self._segment(cell)])):
            tally.texts += 1
            if given is not None:
                tally.answered += 1
                tally.abstained += abstains
                tally.settled += settled
                for row in rows:
                    tally.predicted[row] += 1
                    tally.said[row] += settled

    def _segment(self, cell: object) -> Tally:
        if (value := tidy(cell)) not in self.segments:
            if len(self.segments) == MAX_SEGMENTS:
                raise InputError(ErrorCode.too_many_segments(field="by", limit=MAX_SEGMENTS))
            self.segments[value] = Tally()
        return self.segments[value]


def check_column(by: str | None, columns: Sequence[str]) -> None:
    if by is not None and by not in columns:
        code = ErrorCode.segment_column_unknown if columns else ErrorCode.no_segment_columns
        raise InputError(code(field="by", column=by, columns=columns))
