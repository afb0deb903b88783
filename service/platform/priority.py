"""Which tenants are quiet, so that other tenants' long work can take a low priority beside them."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from handful.core.priority import low_priority

# A quiet tenant has no more than this many calls at once, and all of them small.
QUIET_CALLS = 4
# For this long, a tenant is expected to go on as it did.
MEMORY_SECONDS = 1.0


class QuietTenants:
    """Safe between threads."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._in_hand = Counter[str]()
        self._quiet_at: dict[str, float] = {}
        self._busy_at: dict[str, float] = {}

    @contextmanager
    def calling(self, tenant: str, *, small: bool) -> Iterator[None]:
        weight = 1 if small else QUIET_CALLS + 1
        self._count(tenant, weight)
        try:
            yield
        finally:
            self._count(tenant, -weight)

    def beside(self, tenant: str) -> bool:
        """Whether another tenant has called lately, and only quietly."""
        since = self._clock() - MEMORY_SECONDS
        with self._lock:
            self._quiet_at = {name: at for name, at in self._quiet_at.items() if at > since}
            return bool(self._quiet_at.keys() - {tenant})

    def yielding(self, tenant: str) -> AbstractContextManager[None]:
        """The block does this tenant's work, at a low priority while a quiet tenant is active."""
        return low_priority(lambda: self.beside(tenant))

    def _count(self, tenant: str, change: int) -> None:
        with self._lock:
            now, before = self._clock(), self._in_hand[tenant]
            self._in_hand[tenant] += change
            if max(before, self._in_hand[tenant]) > QUIET_CALLS:
                self._busy_at[tenant] = now
                self._quiet_at.pop(tenant, None)
            elif now > self._busy_at.get(tenant, -float("inf")) + MEMORY_SECONDS:
                self._quiet_at[tenant] = now
