"""A replica's copy of the keys and classifiers in use, so that a warm request needs no query.

Each entry remembers the change counter that it was read under. A thread polls the counter, and
an entry from before the newest known change is never used until it has been read again.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

from cachetools import LRUCache
from sqlalchemy.orm import Session

from handful.service.platform.database.transactions import Database, change_counter
from handful.service.platform.errors import UnavailableError

logger = logging.getLogger(__name__)

Name = TypeVar("Name", bound=Hashable)
Value = TypeVar("Value")

POLL_SECONDS = 0.25
MAX_ENTRIES = 10_000
READ_AT_ONCE = 500


class MirroredTable(Generic[Name, Value]):
    def __init__(
        self,
        mirror: "Mirror",
        read: Callable[[Session, Collection[Name]], Mapping[Name, Value]],
    ) -> None:
        self._mirror, self._read = mirror, read
        self._entries: LRUCache[Name, tuple[int, Value]] = LRUCache(MAX_ENTRIES)
        self._lock = threading.Lock()
        mirror.refreshers.append(self.refresh)

    def get(self, name: Name) -> Value | None:
        return self.warm(name) or self._load([name]).get(name)

    def warm(self, name: Name) -> Value | None:
        """The entry, if it can be had without a query."""
        with self._lock:
            entry = self._entries.get(name)
        return entry[1] if entry and self._mirror.trusts(entry[0]) else None

    def refresh(self) -> None:
        """Read stale entries again before they are needed, so that they outlast an outage."""
        changes = self._mirror.changes
        with self._lock:
            stale = [name for name, (seen, _) in list(self._entries.items()) if seen < changes]
        for start in range(0, len(stale), READ_AT_ONCE):
            self._load(stale[start : start + READ_AT_ONCE])

    def _load(self, names: Collection[Name]) -> Mapping[Name, Value]:
        with self._mirror.database.read() as session:
            changes = change_counter(session)
            found = self._read(session, names)
        with self._lock:
            for name in names:
                if name in found:
                    self._entries[name] = (changes, found[name])
                else:
                    self._entries.pop(name, None)
        return found


class Mirror:
    """`start` it, and `stop` it before closing the database."""

    def __init__(self, database: Database, outage_seconds: float) -> None:
        self.database, self._outage_seconds = database, outage_seconds
        self.refreshers: list[Callable[[], object]] = []
        """Called after each poll, to read stale entries again."""
        self._changes, self._polled_at = 0, -float("inf")
        self._lock = threading.Lock()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="mirror", daemon=True)

    def start(self) -> None:
        self.poll()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    def note(self, changes: int) -> None:
        with self._lock:
            self._changes = max(self._changes, changes)

    @property
    def changes(self) -> int:
        """The newest change counter that we know of."""
        return self._changes

    def trusts(self, seen: int) -> bool:
        age = time.monotonic() - self._polled_at
        return seen >= self._changes and age < self._outage_seconds + 2 * POLL_SECONDS

    def poll(self) -> None:
        with self.database.read() as session:
            self.note(change_counter(session))
        self._polled_at = time.monotonic()

    def _watch(self) -> None:
        failing = False
        while not self._stopping.is_set():
            try:
                self.poll()
                for refresh in self.refreshers:
                    refresh()
            except Exception as error:
                if not failing:
                    expected = isinstance(error, UnavailableError)
                    logger.warning("the database is unavailable", exc_info=not expected)
                failing = True
            else:
                if failing:
                    logger.info("the database is back")
                failing = False
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()
