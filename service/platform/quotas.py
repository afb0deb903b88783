"""Divide a replica's capacity among tenants. Only the event loop may use these."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread

from handful.core.messages import Message
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import OverloadedError
from handful.service.platform.priority import QuietTenants

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

# A tenant may hold this many times what is left free: three quarters of a quota when it is alone.
TIMES_FREE = 3

own_threads: ContextVar[CapacityLimiter | None] = ContextVar("own_threads", default=None)
"""Those of the tenant whose request this is."""


class Quota:
    """A capacity of which every tenant leaves a part free (Choudhury and Hahne's thresholds).

    A tenant's allowance shrinks as others take more, so those that want all they can get end with
    equal shares, and one that has just come finds room.
    """

    def __init__(self, capacity: int, refusal: Message, retry_after: int = 1) -> None:
        self._capacity, self._refusal = capacity, (refusal, retry_after)
        self._held = Counter[str]()
        self.used = 0

    @contextmanager
    def holding(self, tenant: str, amount: int = 1) -> Iterator[Callable[[int], None]]:
        """Yields a function that raises the amount. Both raise OverloadedError."""
        held = 0

        def grow_to(amount: int) -> None:
            nonlocal held
            # However large, it is let in when it is alone, and it still leaves room.
            amount = min(amount, max(1, self._capacity * TIMES_FREE // (TIMES_FREE + 1)))
            if (more := amount - held) <= 0:
                return
            free, has_others = self._capacity - self.used - more, self._held[tenant] > held
            if free < 0 or (has_others and self._held[tenant] + more > TIMES_FREE * free):
                raise OverloadedError(*self._refusal)
            self._add(tenant, more)
            held = amount

        grow_to(amount)
        try:
            yield grow_to
        finally:
            self._add(tenant, -held)

    def _add(self, tenant: str, amount: int) -> None:
        self._held[tenant] += amount
        self.used += amount


def tenant_limiters(at_once: int) -> defaultdict[str, CapacityLimiter]:
    """A limiter for each tenant, so that a tenant's work waits only behind its own."""
    return defaultdict(lambda: CapacityLimiter(at_once))


async def in_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """On one of the calling tenant's threads."""
    return await to_thread.run_sync(work, *arguments, limiter=own_threads.get())


async def each_in_thread(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (piece := await in_thread(lambda: next(pieces, None))) is not None:
        yield piece


class TenantQueue:
    """For work of about a second that holds many texts in memory. A tenant's calls run in turn."""

    def __init__(self, quiet_tenants: QuietTenants, in_hand: int = 32) -> None:
        self._quiet_tenants = quiet_tenants
        self._quota = Quota(in_hand, ErrorCode.too_many_suggestions())
        self._limiters = tenant_limiters(1)

    async def run(
        self, tenant: str, work: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        with self._quota.holding(tenant):
            async with self._limiters[tenant]:
                with self._quiet_tenants.yielding(tenant):
                    return await in_thread(work, *arguments)
