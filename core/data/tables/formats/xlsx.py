"""The sheets of an xlsx workbook, as streams."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser

from handful.core.data.tables.formats.workbooks import Merge, Sheet, Sparse, shown
from handful.core.data.tables.sources import BLOCK

MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
# What XML cannot hold: control characters and halves of a pair. And the `_` of a text like these.
ESCAPE = re.compile(r"_x(00[01][0-9A-F]|0020|005F|D[89A-F][0-9A-F]{2})_", re.I)

warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it drops.


@contextmanager
def sheets(file: IO[bytes]) -> Iterator[list[Sheet]]:
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        yield [
            Sheet(x.title, x.sheet_state == "visible", partial(_rows, x), partial(_merges, x))
            for x in book.worksheets
        ]


def _rows(sheet: Any) -> Sparse:
    """From the parser under `iter_rows`, which would pad each row out to its last formatted
    blank, and keep every row's height."""
    book = sheet.parent
    with sheet._get_source() as source:
        parser = WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            if row := {
                x["column"] - 1: _value(sheet, x) for x in cells if x["value"] not in (None, "")
            }:
                yield number, row


def _value(sheet: Any, cell: dict[str, Any]) -> Any:
    if isinstance(value := cell["value"], str):
        return _unescaped(value) if "_x" in value else value
    return shown(value, ReadOnlyCell(sheet, **cell).number_format or "")


def _unescaped(text: str) -> str:
    """Not openpyxl's `unescape`: it has dropped the `_x005F` of a shared string by now."""
    text = ESCAPE.sub(lambda x: chr(int(x[1], 16)), text).replace("\0", "")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _merges(sheet: Any) -> Iterator[Merge]:
    """Merged ranges come after the rows. Searching the bytes is quicker than parsing again."""
    with sheet._get_source() as source:
        rest = b""
        while block := source.read(BLOCK):
            whole, bracket, after = (rest + block).rpartition(b">")
            rest = after[-200:]
            for reference in MERGED.findall(whole + bracket):
                column, first, _, last = range_boundaries(reference.decode())
                yield first or 0, last or 0, (column or 1) - 1
