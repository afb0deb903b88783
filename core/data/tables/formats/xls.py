"""The sheets of an Excel 97 to 2003 workbook."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import xlrd
from xlrd.biffh import XLRDError

from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.formats.unread import refuse
from handful.core.data.tables.formats.workbooks import Merge, Sheet, Sparse, shown
from handful.core.errors import InputError, TooLargeError

MAGIC = b"\xd0\xcf\x11\xe0"
MAX_BYTES = 2**25  # It is parsed whole.
# Other Office files use the same container, and the names of its streams tell them apart.
OTHERS = {
    "EncryptedPackage": ("an encrypted workbook", "Save it without a password."),
    "WordDocument": ("a Word document",),
    "__substg1.0_": ("an Outlook message",),
}


@contextmanager
def sheets(file: IO[bytes], name: str) -> Iterator[list[Sheet]]:
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise TooLargeError(FileCode.xls_too_large(file=name, limit=MAX_BYTES))
    try:
        book: Any = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
        )
    except XLRDError as error:
        for stream, described in OTHERS.items():
            if stream.encode("utf-16-le") in content:
                refuse(name, *described)
        raise InputError(FileCode.xls_damaged(file=name, reason=error)) from error
    with book:
        # xlrd's private list, since asking a sheet for its visibility would load the sheet.
        hidden = book._sheet_visibility
        yield [
            Sheet(
                title, not hidden[index], partial(_rows, book, index), partial(_merges, book, index)
            )
            for index, title in enumerate(book.sheet_names())
        ]


def _sheet(book: Any, index: int) -> Any:
    """One at a time is in memory."""
    for other in range(book.nsheets):
        if other != index:
            book.unload_sheet(other)
    return book.sheet_by_index(index)


def _rows(book: Any, index: int) -> Sparse:
    for number, cells in enumerate(_sheet(book, index).get_rows(), start=1):
        if row := {column: _value(book, x) for column, x in enumerate(cells) if x.value != ""}:
            yield number, row


def _merges(book: Any, index: int) -> list[Merge]:
    return [(top + 1, end, left) for top, end, left, _ in _sheet(book, index).merged_cells]


def _value(book: Any, cell: Any) -> Any:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#N/A")
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_900_000:  # Up to the year 9999.
        moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return shown(moment if cell.value >= 1 else moment.time())
    if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return shown(int(cell.value), getattr(style, "format_str", None) or "")
    return cell.value
