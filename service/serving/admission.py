"""Which predictions may be in hand, and which of those may be at work."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext

from anyio import CapacityLimiter

from handful.service.platform.codes import ErrorCode
from handful.service.platform.limits import HasText
from handful.service.platform.priority import QuietTenants
from handful.service.platform.quotas import Quota, tenant_limiters

# Up to here, work is quicker done on the event loop than handed to a thread.
SMALL_INPUTS, SMALL_CHARACTERS = 4, 2_000
# From here a call takes seconds, and a shorter one should not wait for it.
BULK_INPUTS, BULK_CHARACTERS = 64, 32_000
CALLS_AT_WORK = 8


class PredictionAdmission:
    """A call at work holds a thread, its tokens and its features, so a tenant's further calls of
    that size wait with only their bodies."""

    def __init__(self, count: int, quiet_tenants: QuietTenants) -> None:
        self._quiet_tenants = quiet_tenants
        self._quota = Quota(count, ErrorCode.too_many_predictions())
        self._middling, self._bulk = tenant_limiters(CALLS_AT_WORK), tenant_limiters(CALLS_AT_WORK)
        self.lone_calls = 0
        """How many in a row have found no other in hand."""

    @property
    def taken(self) -> int:
        return self._quota.used

    @asynccontextmanager
    async def holding(self, tenant: str, inputs: Sequence[HasText]) -> AsyncIterator[None]:
        turn = self._turn(tenant, inputs)
        self.lone_calls = 0 if self._quota.used else self.lone_calls + 1
        with self._quota.holding(tenant), self._quiet_tenants.calling(tenant, small=turn is None):
            async with turn or nullcontext():
                yield

    def _turn(self, tenant: str, inputs: Sequence[HasText]) -> CapacityLimiter | None:
        if len(inputs) > BULK_INPUTS:
            return self._bulk[tenant]
        characters = sum(len(x.text) + len(x.text_pair or "") for x in inputs)
        if len(inputs) <= SMALL_INPUTS and characters <= SMALL_CHARACTERS:
            return None
        return (self._bulk if characters > BULK_CHARACTERS else self._middling)[tenant]
