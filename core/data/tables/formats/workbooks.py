"""What xlsx, xls and ods share: the choice of a sheet, merged cells, and dates as text."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from handful.core.data.tables.cells import MAX_COLUMNS, Findings, check_width, tidy
from handful.core.data.tables.codes import FileCode
from handful.core.errors import InputError, TooLargeError
from handful.core.messages import Message

Sparse = Iterator[tuple[int, dict[int, Any]]]
"""Rows by their number from 1, and in each the cells that hold a value, by column from 0."""
Merge = tuple[int, int, int]
"""A merged range's first and last row, and its first column."""

MAX_ROWS, MAX_CELLS = 2**20, 20_000_000


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str
    visible: bool
    rows: Callable[[], Sparse]
    merges: Callable[[], Iterable[Merge]]


Opening = AbstractContextManager[Sequence[Sheet]]


def cells(
    opening: Opening, name: str, wanted: str | None, unmerge: bool, found: Findings
) -> Generator[tuple[int, list[Any]], None, None]:
    """Close the iterator to close the workbook."""
    try:
        with opening as sheets:
            found.sheets = [x.title for x in sheets if x.visible]
            sheet = _choose(sheets, name, wanted, found.notes)
            found.sheet, count = sheet.title, 0
            rows = _filled_down(sheet.rows(), sheet.merges()) if unmerge else sheet.rows()
            for number, row in rows:
                width = _width(row, name, found.notes)
                if (count := count + width) > MAX_CELLS or number > MAX_ROWS:
                    raise TooLargeError(FileCode.too_many_cells(file=name, limit=MAX_CELLS))
                yield number, [row.get(column, "") for column in range(width)]
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail anywhere in zipfile, XML or a library.
        raise InputError(
            FileCode.workbook_damaged(file=name, reason=type(error).__name__)
        ) from error


def shown(value: Any, number_format: str = "") -> Any:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, date | time | timedelta):
        return str(value)
    if type(value) is int and len(number_format) > 1 and not number_format.strip("0"):
        return str(value).zfill(len(number_format))  # Shown as 007, so meant as 007.
    return value


def _width(row: dict[int, Any], name: str, notes: list[Message]) -> int:
    if (width := max(row, default=-1) + 1) <= MAX_COLUMNS:
        return width
    filled = [column for column, value in row.items() if tidy(value)]
    if max(filled, default=0) >= MAX_COLUMNS:
        check_width(name, len(filled))
        if (note := FileCode.stray_cells_skipped(limit=MAX_COLUMNS)) not in notes:
            notes.append(note)
    return max((column for column in filled if column < MAX_COLUMNS), default=-1) + 1


def _filled_down(rows: Sparse, merges: Iterable[Merge]) -> Sparse:
    """A cell that spans rows holds for each. One that spans columns is not repeated in them."""
    waiting = sorted((x for x in islice(merges, MAX_ROWS) if x[1] > x[0]), reverse=True)
    spans: dict[int, tuple[int, Any]] = {}
    for number, row in rows:
        spans = {column: span for column, span in spans.items() if span[0] >= number}
        if row:
            row |= {column: value for column, (_, value) in spans.items()}
        while waiting and waiting[-1][0] <= number:
            first, last, column = waiting.pop()
            if first == number and column in row:
                spans[column] = (last, row[column])
        yield number, row


def _choose(sheets: Sequence[Sheet], name: str, wanted: str | None, notes: list[Message]) -> Sheet:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == wanted.strip().casefold():
                return sheet
        raise InputError(
            FileCode.sheet_unknown(field="sheet", file=name, sheet=wanted, sheets=titles)
        )

    def filled(sheet: Sheet) -> int:
        return sum(len(row) for _, row in islice(sheet.rows(), 50))

    sizes = (
        {x: size for x in sheets[:20] if x.visible and (size := filled(x))} if sheets[1:] else {}
    )
    # The first sheet, unless another has three times as many cells, as beside a cover sheet.
    chosen = next((x for x, size in sizes.items() if 3 * size > max(sizes.values())), sheets[0])
    if len(sizes) > 1:
        notes.append(FileCode.sheet_chosen(sheets=titles, sheet=chosen.title))
    return chosen
