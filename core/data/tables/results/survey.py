"""Find a sheet in an xlsx archive, and the free columns in which its results can go."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import IO
from xml.sax import SAXException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl
from zipfile import BadZipFile, ZipFile, is_zipfile

from defusedxml import ElementTree, sax
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.xml.constants import XLSX

MAX_ROWS, MAX_COLUMNS = 2**20, 2**14
MAX_GAP = 64
"""Formatted blanks push the new columns at most this far from the sheet's content."""
COLUMN_WIDTH = 609_600  # The default, in a drawing's units.
RANGES = ("mergeCell", "hyperlink", "autoFilter", "table", "comment", "f")
OTHER_FORMAT = "only an xlsx file without macros comes back as itself"
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError),
    *(SAXException, SyntaxError, LookupError, ValueError),
)


class NotKeptError(Exception):
    """Why the results cannot be added to the uploaded workbook itself."""


@dataclass(frozen=True)
class Room:
    part: str
    """The sheet's name in the archive."""
    column: int
    """The first new one, from 1."""
    dimension: str
    """The sheet's range, with the new columns."""
    filtered: bool
    """Whether a filter or a table can sort the sheet's own columns apart from the new ones."""


class Position:
    """The row and column that a sheet's XML has come to. Either may be left implicit."""

    row = column = 0

    def enter(self, tag: str, attributes: AttributesImpl) -> None:
        if tag == "row":
            self.row, self.column = int(float(attributes.get("r") or self.row + 1)), 0
        elif tag == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            self.column = column_index_from_string(letters) if letters else self.column + 1


def find_room(file: IO[bytes], sheet: str, width: int) -> Room:
    """Reads the whole archive, so that a fault shows now and not in the middle of a download."""
    found = _UsedColumns()
    if not is_zipfile(file):
        raise NotKeptError(OTHER_FORMAT)
    try:
        with ZipFile(file) as archive:
            types = "[Content_Types].xml"
            if types not in archive.namelist() or XLSX.encode() not in archive.read(types):
                raise NotKeptError(OTHER_FORMAT)
            if archive.testzip():
                raise BadZipFile
            part = _sheet_part(archive, sheet)
            kinds = ("drawing", "table", "comments")
            for name in (part, *(x for _, kind, x in _related(archive, part) if kind in kinds)):
                with archive.open(name) as content:
                    sax.parse(content, found)
    except DAMAGE as error:
        raise NotKeptError("a part of the workbook is damaged") from error
    starts = range(found.used + 1, min(found.used + MAX_GAP, MAX_COLUMNS - width + 1) + 1)
    if not starts:
        raise NotKeptError(f"the sheet has no room for {width:,} more columns")
    free = (x for x in starts if found.formatted.isdisjoint(range(x, x + width)))
    column = next(free, starts[0])
    last = get_column_letter(max(column + width - 1, *found.formatted, 1))
    return Room(part, column, f"A1:{last}{found.position.row}", found.filtered)


def local(name: str) -> str:
    """Some writers give every element a prefix."""
    return name.rpartition(":")[2]


def _related(archive: ZipFile, part: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and name of each part that this one refers to."""
    folder, name = posixpath.split(part)
    names = set(archive.namelist())
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in names:
        for link in ElementTree.fromstring(archive.read(listing)):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            if target in names:
                yield link.get("Id", ""), posixpath.basename(link.get("Type", "")), target


def _sheet_part(archive: ZipFile, sheet: str) -> str:
    book = {kind: x for _, kind, x in _related(archive, "")}["officeDocument"]
    sheets = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    attributes = {x.get("name"): x.attrib for x in sheets}[sheet]
    [link] = (value for name, value in attributes.items() if name.endswith("}id"))
    return {key: x for key, _, x in _related(archive, book)}[link]


class _UsedColumns(ContentHandler):
    """Notes the last column with a value, a merged cell, a table, a comment or a drawing."""

    def __init__(self) -> None:
        super().__init__()
        self.position, self.used, self.filtered = Position(), 0, False
        self.formatted: set[int] = set()
        self._tag, self._anchor, self._sized = "", "", False

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self._tag = tag = local(name)
        self.position.enter(tag, attrs)
        if tag == "c":
            self.formatted.add(self.position.column)
        elif tag in ("v", "is") or (tag == "f" and "ref" not in attrs):
            self.used = max(self.used, self.position.column)
        elif tag in RANGES and (letters := re.findall("[A-Z]+", attrs.get("ref", ""))):
            self.filtered |= tag in ("autoFilter", "table")
            self._cover(column_index_from_string(letters[-1]))
        elif tag == "col":
            self._anchor = ""
        elif tag == "oneCellAnchor":  # A drawing with a size in place of a last column.
            self._sized = True
        elif tag == "ext" and self._sized:
            self._cover(int(self._anchor) + 1 + ceil(float(attrs["cx"]) / COLUMN_WIDTH))
            self._sized = False

    def characters(self, content: str) -> None:
        if self._tag == "col":
            self._anchor += content.strip()

    def endElement(self, name: str) -> None:
        if self._tag == "col" and self._anchor:
            self._cover(int(self._anchor) + 1)
        self._tag = ""

    def _cover(self, column: int) -> None:
        if column < MAX_COLUMNS:  # A range of whole rows says nothing of the sheet's width.
            self.used = max(self.used, column)
