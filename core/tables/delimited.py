"""The cells of a CSV or TSV file."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from handful.core.errors import InputError
from handful.core.tables.hints import Hints, is_known
from handful.core.tables.sources import MAX_LINE

Lines = Callable[[], Iterator[str]]
"""Starts again from the top at each call."""

DELIMITERS = "\t;,|"
SAMPLE, TITLE_ROWS = 100, 1

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def find_delimiter(lines: Lines, hints: Hints) -> str | None:
    """None where no delimiter splits the rows alike, so that each line is one cell."""
    if hints.delimiter:
        return "\t" if hints.delimiter == "tab" else hints.delimiter
    if declared := _declared(next(lines(), "")):
        return declared

    def merit(delimiter: str) -> tuple[int, float]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
            rows += islice((row for row in reader if "".join(row).strip()), SAMPLE)
        split = [row for row in rows if len(row) > 1]
        names = max((sum(is_known(cell, hints) for cell in row) for row in split[:5]), default=0)
        # Under one column's name, the commas of prose split nothing.
        prose = all(len(row[-1].split()) > 1 for row in split)
        lone_name = bool(rows) and len(rows[0]) == 1 and is_known(rows[0][0], hints)
        if not split or (lone_name and not names and (len(split) < len(rows) - 1 or prose)):
            return 0, 0
        width, alike = Counter(map(len, split)).most_common(1)[0]
        share = alike / (len(rows) - min(rows.index(split[0]), TITLE_ROWS))
        return min(names, 2), share if alike > 1 or len(rows) == 1 or width == len(rows[0]) else 0

    best = max(DELIMITERS, key=merit)
    names, share = merit(best)
    return best if names or share > 0.7 else None


def cells(lines: Lines, name: str, delimiter: str | None) -> Iterator[list[Any]]:
    """Each row's, blank rows included."""
    if delimiter is None:
        return _single_column(lines)
    declared = _declared(next(lines(), "")) is not None

    def reader(**dialect: Any) -> Iterator[list[str]]:
        source = islice(lines(), declared, None)
        return csv.reader(source, delimiter=delimiter, skipinitialspace=True, **dialect)

    count, swallowed = 0, False
    try:
        for row in reader(strict=True):
            count += 1
            swallowed |= any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in row)
    except csv.Error as error:
        # Tab-separated files are often written with no quoting at all.
        if delimiter == "\t":
            return reader(quoting=csv.QUOTE_NONE)
        with suppress(csv.Error):
            # A stray quote is harmless unless it swallows the lines after it.
            if not any("\n" in cell or "\r" in cell for row in reader() for cell in row):
                return reader()
        raise InputError(
            f"{name}, row {count + 1}: {error}. Put a text that holds quotes in double quotes, "
            "and double those inside it."
        ) from error
    # Stray quotes can pair up across lines; the lines are rows if each has as many tabs.
    if swallowed and delimiter == "\t" and len({x.count("\t") for x in lines() if x.strip()}) == 1:
        return reader(quoting=csv.QUOTE_NONE)
    return reader(strict=True)


def _single_column(lines: Lines) -> Iterator[list[str]]:
    def reader() -> Iterator[list[str]]:
        return csv.reader(lines(), delimiter="\x1f", strict=True)

    with suppress(csv.Error):
        if all(len(row) <= 1 for row in reader()):
            return reader()
    return ([line.rstrip("\r\n")] for line in lines())


def _declared(first_line: str) -> str | None:
    """Excel's `sep=;`."""
    line = first_line.rstrip("\r\n").strip('"')
    return line[4] if line[:4].lower() == "sep=" and len(line) == 5 and line[4] != '"' else None
