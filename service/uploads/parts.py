"""The parts in which a file's rows leave the parser, wait on disk, and are stored with a job."""

import json
import zlib
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any

ROWS, CHARACTERS = 256, 2**18
"""A part ends at either."""
BLOCK = 2**18
"""Of a file's own bytes."""


def pack(items: list[Any]) -> bytes:
    return zlib.compress(json.dumps(items).encode(), 1)


def unpack(content: bytes) -> list[Any]:
    items: list[Any] = json.loads(zlib.decompress(content))
    return items


def in_parts(rows: Iterable[list[Any]]) -> Iterator[list[list[Any]]]:
    """The third item of each row is its cells."""
    part: list[list[Any]] = []
    characters = 0
    for row in rows:
        part.append(row)
        characters += len(row[0]) + len(str(row[2]))
        if len(part) >= ROWS or characters >= CHARACTERS:
            yield part
            part, characters = [], 0
    if part:
        yield part


class Spool:
    """Parts on disk. It can be read any number of times, but only once at a time. Call `close`."""

    def __init__(self) -> None:
        self._file, self._sizes = TemporaryFile(), list[int]()  # noqa: SIM115

    def add(self, part: bytes) -> None:
        self._sizes.append(self._file.write(part))

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return map(self._file.read, self._sizes)

    def close(self) -> None:
        self._file.close()
