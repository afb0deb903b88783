"""From a file's bytes to its lines."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

import chardet

from handful.core.data.tables.codes import FileCode
from handful.core.errors import InputError, TooLargeError
from handful.core.messages import Message

BLOCK = 2**20
START = 2**15
"""The bytes by which a format is known."""
MAX_LINE = 2**22
MAX_BLANK_LINES = 2**20  # A whole sheet of Excel's.
GZIP = b"\x1f\x8b"
SAMPLED_BLOCK, SAMPLED_BLOCKS = 2**14, 16


def copy_unpacked(file: IO[bytes], plain: IO[bytes], name: str, max_bytes: int | None) -> None:
    packed = file.read(2) == GZIP
    file.seek(0)
    source = gzip.GzipFile(fileobj=file, mode="rb") if packed else file
    try:
        while block := source.read(BLOCK):
            plain.write(block)
            if max_bytes is not None and plain.tell() > max_bytes:
                raise TooLargeError(FileCode.file_too_large(file=name, limit=max_bytes))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(FileCode.gzip_damaged(file=name, reason=error)) from error
    plain.seek(0)


def find_encoding(file: IO[bytes], given: str | None, notes: list[Message]) -> str:
    if given:
        try:
            # Punycode and the like are codecs too, but no file is saved in them.
            if (codec := codecs.lookup(given).name) in ("idna", "punycode") or "escape" in codec:
                raise LookupError
            b"\0\0\0\0".decode(given)
        except (LookupError, ValueError) as error:
            raise InputError(FileCode.encoding_unknown(field="encoding", encoding=given)) from error
        return given
    # A long file's first accent may come late, so blocks of ASCII take no room in the sample.
    blocks = iter(partial(file.read, SAMPLED_BLOCK), b"")
    sample = next(blocks, b"")
    sample += b"".join(islice((x for x in blocks if not x.isascii()), SAMPLED_BLOCKS))
    guess = chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"] or "utf-8"
    note = FileCode.encoding_guessed(encoding=guess)
    if not guess.startswith("utf") and not sample.isascii() and note not in notes:
        notes.append(note)
    return guess


def lines(text: IO[str], name: str, longest: int = MAX_LINE) -> Iterator[str]:
    """From the start, without a byte-order mark or DOS's end-of-file character."""
    text.seek(0)
    blank = 0
    try:
        while line := text.readline(longest):
            if len(line) == longest:
                raise InputError(FileCode.line_too_long(file=name, limit=longest))
            if (blank := blank + (not line.strip(' \t\r\n,;|"'))) > MAX_BLANK_LINES:
                raise TooLargeError(FileCode.too_many_blank_lines(file=name, limit=MAX_BLANK_LINES))
            yield line.lstrip("\ufeff").removesuffix("\x1a")
    except UnicodeError as error:
        raise InputError(FileCode.encoding_mixed(file=name)) from error


def read_whole(text: IO[str], name: str, most: int) -> str:
    text.seek(0)
    try:
        return text.read(most).lstrip("\ufeff")
    except UnicodeError as error:
        raise InputError(FileCode.encoding_mixed(file=name)) from error
