"""A zip archive of one table, or of a folder for each label. Nothing is unpacked to a path."""

import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from handful.core.data.tables import sources
from handful.core.data.tables.cells import Rows
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.formats import mail
from handful.core.errors import InputError, TooLargeError
from handful.core.messages import Message

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# Real workbooks shrink about tenfold.
MAX_RATIO, ANY_RATIO_BELOW = 100, 2**23
MAX_FILES = 50_000
UTF8_NAME, ENCRYPTED = 0x800, 0x1
CLUTTER = re.compile(r"(?i)(^|/)(\.|~\$|__MACOSX/|(thumbs\.db|desktop\.ini)$)")
ABOUT = re.compile(r"(?i)(readme|licen[cs]e)(\.\w+)?")
TABLE = re.compile(r"(?i)\.(csv|tsv|xlsx?|xlsm|ods|json|jsonl|ndjson|ya?ml|parquet|mbox)(\.gz)?$")
TEXT = re.compile(r"(?i)(\.(txt|text|md|eml|html?|\d+))?")
SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
DAMAGE = (BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeError, OSError, ValueError)


def open_archive(file: IO[bytes], name: str, max_bytes: int | None) -> ZipFile:
    # Counted in the bytes, since opening an archive already makes an object for each entry.
    blocks = iter(partial(file.read, sources.BLOCK), b"")
    if sum(block.count(b"PK\x01\x02") for block in blocks) > MAX_FILES:
        raise TooLargeError(FileCode.too_many_files(file=name, limit=MAX_FILES))
    size = file.tell()
    with _damage_named(name):
        archive = ZipFile(file)
    members = archive.infolist()  # zipfile never gives more of one than it declares.
    unpacked = sum(member.file_size for member in members)
    if max_bytes is not None and unpacked > max_bytes:
        raise TooLargeError(FileCode.file_too_large(file=name, limit=max_bytes))
    if max_bytes is not None and unpacked > max(ANY_RATIO_BELOW, MAX_RATIO * size):
        raise TooLargeError(FileCode.archive_too_compressed(file=name, limit=MAX_RATIO))
    if any(member.flag_bits & ENCRYPTED for member in members):
        raise InputError(FileCode.archive_encrypted(file=name))
    # zipfile bounds the memory of no other method.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InputError(FileCode.archive_method_unsupported(file=name))
    return archive


def one_table(
    archive: ZipFile, name: str, wanted: str | None, notes: list[Message]
) -> ZipInfo | None:
    """None if the archive holds a file for each text."""
    files = _files(archive)
    if not files:
        raise InputError(FileCode.archive_empty(file=name))
    if wanted and (called := [x for x in files if is_called(x, wanted)]):
        return called[0]
    tables = [x for x in files if TABLE.search(x.filename)]
    if (
        len(files) > 1
        and 2 * sum(map(_is_text, files)) > len(files)
        and len(files) > 2 * len(tables) + bool(tables)
    ):
        return None
    if len(tables := tables or files) > 1:
        names = [x.filename for x in tables]
        raise InputError(FileCode.archive_ambiguous(file=name, files=names))
    if len(files) > 1:
        notes.append(FileCode.archive_file_chosen(count=len(files), chosen=tables[0].filename))
    return tables[0]


def is_called(member: ZipInfo, wanted: str) -> bool:
    return wanted in (member.filename, PurePosixPath(member.filename).name)


@contextmanager
def unpacked(archive: ZipFile, member: ZipInfo, name: str) -> Iterator[IO[bytes]]:
    with SpooledTemporaryFile(sources.BLOCK) as copy:
        with _damage_named(name), archive.open(member) as source:
            shutil.copyfileobj(source, copy)
        copy.seek(0)
        yield copy


def texts(
    archive: ZipFile, name: str, encoding: str | None, labelled: bool, notes: list[Message]
) -> Rows:
    files = _files(archive)
    if others := [x.filename for x in files if not _is_text(x)]:
        notes.append(FileCode.archive_files_skipped(files=others))
    files = list(filter(_is_text, files))
    paths = _paths(files, notes)
    folders = [path.split("/")[:-1] for path in paths]
    # Folders around all of the labels' folders name no label, and nor do train and test.
    depth = max(map(len, folders))
    outer = 0
    while outer < depth - 1 and len({x[outer] for x in folders if x[outer:]}) == 1:
        outer += 1
    if {x[outer].lower() for x in folders if x[outer:]} <= SPLITS and depth > outer + 1:
        notes.append(FileCode.archive_splits_joined())
        outer += 1
    if labelled and len({x[outer] for x in folders if x[outer:]}) < 2:
        raise InputError(FileCode.archive_unlabelled(file=name, files=paths))
    for number, (member, path, folder) in enumerate(
        zip(files, paths, folders, strict=True), start=1
    ):
        with _damage_named(name), archive.open(member) as source:
            content = io.BytesIO(source.read(sources.MAX_LINE))
        if path.lower().endswith(".eml") or mail.fits(content.getvalue()[: sources.START]):
            found = mail.read(content.getvalue(), notes)
            read = f"{found['subject']}\n{found['body']}"
        else:
            text = io.TextIOWrapper(content, sources.find_encoding(content, encoding, notes))
            read = sources.read_whole(text, f"{name}: {path[:80]}", sources.MAX_LINE)
        yield number, {"file": path, "text": read, "label": "".join(folder[outer : outer + 1])}


def _files(archive: ZipFile) -> list[ZipInfo]:
    paths = ((x, x.filename.replace("\\", "/").removeprefix("./")) for x in archive.infolist())
    return [
        x
        for x, path in paths
        if not (
            path.endswith("/") or CLUTTER.search(path) or ABOUT.fullmatch(path.rpartition("/")[2])
        )
    ]


def _is_text(member: ZipInfo) -> bool:
    return TEXT.fullmatch(PurePosixPath(member.filename).suffix) is not None


def _paths(files: list[ZipInfo], notes: list[Message]) -> list[str]:
    """Many programs do not mark their names' encoding, and zipfile then takes it for DOS's."""
    raw = [x.filename.encode("utf-8" if x.flag_bits & UTF8_NAME else "cp437") for x in files]
    encoding = sources.find_encoding(io.BytesIO(b"\n".join(raw)), None, notes)
    return [x.decode(encoding, "replace").replace("\\", "/").removeprefix("./") for x in raw]


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(FileCode.archive_damaged(file=name)) from error
