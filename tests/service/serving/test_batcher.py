import threading
from copy import copy
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from torch.testing import assert_close

from handful.core.learning.methods import METHODS
from handful.core.priority import is_low_priority
from handful.core.runtime.engines import Engines
from handful.service.platform.priority import QUIET_CALLS, QuietTenants
from handful.service.serving.batcher import Batcher
from handful.service.serving.fair_queue import BULK_TURN, Call, FairQueue
from tests import tiny


class Rig:
    """A real engine, held at its first batch so that the test decides what is waiting."""

    def __init__(self, backbone):
        model = tiny.shaken(tiny.new_model(backbone, precision=torch.float32))
        engines, leopard = Engines(1), METHODS["leopard"]
        adapted = leopard.encoder(model, leopard.fit(model, tiny.support(model)).adapters)
        self.base, self.adapted = engines.base(model), engines.compile(model, adapted)
        self.texts = tiny.texts(model, each=20)
        self.batcher, self.batches, self.made_way = Batcher(), [], []
        self.threads = set()
        self.entered, self.released = threading.Event(), threading.Event()
        engine = self.base.engine
        self._pool, engine.pool, engine.token_budget = engine.pool, self.pool, 48
        self.batcher.submit(self.base, self.texts[:1])
        assert self.entered.wait(60)

    def pool(self, shares):
        if not self.entered.is_set():
            self.entered.set()
            assert self.released.wait(60)
        self.batches.append(shares)
        self.made_way.append(is_low_priority())
        self.threads.add(threading.current_thread().name)
        return self._pool(shares)

    def finish(self, futures):
        self.released.set()
        results = [future.result(60).features for future in futures]
        self.batches, self.ran = [], self.batches[1:]
        return results


@pytest.fixture
def rig(backbone):
    rig = Rig(backbone)
    yield rig
    rig.released.set()
    rig.batcher.close()


def test_waiting_calls_of_several_classifiers_share_a_batch_and_get_their_own_answers(rig):
    calls = [(x, rig.texts[i : i + 1]) for i, x in enumerate([rig.base, rig.adapted] * 2)]
    results = rig.finish([rig.batcher.submit(*call) for call in calls])
    [batch] = rig.ran
    assert [len(chunks) for chunks in batch.values()] == [2, 2]
    for (encoder, texts), features in zip(calls, results, strict=True):
        assert_close(features, encoder(texts))


def test_calls_of_one_engine_share_a_batch_though_another_engines_came_between(rig):
    other = replace(rig.base, engine=copy(rig.base.engine))
    calls = [(x, rig.texts[i : i + 1]) for i, x in enumerate([rig.base, other] * 2)]
    results = rig.finish([rig.batcher.submit(*call) for call in calls])
    sizes = [{encoder: len(chunks) for encoder, chunks in batch.items()} for batch in rig.ran]
    assert sizes == [{rig.base: 2}, {other: 2}]
    for (encoder, texts), features in zip(calls, results, strict=True):
        assert_close(features, encoder(texts))


def test_bulk_work_is_sorted_by_length_within_the_budget_and_comes_back_in_order(rig):
    [features] = rig.finish([rig.batcher.submit(rig.base, rig.texts)])
    lengths = [[len(chunk) for chunk in batch[rig.base]] for batch in rig.ran]
    assert all(len(x) * max(x) <= 48 for x in lengths)
    assert [x for batch in lengths for x in batch] == sorted(map(len, rig.texts))
    assert_close(features, rig.base(rig.texts))


def test_small_calls_go_ahead_of_bulk_work_without_starving_it(rig):
    bulk = rig.batcher.submit(rig.base, rig.texts)
    rig.finish([bulk, *(rig.batcher.submit(rig.adapted, [text]) for text in rig.texts)])
    turns = [index for index, batch in enumerate(rig.ran) if rig.base in batch]
    assert 0 < turns[0] < BULK_TURN
    assert rig.adapted in rig.ran[turns[0] + 1]


def test_abandoned_calls_are_never_encoded(rig):
    for texts in (rig.texts, rig.texts[:1]):
        assert rig.batcher.submit(rig.adapted, texts).cancel()
    rig.finish([rig.batcher.submit(rig.base, rig.texts)])
    assert not any(rig.adapted in batch for batch in rig.ran)


def test_a_failed_batch_fails_its_callers_and_no_others(rig):
    rig.released.set()
    broken = type(rig.texts[0])([10**6], 1, False)
    with pytest.raises(Exception, match="out of data bounds"):
        rig.batcher.submit(rig.base, [broken]).result(60)
    assert rig.batcher.submit(rig.base, rig.texts[:1]).result(60).features.isfinite().all()


def test_a_quiet_tenant_is_answered_while_anothers_batch_runs(rig):
    waiting = rig.batcher.submit(rig.base, rig.texts[:1])
    found = rig.batcher.submit(rig.adapted, rig.texts[:1], tenant="quiet").result(60)
    assert_close(found.features, rig.adapted(rig.texts[:1]))
    assert not waiting.done()


@pytest.mark.parametrize("size", [1, 20])
def test_a_tenant_waits_for_one_turn_and_not_for_all_of_anothers_calls(size):
    turns, engine = FairQueue(), Mock(token_budget=40, half_lanes=0)
    for tenant, count in (("loud", 100), ("other", QUIET_CALLS + 1)):
        for _ in range(count):
            groups = [[0]] * size if size > 1 and tenant == "loud" else ()
            turns.add(Call(tenant, Mock(engine=engine), None, [], [], 10, groups))
    assert turns.quiet(but=()) == []
    served = [call.tenant for _ in range(4) for call in turns.take(turns.waiting())]
    assert served.count("other") == QUIET_CALLS + 1
    assert "loud" in served


@pytest.mark.parametrize(("caller", "makes_way"), [("", False), ("quiet", True)])
def test_a_busy_tenants_batches_make_way_while_another_calls_quietly(rig, caller, makes_way):
    rig.batcher.quiet_tenants = QuietTenants(clock=lambda: 0)
    rig.base.engine.short_budget = 1
    with rig.batcher.quiet_tenants.calling(caller, small=True):
        rig.finish([rig.batcher.submit(rig.base, [text]) for text in rig.texts])
    assert rig.made_way[1] == makes_way
    assert (len(rig.ran[0][rig.base]) == 1) == makes_way


def test_bulk_work_of_low_priority_runs_apart_and_gives_the_same_answers(rig):
    rig.batcher.quiet_tenants = QuietTenants(clock=lambda: 0)
    with rig.batcher.quiet_tenants.calling("quiet", small=True):
        [features] = rig.finish([rig.batcher.submit(rig.base, rig.texts)])
    assert rig.threads == {"batcher", "batcher-background_0"}
    assert_close(features, rig.base(rig.texts))
