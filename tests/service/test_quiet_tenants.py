"""Long work makes way for another tenant's small calls, and for nothing else."""

import io
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from handful.core import sharing
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.table import open_table
from handful.core.runtime.sessions import Sessions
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


def test_half_the_threads_are_opened_once_and_only_for_work_that_makes_way():
    open_on = Mock(side_effect=lambda threads: threads)
    sessions = Sessions(open_on, 4)
    assert (sessions.current(), open_on.call_count) == (4, 1)
    with sharing.making_way(lambda: True):
        sessions.current()
        sessions.narrow().result(60)
        assert sessions.current() == 2
    assert (sessions.current(), open_on.call_count) == (4, 2)


def test_work_goes_on_if_the_second_session_cannot_be_opened():
    sessions = Sessions(Mock(side_effect=["wide", MemoryError]), 2)
    assert sessions.narrow().exception(60)
    with sharing.making_way(lambda: True):
        assert sessions.current() == "wide"
