"""SQLite zeroes deleted pages, but their old contents linger in its log until that is emptied."""

import sqlite3
import threading
from contextlib import closing

WAIT_SECONDS, RETRY_SECONDS = 0.2, 1.0


class LogEraser:
    """Call `close`."""

    def __init__(self, file: str) -> None:
        self._file, self._lock = file, threading.Lock()
        self._retry: threading.Timer | None = None
        self._closed = False

    def erase(self) -> None:
        """Now, or as soon as the readers that still need the log have ended.

        Writers stand still while it waits for them, so it waits only briefly.
        """
        with self._lock:
            if self._retry:
                self._retry.cancel()
            if self._closed or empty_log(self._file):
                return
            self._retry = threading.Timer(RETRY_SECONDS, self.erase)
            self._retry.daemon = True
            self._retry.start()

    def close(self) -> None:
        with self._lock:
            self._closed = True


def empty_log(file: str) -> bool:
    try:
        with closing(sqlite3.connect(file, WAIT_SECONDS)) as connection:
            # This copies the bulk of the log without stopping the writers, as the next step does.
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError:
        return False
    return not busy
