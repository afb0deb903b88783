"""Read labelled examples from CSV, TSV and JSON Lines files, gzipped or not, as a stream."""

import codecs
import csv
import gzip
import io
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from charset_normalizer import from_bytes

from handful.core.errors import InputError, TooLargeError
from handful.core.examples import Example, Tagged

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
BLOCK = 2**20
MAX_LINE = 2**22
Row = Mapping[str, object]

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def is_table(path: Path) -> bool:
    return path.is_file() and path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def read_examples(path: Path) -> list[Example]:
    return [to_example(place, row) for place, row in read_rows(path)]


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    try:
        with path.open("rb") as file:
            yield from stream_rows(file, str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def stream_rows(
    file: IO[bytes], name: str, max_bytes: int | None = None
) -> Iterator[tuple[str, Row]]:
    """Each row that is not blank, with its place for messages. Column names are lower-cased.

    The content decides the format. `file` must be seekable, and is the caller's to close.
    """
    with TemporaryFile() as plain:
        _unpack(file, plain, name, max_bytes)
        with io.TextIOWrapper(plain, _encoding(plain, name), newline="") as text:
            lines = _lines(text, name)
            start = []
            for line in lines:
                start.append(line if line.strip() else "\n")
                if line.strip():
                    break
            first, whole = "".join(start[-1:]), chain(start, lines)
            if first.lstrip().startswith("{"):
                rows = _json_lines(whole, name)
            else:
                rows = _delimited(whole, name, delimiter=max(",\t;|", key=first.count))
            for number, row in rows:
                yield f"{name}, line {number}", {_column(key): x for key, x in row.items()}


def to_example(place: str, row: Row, text: str = "text", label: str = "label") -> Example:
    def cell(column: str) -> str:
        value = row.get(_column(column))
        if isinstance(value, list | dict):
            raise InputError(f"{place}: {column} must be one text or number, not a list or object.")
        return "" if value is None else spell(value).strip()

    for column in (text, label):
        if _column(column) not in row:
            found = ", ".join(repr(name[:40]) for name in list(row)[:10])
            raise InputError(f"{place}: there is no column {column[:40]!r}, only {found}.")
        if not cell(column):
            raise InputError(f"{place}: {column[:40]} is empty. Fill it in or remove the row.")
    return Example(cell(text), cell(label), cell("text_pair") or None)


def to_tagged(place: str, row: Row) -> Tagged:
    labels = row.get("labels")
    if not isinstance(labels, list):
        raise InputError(f"{place}: labels must be a list.")
    example = to_example(place, {**row, "label": "any"})
    return Tagged(example.text, tuple(map(spell, labels)), example.text_pair)


def spell(value: object) -> str:
    """A JSON value as a label: 1 and 1.0 are both "1", and "007" stays as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _column(name: str) -> str:
    return name.strip().lower()


def _unpack(file: IO[bytes], plain: IO[bytes], name: str, max_bytes: int | None) -> None:
    magic = file.read(4)
    file.seek(0)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is a workbook or a zip archive. Save it as CSV.")
    if not magic.startswith(b"\x1f\x8b"):
        shutil.copyfileobj(file, plain)
        return
    try:
        with gzip.open(file) as packed:
            while block := packed.read(BLOCK):
                plain.write(block)
                if max_bytes is not None and plain.tell() > max_bytes:
                    raise TooLargeError(f"{name} unpacks to more than {max_bytes:,} bytes.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from error


def _encoding(file: IO[bytes], name: str) -> str:
    try:
        file.seek(0)
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return "utf-16"
        file.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")()
        while True:
            block = file.read(BLOCK)
            try:
                decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                return _guess(error.object, name)
            if not block:
                return "utf-8-sig"
    finally:
        file.seek(0)


def _guess(sample: bytes, name: str) -> str:
    # A few accents among ASCII fit many code pages, and Windows' own is far the likeliest.
    beyond_ascii = len(sample) - len(sample.decode("ascii", "ignore"))
    if beyond_ascii < len(sample) / 10:
        return "cp1252"
    if (best := from_bytes(sample).best()) is None:
        raise InputError(f"{name} is not text in any known encoding. Save it as UTF-8.")
    return best.encoding


def _lines(text: IO[str], name: str) -> Iterator[str]:
    try:
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"{name} has a line of more than {MAX_LINE:,} characters.")
            yield line
    except UnicodeError as error:
        raise InputError(f"{name} is not text in one encoding. Save it as UTF-8.") from error


def _delimited(lines: Iterator[str], name: str, delimiter: str) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    header: list[str] = []
    try:
        for cells in reader:
            if not any(cell.strip() for cell in cells):
                continue
            if not header:
                header = cells
                named = [_column(cell) for cell in cells if cell.strip()]
                if len(set(named)) < len(named):
                    raise InputError(f"{name}: two columns have the same name. Rename one.")
            elif any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{name}, line {reader.line_num}: {len(cells)} cells under {len(header)} "
                    "column names. The first row must name the columns, and texts that hold "
                    f"{delimiter!r} must be in double quotes."
                )
            else:
                yield reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(
            f"{name}, line {reader.line_num}: {error}. Put a text that holds quotes in double "
            "quotes, and double those inside it."
        ) from error


def _json_lines(lines: Iterator[str], name: str) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            # pandas writes a missing value as NaN.
            row = json.loads(line, parse_constant=lambda _: None)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {number}: not valid JSON ({error}).") from error
        if not isinstance(row, dict):
            raise InputError(f"{name}, line {number}: each line must be one JSON object.")
        yield number, row
