"""Under load, two batches run side by side, each on half the cores."""

import threading
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

import pytest
import torch
from torch.testing import assert_close

from handful.core.priority import is_low_priority
from handful.core.runtime.engines import Engines
from handful.service.platform.priority import QuietTenants
from handful.service.serving.batcher import Batcher
from tests import tiny


@dataclass
class Held:
    chunks: list
    half: bool
    released: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


class Rig:
    """A real engine whose every batch waits until the test releases it."""

    def __init__(self, backbone, threads):
        model = tiny.shaken(tiny.new_model(backbone, precision=torch.float32))
        self.base, self.texts = Engines(threads).base(model), tiny.texts(model, each=60)
        self.expected, self.batcher = self.base(self.texts), Batcher()
        self.batcher.quiet_tenants = QuietTenants(clock=lambda: 0)
        self._entered, self._held, self._holding = SimpleQueue(), [], True
        self._pool, self.base.engine.pool = self.base.engine.pool, self.pool

    def pool(self, shares):
        self._held.append(held := Held(shares[self.base], is_low_priority()))
        self._entered.put(held)
        assert not self._holding or held.released.wait(60)
        if held.error:
            raise held.error
        return self._pool(shares)

    def next(self):
        return self._entered.get(timeout=60)

    def assert_none_starts(self):
        with pytest.raises(Empty):
            self._entered.get(timeout=0.2)

    def bulk(self):
        return self.batcher.submit(self.base, self.texts)

    def one(self, row=0, tenant=""):
        return self.batcher.submit(self.base, self.texts[row : row + 1], tenant=tenant)

    def release_all(self):
        self._holding = False
        for held in self._held:
            held.released.set()


@pytest.fixture
def rig(backbone, request):
    rig = Rig(backbone, getattr(request, "param", 2))
    yield rig
    rig.release_all()
    rig.batcher.close()


def test_a_bulk_calls_groups_may_end_in_any_order(rig):
    future = rig.bulk()
    first, second = rig.next(), rig.next()
    assert (first.half, second.half) == (True, True)
    rig.assert_none_starts()
    done = len(first.chunks) + len(second.chunks)
    while done < len(rig.texts):
        second.released.set()
        done += len((second := rig.next()).chunks)
    second.released.set()
    rig.assert_none_starts()
    assert not future.done()
    first.released.set()
    assert_close(future.result(60).features, rig.expected)


def test_a_call_that_is_alone_has_all_the_cores_and_those_behind_it_share_them(rig):
    futures = [rig.one()]
    alone = rig.next()
    assert not alone.half
    futures += [rig.one(row) for row in range(1, len(rig.texts))]
    rig.assert_none_starts()
    alone.released.set()
    assert (rig.next().half, rig.next().half) == (True, True)
    rig.release_all()
    assert_close(torch.cat([x.result(60).features for x in futures]), rig.expected)


@pytest.mark.parametrize("rig", [8], indirect=True)
def test_calls_too_few_for_a_halfs_lanes_wait_for_all_the_cores(rig):
    rig.batcher.submit(rig.base, rig.texts * 2)
    seen, halves = 0, []
    while seen < 2 * len(rig.texts):
        if halves[1:]:
            halves.pop(0).released.set()
        halves.append(rig.next())
        seen += len(halves[-1].chunks)
    halves.pop(0).released.set()
    few = [rig.one(row) for row in range(3)]
    rig.assert_none_starts()
    halves.pop().released.set()
    held = rig.next()
    assert (len(held.chunks), held.half) == (len(few), False)


@pytest.mark.parametrize("rig", [1, 3], indirect=True)
def test_an_odd_number_of_cores_is_not_halved(rig):
    rig.bulk()
    assert not rig.next().half
    rig.assert_none_starts()


def test_a_quiet_tenant_waits_for_neither_half_and_then_has_one_kept_free(rig):
    future = rig.bulk()
    first, second = rig.next(), rig.next()
    with rig.batcher.quiet_tenants.calling("quiet", small=True):
        quiet = rig.one(tenant="quiet")
        rig.next().released.set()
        assert_close(quiet.result(60).features, rig.expected[:1])
    first.released.set()
    rig.assert_none_starts()
    second.released.set()
    assert rig.next().half
    rig.assert_none_starts()
    rig.release_all()
    assert_close(future.result(60).features, rig.expected)


def test_a_group_that_fails_ends_its_call_and_the_rest_are_not_encoded(rig):
    future = rig.bulk()
    first, second = rig.next(), rig.next()
    first.error = RuntimeError("out of memory")
    first.released.set()
    assert future.exception(60) is first.error
    second.released.set()
    rig.assert_none_starts()
    rig.release_all()
    assert_close(rig.one().result(60).features, rig.expected[:1])
