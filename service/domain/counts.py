"""How many texts have each label, in all and for each value of a column."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from handful.core.data.tables.cells import listed, tidy
from handful.core.errors import InputError
from handful.core.trust.quality import Estimate

MAX_SEGMENTS = 200


@dataclass
class Tally:
    texts: int = 0
    answered: int = 0
    """Those whose prediction is known."""
    abstained: int = 0
    predicted: Counter[str] = field(default_factory=Counter)
    checked: int = 0
    estimates: Mapping[str, Estimate] = field(default_factory=dict)


@dataclass
class Counts:
    by: str | None
    whole: Tally = field(default_factory=Tally)
    segments: dict[str, Tally] = field(default_factory=dict)

    def add(self, cell: object, given: Iterable[str] | None, abstains: bool) -> None:
        """Count a text, whose `cell` is in the column `by`. `given` is None while unknown."""
        for tally in (self.whole, *([] if self.by is None else [self._segment(cell)])):
            tally.texts += 1
            if given is not None:
                tally.answered += 1
                tally.abstained += abstains
                for label in given:
                    tally.predicted[label] += 1

    def _segment(self, cell: object) -> Tally:
        if (value := tidy(cell)) not in self.segments:
            if len(self.segments) == MAX_SEGMENTS:
                raise InputError(
                    f"by: this column has more than {MAX_SEGMENTS} different values. "
                    "Choose one that puts the texts in groups."
                )
            self.segments[value] = Tally()
        return self.segments[value]


@dataclass(frozen=True)
class CountsRecord:
    counts: Counts
    labels: Sequence[str]
    version: int | None
    job: str | None
    notes: Sequence[str]


def check_column(by: str | None, columns: Sequence[str]) -> None:
    if by is not None and by not in columns:
        others = f"Choose one of {listed(columns)}." if columns else "The texts have no others."
        raise InputError(f"by: there is no column {by[:60]!r}. {others}")
