"""Keep SQLite able to delete on a full disk.

A deletion is written to the log before it frees anything, so it needs room too. A file of filler
holds that room. When the disk fills, the file is removed, and until it can be made again only
urgent writes are let in. Its presence is the whole state, so every process sees the same.
"""

import logging
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from handful.service.platform.database.write_ahead_log import empty_log
from handful.service.platform.errors import DiskFullError
from handful.service.platform.settings import MEGABYTE

logger = logging.getLogger(__name__)

RESERVE_BYTES = 16 * MEGABYTE
PAGES_AT_ONCE = 500
BUSY_SECONDS = 5
SHRINKABLE = "PRAGMA auto_vacuum = INCREMENTAL"
# A quota or a limit on a file's size is reported as a failed write.
NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")


class Disk:
    def __init__(self, file: Path) -> None:
        self._file, self._reserve = file, file.with_name(f"{file.name}.reserve")
        self._full, self._lock = False, threading.Lock()

    def has_room(self) -> bool:
        """Whether the reserve is held, with as much again free beside it."""
        with self._lock:
            room = _size(self._reserve) == RESERVE_BYTES and self._free() >= RESERVE_BYTES
            if not room:
                self._release()
                room = self._shrink() and self._hold()
            self._note(full=not room)
            return room

    def raise_if_full(self, error: BaseException | None) -> None:
        if getattr(error, "sqlite_errorname", None) in NO_ROOM:
            raise self._found_full() from error

    def check_growth(self, size: int) -> None:
        """Before a commit. A log that fits, but cannot be moved into the file, blocks deletions."""
        if size - _size(self._file) > self._free():
            raise self._found_full()

    @contextmanager
    def urgently(self) -> Iterator[bool]:
        """Around an urgent write. Yields whether it should leave the pages it frees unzeroed.

        Zeroing takes as much room in the log as was deleted. Where that may be lacking, the pages
        are cut from the file afterwards, which erases them as well.
        """
        tight = not self.has_room() or self._free() < _size(self._file)
        cutting = tight and self._is_shrinkable()
        yield cutting
        if cutting:
            with self._lock:
                if not self._shrink():
                    self._release()  # Then `has_room` tries again, before any other write.

    def _found_full(self) -> DiskFullError:
        self._release()
        self._note(full=True)
        return DiskFullError()

    def _free(self) -> int:
        try:
            return shutil.disk_usage(self._file.parent).free
        except OSError:
            return 0

    def _release(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def _hold(self) -> bool:
        if self._free() < 2 * RESERVE_BYTES + MEGABYTE:
            return False
        try:
            with self._reserve.open("wb") as file:  # Not zeros, which a disk might compress.
                file.writelines(os.urandom(MEGABYTE) for _ in range(RESERVE_BYTES // MEGABYTE))
        except OSError:
            self._release()
            return False
        return True

    def _is_shrinkable(self) -> bool:
        with suppress(sqlite3.Error), self._connect() as connection:
            return _can_shrink(connection)
        return False

    def _shrink(self) -> bool:
        """Give the log's room and the free pages back to the disk. Returns whether that worked."""
        if not _size(self._file):
            return True
        try:
            with self._connect() as connection:
                while True:
                    # Steps would only pile up in a log that cannot be emptied; 0 means all.
                    pages = PAGES_AT_ONCE if empty_log(str(self._file)) else 0
                    [free] = connection.execute("PRAGMA freelist_count").fetchone()
                    if not (free and _can_shrink(connection)):
                        return True
                    connection.executescript(f"PRAGMA incremental_vacuum({pages})")
        except sqlite3.Error as error:
            return error.sqlite_errorname not in (*NO_ROOM, "SQLITE_BUSY")

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._file, BUSY_SECONDS))

    def _note(self, *, full: bool) -> None:
        if full and not self._full:
            logger.warning("the database's disk is full", extra={"free_bytes": self._free()})
        elif self._full and not full:
            logger.info("the database's disk has room again")
        self._full = full


def _can_shrink(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA auto_vacuum").fetchone()[0])


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0
