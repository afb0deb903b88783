"""Write rows as a new CSV, JSON Lines, xlsx or Parquet file."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from handful.core.data.tables.results.cells import as_text, guarded, workbook_text
from handful.core.data.tables.results.parquet import write_parquet

Format = Literal["csv", "jsonl", "xlsx", "parquet"]
Rows = Iterable[Sequence[Any]]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
BLOCK = 2**16


def write(
    kind: Format,
    columns: Sequence[str],
    rows: Rows,
    delimiter: str = ",",
    guard: bool = True,
    heading: Rows = (),
) -> Iterator[bytes]:
    """With `guard`, a CSV cell that might be taken for a formula gets an apostrophe.
    In a CSV file, any `heading` stands in place of the row of `columns`."""
    if kind in ("xlsx", "parquet"):
        return _through_file(_write_workbook if kind == "xlsx" else write_parquet, columns, rows)
    if kind == "jsonl":
        records = (dict(zip(columns, row, strict=True)) for row in rows)
        return _blocks(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return _blocks(_delimited(chain(heading or [columns], rows), delimiter, guard))


def _delimited(rows: Rows, delimiter: str, guard: bool) -> Iterator[str]:
    def line(cells: Sequence[Any]) -> str:
        texts = [guarded(x, delimiter) if guard else x for x in map(as_text, cells)]
        buffer = io.StringIO()
        # Quoted, or a spreadsheet that splits at another delimiter would find a formula inside.
        csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerow(texts)
        return buffer.getvalue()

    yield "\ufeff"  # Without the mark, Excel does not read UTF-8.
    yield from map(line, rows)


def _blocks(lines: Iterable[str]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        block += line.encode(errors="backslashreplace")  # JSON can hold half a surrogate pair.
        if len(block) >= BLOCK:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _through_file(
    writer: Callable[[IO[bytes], Sequence[str], Rows], None], columns: Sequence[str], rows: Rows
) -> Iterator[bytes]:
    with TemporaryFile() as file:
        writer(file, columns, rows)
        file.seek(0)
        while block := file.read(BLOCK):
            yield block


def _write_workbook(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("labelled")

    def cell(value: Any) -> Any:
        # A workbook's numbers have 15 digits.
        if (
            value is None
            or isinstance(value, float)
            or (isinstance(value, int) and abs(value) < 1e15)
        ):
            return value
        text = WriteOnlyCell(sheet, workbook_text(value))
        text.data_type = "s"
        return text

    sheet.append([cell(column) for column in columns])
    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(file)
