"""Long work has low priority beside another tenant's small calls, and beside nothing else."""

from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from handful.core.priority import is_low_priority
from handful.service.platform.priority import MEMORY_SECONDS, QUIET_CALLS, QuietTenants


@pytest.fixture
def clock():
    return Mock(return_value=0)


def call(tenants, tenant, count=1, *, small=True):
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(tenants.calling(tenant, small=small))


def test_others_yield_to_a_quiet_tenant_until_it_falls_silent(clock):
    tenants = QuietTenants(clock)
    call(tenants, "a", QUIET_CALLS)
    assert tenants.beside("b")
    assert not tenants.beside("a")
    clock.return_value += MEMORY_SECONDS
    assert not tenants.beside("b")


@pytest.mark.parametrize(("count", "small"), [(QUIET_CALLS + 1, True), (1, False)])
def test_a_busy_tenant_is_not_quiet_between_its_bursts(clock, count, small):
    tenants = QuietTenants(clock)
    call(tenants, "a", count, small=small)
    call(tenants, "a")
    assert not tenants.beside("b")
    clock.return_value += 2 * MEMORY_SECONDS
    call(tenants, "a")
    assert tenants.beside("b")


@pytest.mark.parametrize(("worker", "low"), [("a", False), ("b", True)])
def test_only_other_tenants_work_has_low_priority(clock, worker, low):
    call(tenants := QuietTenants(clock), "a")
    with tenants.yielding(worker):
        assert is_low_priority() == low
    assert not is_low_priority()
