"""Long work makes way for another tenant's small calls, and for nothing else."""

import io
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from handful.core import sharing
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.table import open_table
from handful.service.serving.quiet import MEMORY_SECONDS, QUIET_CALLS, QuietTenants


@pytest.fixture
def clock():
    return Mock(return_value=0)


@pytest.fixture
def rests(monkeypatch):
    time = Mock(monotonic=lambda: 0)
    monkeypatch.setattr(sharing, "time", time)
    monkeypatch.setattr(sharing, "WORK_SECONDS", 0)
    return time.sleep


def call(tenants, tenant, count=1, *, small=True):
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(tenants.calling(tenant, small=small))


def test_others_make_way_for_a_quiet_tenant_until_it_falls_silent(clock):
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


@pytest.mark.parametrize(("reader", "makes_way"), [("a", False), ("b", True)])
def test_a_file_is_read_to_its_end_with_rests_for_another_tenant(clock, rests, reader, makes_way):
    tenants, file = QuietTenants(clock), io.BytesIO(b"text,label\n" + b"some words,x\n" * 50)
    call(tenants, "a")
    with tenants.ahead_of(reader), open_table(file, "file") as table:
        assert len(read_examples(table).items) == 50
    assert rests.called == makes_way
