"""Read a table's unlabelled texts, each with its other columns."""

import math
from collections.abc import Iterator
from typing import Any

from handful.core.data.tables.cells import numbered
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.columns import Columns, choose_columns
from handful.core.data.tables.examples import cut_note
from handful.core.data.tables.hints import Hints, name_key
from handful.core.data.tables.results.cells import as_text
from handful.core.data.tables.table import Table
from handful.core.data.tokens import Text
from handful.core.messages import storable


def read_texts(table: Table, hints: Hints, longest: int) -> Iterator[tuple[Text, dict[str, Any]]]:
    """The columns are chosen at once. After the last text, the table's notes say what was left
    out or cut."""
    return _texts(table, choose_columns(table, hints, labelled=False), longest)


def _texts(table: Table, columns: Columns, longest: int) -> Iterator[tuple[Text, dict[str, Any]]]:
    # Columns that are joined into a text stay, since they cannot be had back from it.
    used = {*([] if columns.text[1:] else columns.text), *filter(None, [columns.pair])}
    same = str if table.unit == "row" else name_key  # Each row of JSON may spell a key its own way.
    names = {same(name): None if name in used else name for name in [*table.columns, *used]}
    blank, cut = [], []
    for number, row in table.rows:
        found = columns.input(row, table.place(number))
        if not found.text.strip():
            blank.append(number)
            continue
        if max(len(found.text), len(found.text_pair or "")) > longest:
            cut.append(number)
        text, pair = (storable(x[:longest]) for x in (found.text, found.text_pair or ""))
        cells = ((names.setdefault(same(key), key), value) for key, value in row.items())
        yield Text(text, pair or None), {storable(x): _cell(y) for x, y in cells if x is not None}
    if blank:
        table.notes.append(FileCode.skipped_no_text(rows=numbered(table.unit, blank)))
    if cut:
        table.notes.append(cut_note(table.unit, cut, longest))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else storable(as_text(value))
