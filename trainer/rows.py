"""Rows whose columns have fixed names, where skipping one would change a measurement."""

from collections.abc import Iterator
from pathlib import Path

from handful.core.data.examples import Example, Tagged
from handful.core.data.tables.columns import cell
from handful.core.data.tables.hints import Hints, name_key
from handful.core.data.tables.table import Row, open_path, tidy
from handful.core.errors import InputError


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each with its place, for messages. Column names are in lower case."""
    with open_path(path, Hints(header=True)) as table:
        for number, row in table.rows:
            yield str(table.place(number)), {name_key(key): value for key, value in row.items()}


def to_example(place: str, row: Row) -> Example:
    label = _required(place, row, "label")
    return Example(_required(place, row, "text"), label, cell(row, "text_pair", place) or None)


def to_tagged(place: str, row: Row) -> Tagged:
    if not isinstance(labels := row.get("labels"), list):
        raise InputError(f"{place}: labels must be a list.")
    pair = cell(row, "text_pair", place) or None
    return Tagged(_required(place, row, "text"), tuple(map(tidy, labels)), pair)


def _required(place: str, row: Row, column: str) -> str:
    if not (value := cell(row, column, place)):
        raise InputError(f"{place}: {column} is missing or empty. Fill it in or remove the row.")
    return value
