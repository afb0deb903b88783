"""Formats that we know and do not read, so that a refusal can name them."""

import re
from collections.abc import Sequence
from typing import NoReturn

from handful.core.data.tables.codes import FileCode
from handful.core.errors import InputError

SAVE, UNPACK = "Save it as CSV, xlsx or JSON Lines.", "Unpack it, or pack it with zip or gzip."
STARTS = {
    rb"ARROW1\0|FEA1\0|\xff{4}": ("an Arrow or Feather file", SAVE),
    rb"Obj\x01": ("an Avro file", SAVE),
    rb"\x89HDF": ("an HDF5 file", SAVE),
    rb"SQLite format 3\0": ("an SQLite database", SAVE),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", SAVE),
    rb"\x80[\x02-\x05]": ("a Python pickle", SAVE),
    rb"\x93NUMPY": ("a NumPy array", SAVE),
    rb"RD[AX][23]\n|X\n\0\0\0": ("an R data file", SAVE),
    rb"\$FL[23]@": ("an SPSS file", SAVE),
    rb"<stata_dta>": ("a Stata file", SAVE),
    rb"x\x9c[^\n]*[\x00-\x08]": ("a zlib stream, such as spaCy's DocBin", SAVE),
    rb"%PDF-\d": ("a PDF document", SAVE),
    rb"\{\\rtf": ("an RTF document", SAVE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("an image", SAVE),
    rb"(\xef\xbb\xbf)?<\?xml": ("XML", SAVE),
    rb"7z\xbc\xaf": ("a 7z archive", UNPACK),
    rb"Rar!\x1a": ("a RAR archive", UNPACK),
    rb"BZh\d1AY": ("a bzip2 archive", UNPACK),
    rb"\xfd7zXZ": ("an xz archive", UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard archive", UNPACK),
    rb"(?s:.{256})\0ustar": ("a tar archive", UNPACK),
}
MEMBERS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary workbook (xlsb)",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
}
LINES = {
    r"## intent:": ("Rasa's old Markdown", "Convert it with `rasa data convert nlu`."),
    r"(?i)@relation\s": ("a Weka ARFF file", SAVE),
    r"version https://git-lfs": ("a Git LFS pointer", "Fetch its content with `git lfs pull`."),
}


def refuse(name: str, kind: str, remedy: str = SAVE) -> NoReturn:
    raise InputError(FileCode.format_unsupported(file=name, kind=kind, remedy=remedy))


def refuse_by_start(start: bytes, name: str, labelled: bool) -> None:
    for pattern, described in STARTS.items():
        if re.match(pattern, start):
            refuse(name, *described)
    # Lines to label may well be HTML themselves.
    if labelled and re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table)", start):
        refuse(name, "a web page (HTML)")


def refuse_by_members(members: Sequence[str], name: str) -> None:
    for member in MEMBERS.keys() & members:
        refuse(name, MEMBERS[member])


def refuse_by_lines(first: Sequence[str], name: str) -> None:
    start = next((line for line in first if not line.startswith(("%", "<!--"))), "")
    for pattern, described in LINES.items():
        if re.match(pattern, start):
            refuse(name, *described)
