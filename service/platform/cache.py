"""One cache, bounded in bytes, for all that serving keeps in memory."""

import threading
from collections.abc import Hashable
from typing import Any, Protocol

from cachetools import LRUCache

from handful.service.platform.database.tables import HIDDEN


class Sized(Protocol):
    @property
    def size(self) -> int: ...


def tenant_owner(tenant: str) -> str:
    """The owner of what a tenant has cached apart from its classifiers."""
    return HIDDEN + tenant


class Cache:
    """An entry's key starts with its owner, which is usually a classifier's id."""

    def __init__(self, budget: int) -> None:
        self._entries: LRUCache[tuple[str, Hashable], Sized] = LRUCache(budget, lambda x: x.size)
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        return self._entries.currsize

    def get(self, owner: str, name: Hashable) -> Any:
        with self._lock:
            return self._entries.get((owner, name))

    def put(self, owner: str, name: Hashable, entry: Sized | None) -> None:
        """The old entry goes even if there is no new one, or it is too large to keep."""
        with self._lock:
            self._entries.pop((owner, name), None)
            if entry is not None and entry.size <= self._entries.maxsize:
                self._entries[owner, name] = entry

    def owners(self) -> set[str]:
        with self._lock:
            return {owner for owner, _ in self._entries}

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    def forget(self, owner: str) -> None:
        with self._lock:
            for key in [key for key in self._entries if key[0] == owner]:
                del self._entries[key]
