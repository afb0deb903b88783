"""What every reader gives: rows of cells, and how a cell becomes text."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.hints import name_key
from handful.core.errors import InputError
from handful.core.messages import Message
from handful.core.messages import listed as listed

Row = Mapping[str, Any]
Rows = Iterator[tuple[int, Row]]
Cells = Iterator[tuple[int, Sequence[Any]]]
"""A grid's rows, each with its number from 1. Blank ones may be missing."""

SAMPLE = 200
MAX_COLUMNS = 2_000
MAX_LISTED = 20
INVISIBLE = "\ufeff\u200b"
# Such as `T-1001`, `#48213`, `INC 0012` or a UUID.
IDENTIFIER = re.compile(r"([A-Z]{1,5} (?=\d{3})|[\w#.:-]*?)\d[\w.:/-]*", re.ASCII)
# Such as `3 March 2026` or `Mar 3, 2026 10:15 AM`.
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WORDED_DATE = re.compile(rf"(?i)(\w+, )?(\d\d?[ -]{MONTH}|{MONTH} \d\d?),?[ -]\d+[\d ,:apm]*")
# A failed formula, which a spreadsheet also writes to CSV, and in its own language.
ERROR = re.compile(
    r"#(N/A|N/D|N/B|NV|Н/Д|GETTING_DATA|[¡¿]?(NULL|DIV/0|VALUE|REF|NAME|NUM|SPILL|CALC|FIELD|ERROR"  # noqa: RUF001
    r"|BLOCKED|UNKNOWN|WERT|BEZUG|ZAHL|VALEUR|NOM|NOMBRE|VALOR|VALORE|RIF|NOME|WAARDE)[!?])|Err:\d{3}"
)


@dataclass
class Findings:
    """What the format readers find out about a file, apart from its rows."""

    notes: list[Message] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    header_row: int | None = None
    annotated: list[str] = field(default_factory=list)
    heading: list[tuple[int, Sequence[Any]]] = field(default_factory=list)


class LeftOut(dict[str, Any]):
    """A row that its annotation tool marks as unusable."""

    def __init__(self, row: Row, reason: FileCode) -> None:
        super().__init__(row)
        self.reason = reason


class Disputed(str):
    """A cell that is empty because its annotators disagree."""


def majority(votes: Sequence[Any]) -> Any:
    best, count = Counter(json.dumps(x, sort_keys=True) for x in votes).most_common(1)[0]
    return json.loads(best) if 2 * count > len(votes) else Disputed()


def spell(value: object) -> str:
    """A cell as text: 1 and 1.0 are both "1", and "007" stays as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def tidy(value: object) -> str:
    return spell(value).strip().strip(INVISIBLE).strip()


def is_error(value: object) -> bool:
    return isinstance(value, str) and ERROR.fullmatch(value.strip()) is not None


def is_figure(text: str) -> bool:
    """A number, a date or a time."""
    return (
        re.fullmatch(
            r"[-+]?\d[\d\s.,:/+TZ-]*(\s?([AP]M|GMT|UTC)[\d\s:+-]*){0,2}( [A-Z]{3,4})?", text[:60]
        )
        is not None
        and len(text) <= 60
    )


def is_code(text: str) -> bool:
    """A figure, an id or a date in words."""
    short = len(text) <= 100
    return is_figure(text) or (short and any(x.fullmatch(text) for x in (IDENTIFIER, WORDED_DATE)))


def lookup(row: Row, column: str) -> Any:
    """Each row of JSON may spell a key its own way."""
    if column in row:
        return row[column]
    wanted = name_key(column)
    return next((x for key, x in row.items() if name_key(key) == wanted), None)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(FileCode.too_many_columns(file=name, limit=MAX_COLUMNS))


@dataclass(frozen=True, slots=True)
class Place:
    """Such as `tickets.csv, row 5`."""

    file: str
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"


@dataclass(frozen=True)
class Numbered:
    """Such as `rows 5, 6`."""

    unit: str
    numbers: list[int]
    """The first few."""
    count: int

    def __str__(self) -> str:
        shown = ", ".join(map(str, self.numbers))
        more = f" and {self.count - MAX_LISTED:,} more" if self.count > MAX_LISTED else ""
        return f"{self.unit}{'s' if self.count > 1 else ''} {shown}{more}"


def numbered(unit: str, numbers: list[int]) -> Numbered:
    return Numbered(unit, numbers[:MAX_LISTED], len(numbers))
