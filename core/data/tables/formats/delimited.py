"""The cells of a CSV or TSV file.

CleverCSV 0.8.5 was tried in place of the guesses here. Each read 19 of 23 files shaped like real
exports, and failed the same four on the choice of columns. Of the 26 delimited variants in
tests/core/test_tables.py these read all, and it misread the one with a space after each comma.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, product, takewhile
from typing import Any

from handful.core.data.tables.cells import MAX_COLUMNS, Cells, check_width
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.hints import Hints, is_known
from handful.core.data.tables.sources import MAX_LINE
from handful.core.errors import InputError
from handful.core.messages import Message

Lines = Callable[[], Iterator[str]]
"""Starts again from the top at each call."""
Dialect = dict[str, Any]

DELIMITERS = "\t;,|"
NO_DELIMITER = "\x1f"
SAMPLE, TITLE_ROWS, CHECKED_ROWS = 100, 1, 100_000
SAMPLED_CHARACTERS = 2**19
UNQUOTED: Dialect = {"quoting": csv.QUOTE_NONE}

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def find_delimiter(lines: Lines, hints: Hints, ragged: bool) -> str | None:
    """None where no delimiter splits the rows alike, so that each line is one cell."""
    if hints.delimiter:
        return "\t" if hints.delimiter == "tab" else hints.delimiter
    if declared := _declared(next(lines(), "")):
        return declared
    start = _start(islice(lines(), (hints.header_row or 1) - 1, None))

    def score(delimiter: str, quote: str) -> tuple[int, float]:
        rows = _sample(start, delimiter, _quoting(quote) | {"skipinitialspace": True})
        split = [row for row in rows if len(row) > 1]
        names = max(
            (sum(is_known(x, hints) for x in row[:MAX_COLUMNS]) for row in split[:20]), default=0
        )
        # In a file with a single named column, commas inside sentences are not delimiters.
        prose = all(len(row[-1].split()) > 1 for row in split)
        lone_name = bool(rows) and len(rows[0]) == 1 and is_known(rows[0][0], hints)
        if not split or (lone_name and not names and (len(split) < len(rows) - 1 or prose)):
            return 0, 0
        width, alike = Counter(map(len, split)).most_common(1)[0]
        alike = len(split) if ragged and not prose else alike
        share = alike / (len(rows) - min(rows.index(split[0]), TITLE_ROWS))
        return min(names, 2), share if alike > 1 or len(rows) == 1 or width == len(rows[0]) else 0

    quotes = [hints.quote] if hints.quote else ['"', "'"]
    scores = {(x, quote): score(x, quote) for quote, x in product(quotes, DELIMITERS) if x != quote}
    best = max(scores, key=scores.__getitem__)
    names, share = scores[best]
    return best[0] if names or share > 0.7 else None


def cells(
    lines: Lines, name: str, delimiter: str | None, quote: str | None, notes: list[Message]
) -> Cells:
    declared, number = _declared(next(lines(), "")) is not None, 0
    if quote and quote == delimiter:
        raise InputError(FileCode.quote_is_delimiter(field="quote"))

    def body() -> Iterator[str]:
        return islice(lines(), declared, None)

    if not quote and delimiter and _apostrophes_quote(_start(body()), delimiter):
        notes.append(FileCode.quote_guessed())
        quote = "'"
    dialect = _dialect(body, delimiter or NO_DELIMITER, quote)
    try:
        for row in csv.reader(body(), delimiter=delimiter or NO_DELIMITER, **dialect):
            number += 1
            if _too_wide(row):
                check_width(name, len(row))
            yield number, row[:MAX_COLUMNS]
    except csv.Error as error:
        raise InputError(
            FileCode.quotes_invalid(file=name, row=number + 1, reason=error)
        ) from error


def _dialect(lines: Lines, delimiter: str, quote: str | None) -> Dialect:
    """How the file uses quotes, judged by its start."""
    if quote == "none":
        return UNQUOTED
    mark = quote or '"'

    def rows(dialect: Dialect) -> Iterator[list[str]]:
        reader = csv.reader(lines(), delimiter=delimiter, **dialect)
        return islice(takewhile(lambda row: not _too_wide(row), reader), CHECKED_ROWS)

    def broken(dialect: Dialect) -> Iterator[str]:
        return (x for x in chain.from_iterable(rows(dialect)) if "\n" in x or "\r" in x)

    def digest(dialect: Dialect) -> list[int]:
        return [hash(tuple(map(str.lstrip, row))) for row in rows(dialect)]

    # Leading spaces belong to their cell, unless the file puts them before opening quotes.
    spaced = re.compile(f" +{re.escape(mark)}")
    lenient: Dialect = {"quotechar": mark, "skipinitialspace": delimiter == " "}
    with suppress(csv.Error):
        if any(map(spaced.match, chain.from_iterable(rows(lenient)))):
            skipping = lenient | {"skipinitialspace": True}
            if digest(lenient) != digest(skipping):
                lenient = skipping
    strict = lenient | {"strict": True}
    try:
        swallowed = sum("\t" in cell for cell in broken(strict))
    except csv.Error:
        with suppress(csv.Error):  # As R, Spark and MySQL write quotes inside a text.
            escaped = strict | {"escapechar": "\\"}
            if any(f"\\{mark}" in line for line in islice(lines(), CHECKED_ROWS)):
                Counter(map(len, rows(escaped)))
                return escaped
        if delimiter in ("\t", NO_DELIMITER) and not quote:  # Often written with no quoting at all.
            return UNQUOTED
        with suppress(csv.Error):
            if not any(broken(lenient)):  # A stray quote is harmless unless it swallows lines.
                return lenient
    else:
        # Stray quotes can pair up across lines; the lines are rows if each has as many tabs.
        tabs = (line.count("\t") for line in islice(lines(), CHECKED_ROWS) if line.strip())
        if swallowed and delimiter == "\t" and not quote and len(set(tabs)) == 1:
            return UNQUOTED
    return strict


def _apostrophes_quote(start: list[str], delimiter: str) -> bool:
    """They do if most rows have a cell between them, or if only they make the rows alike."""
    usual = _sample(start, delimiter, {"skipinitialspace": True})
    other = _sample(start, delimiter, {"skipinitialspace": True, "quotechar": "'"})
    edge = re.escape(delimiter)
    single, double = (
        sum(bool(re.search(f"(^|{edge}) *{x}", line)) for line in start[:SAMPLE]) for x in "'\""
    )
    if single <= double or not other:
        return False
    wrapped = sum(any(len(x) > 1 and x[0] == x[-1] == "'" for x in row) for row in usual)
    uneven = [
        len(rows) - max(Counter(map(len, rows)).values(), default=0) for rows in (usual, other)
    ]
    # An apostrophe that only opens a text, as in 'tis, swallows the rows after it.
    closed = sum(bool(re.search(f"'({edge}|$)", x.rstrip())) for x in start[: 2 * SAMPLE]) >= single
    return closed and (
        uneven[1] < uneven[0] or (uneven[1] == uneven[0] and 2 * wrapped > len(usual))
    )


def _quoting(quote: str) -> Dialect:
    return UNQUOTED if quote == "none" else {"quotechar": quote}


def _start(lines: Iterable[str]) -> list[str]:
    """The first lines, up to a size, so that a very wide table costs no more than another."""
    start, size = [], 0
    for line in filter(str.strip, lines):
        start.append(line)
        if (size := size + len(line)) > SAMPLED_CHARACTERS or len(start) > 50 * SAMPLE:
            break
    return start


def _sample(start: list[str], delimiter: str, dialect: Dialect) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(start, delimiter=delimiter, **dialect)
        rows += islice((row for row in reader if "".join(row).strip()), SAMPLE)
    return rows


def _too_wide(row: list[str]) -> bool:
    """Excel pads rows with empty cells as far as any formatting reaches."""
    return len(row) > MAX_COLUMNS and bool("".join(row[MAX_COLUMNS:]).strip())


def _declared(first_line: str) -> str | None:
    """Excel's `sep=;`."""
    line = first_line.rstrip("\r\n").strip('"')
    return line[4] if line[:4].lower() == "sep=" and len(line) == 5 and line[4] != '"' else None
