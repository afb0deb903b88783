"""Find where a grid's table starts, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

from handful.core.data.examples import spelling_key
from handful.core.data.tables.cells import is_code, is_figure
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.hints import (
    TEXT_NAMES,
    Hints,
    is_bookkeeping,
    is_known,
    name_key,
    singular,
)
from handful.core.errors import InputError
from handful.core.messages import Message

Grid = Sequence[tuple[int, Sequence[str]]]
"""The first rows that are not blank, each with its number."""

SEARCHED = 20


def find_header(
    grid: Grid, name: str, hints: Hints, labelled: bool, notes: list[Message]
) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    filled = [sum(map(bool, cells)) for _, cells in grid]
    wide = median(filled) > 1 or (labelled and max(filled) > 1)
    if hints.header is not False:
        for index in reversed(range(1, min(len(grid) - 1, SEARCHED))):
            if _follows_a_preamble(grid, index, hints):
                return _lowest_header_row(grid, index), True
        for index, (number, cells) in enumerate(grid[:SEARCHED]):
            repeatable = sum(is_known(cell, hints) for cell in cells) > 1  # In joined files.
            below = [row for _, row in grid[index + 1 :] if row != cells or not repeatable]
            # A label may well be called "question", but then it comes again further down.
            names = sum(
                is_known(cell, hints) and spelling_key(cell) not in _column(below, column)
                for column, cell in enumerate(cells)
            )
            first = all(count <= 1 for count in filled[:index]) if wide else not index
            # Not a header, but data whose label is a usual column name, such as "feedback".
            texts = [i for i, cell in enumerate(cells) if _names_text(cell)]
            prose = any(len(cell.split()) > 3 for cell in cells)
            terse = all(len(x.split()) < 3 for i in texts for x in _column(below, i))
            if labelled and names == 1 and texts and prose and terse and not hints.header:
                continue
            if names > 1 or (names and first and (filled[index] > 1 or not wide)):
                if labelled and names == 1 and hints.header is None:
                    notes.append(FileCode.header_assumed(row=number))
                return _lowest_header_row(grid, index), True
    start = next((i for i, count in enumerate(filled) if count > 1), 0) if wide else 0
    if hints.header is not None:
        return start, hints.header
    header = _looks_like_header([cells for _, cells in grid[start:]], labelled)
    if header is None:
        raise InputError(FileCode.header_ambiguous(file=name, row=grid[start][0]))
    row = grid[start][0]
    notes.append(
        FileCode.header_assumed(row=row) if header else FileCode.no_header_assumed(row=row)
    )
    return start, header


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Distinct and never blank, so that no column is lost."""
    names: dict[str, None] = {}
    for index in range(width):
        name = (header[index] if index < len(header) else "") or f"column {index + 1}"
        while name in names:
            name = f"{name} ({index + 1})"
        names[name] = None
    return list(names)


def _follows_a_preamble(grid: Grid, index: int, hints: Hints) -> bool:
    """Whether this row is a header under a title in several cells, or under a report's filters."""
    number, cells = grid[index]
    names = list(filter(None, cells))
    above = [row for _, row in grid[:index] if sum(map(bool, row)) > 1]
    if not above or len(names) < 2 or any(is_figure(x) or _is_prose(x) for x in names):
        return False
    doubtful = [row for row in above if not _is_filter(row)]
    known = sum(is_known(cell, hints) for cell in names)
    wider = all(sum(map(bool, row)) < len(names) for row in doubtful)
    dated = all(re.search(r"\d{4}", " ".join(row)) for row in doubtful)
    apart = number > grid[index - 1][0] + 1
    if not wider and not (apart and (known or dated)):
        return False
    enough = 2 if apart and dated else min(known, 2)
    for row in doubtful:  # It is the header, if it names the text at least as well.
        if any(map(_names_text, row)) and sum(is_known(x, hints) for x in row) >= enough:
            return False
    below = [row for _, row in grid[index + 1 :]]
    columns = [set(_column(below, column)) for column in range(len(cells))]
    for row in (cells, *doubtful):  # A row whose values recur below is data.
        if any(x and spelling_key(x) in column for x, column in zip(row, columns, strict=False)):
            return False
    if _is_filter(cells) or median(sum(map(bool, row)) for row in below) < 2:
        return False
    return bool(known or _looks_like_header([cells, *below], labelled=False))


def _lowest_header_row(grid: Grid, index: int) -> int:
    """Under merged headings, the lower row names the columns."""
    if index + 2 < len(grid):
        upper, lower = grid[index][1], grid[index + 1][1]
        shared = [x for x, y in zip(upper, lower, strict=False) if x == y and _names_text(x)]
        if shared and sum(map(bool, lower)) > sum(map(bool, upper)):
            return index + 1
    return index


def _is_filter(cells: Sequence[str]) -> bool:
    """Such as `Team:` beside `Support`, or `Team: Support`."""
    filled = list(filter(None, cells))
    paired = all(x.endswith(":") != bool(i % 2) for i, x in enumerate(filled))
    return paired or all(": " in x and not _is_prose(x) for x in filled)


def _is_prose(cell: str) -> bool:
    return len(cell.split()) > 4 and not cell.endswith("?")


def _names_text(cell: str) -> bool:
    return singular(name_key(cell)) in TEXT_NAMES


def _looks_like_header(rows: Sequence[Sequence[str]], labelled: bool) -> bool | None:
    first, *rest = rows
    if not rest:
        return False
    columns = [_column(rest, column) for column in range(max(map(len, rows)))]
    figures = [any(column) and all(is_figure(x.upper()) for x in column if x) for column in columns]
    ids = [len(set(x)) == len(x) and all(is_code(y.upper()) for y in x) for x in columns]
    text = max(
        range(len(first)), key=lambda i: (not (figures[i] or ids[i]), fmean(map(len, columns[i])))
    )
    others = [i for i, cell in enumerate(first) if i != text and cell]
    values = {x for i, column in enumerate(columns) if i != text for x in column}
    if any(spelling_key(first[i]) in values for i in others):
        return False
    for i in others:
        asks = first[i].endswith("?") and not any(x.endswith("?") for x in columns[i])
        unlike = not is_figure(first[i]) if figures[i] else ids[i] and not is_code(first[i].upper())
        if asks or unlike or is_bookkeeping(first[i]):
            return True
    if len(first[text].split()) <= 2 and median(len(x.split()) for x in columns[text]) >= 4:
        return True
    every_label_repeats = any(min(Counter(columns[i]).values()) > 1 for i in others)
    return None if labelled and every_label_repeats else False


def _column(rows: Sequence[Sequence[str]], index: int) -> list[str]:
    return [spelling_key(row[index]) if index < len(row) else "" for row in rows]
