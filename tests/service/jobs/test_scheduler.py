"""Which job a worker starts next."""

import threading
from datetime import timedelta

from handful.service.jobs.scheduler import DueJob, Lane, Scheduler
from handful.service.models import Models
from handful.service.platform.database.tables import now
from tests.deployments import create, definition
from tests.servers import eventually


def due(*tenants, seconds_ago=60):
    at = now() - timedelta(seconds=seconds_ago)
    return [DueJob(f"{x}{n}", Lane(x, small=False), at) for n, x in enumerate(tenants)]


def test_tenants_beyond_those_that_run_at_once_go_round():
    scheduler, waiting, order = Scheduler(tenants_at_once=1, alone=False), due(*"aaabbc"), ""
    while job := scheduler.start_next(waiting):
        waiting.remove(job)
        assert scheduler.start_next(waiting) is None
        scheduler.end(job.lane)
        order += job.lane.tenant
    assert order == "abcaba"


def test_a_busy_worker_leaves_a_new_job_to_idle_ones_at_first():
    scheduler = Scheduler(tenants_at_once=2, alone=False)
    assert scheduler.start_next(due("a", seconds_ago=0))
    assert scheduler.start_next(due("b", seconds_ago=0)) is None
    assert scheduler.start_next(due("b"))


def test_a_batch_pauses_only_for_a_job_that_needs_its_place():
    scheduler = Scheduler(tenants_at_once=2, alone=False)
    batch = scheduler.start_next(due("a")).lane
    assert [scheduler.blocks(batch, due(x)) for x in "ab"] == [True, False]
    scheduler.start_next(due("b"))
    assert [scheduler.blocks(batch, due(x)) for x in "abc"] == [True, False, True]


def test_a_lone_server_leaves_no_job_to_other_workers(embedded, monkeypatch):
    monkeypatch.setattr("handful.service.jobs.scheduler.LEFT_TO_IDLE_WORKERS", timedelta(days=1))
    real, started, go = Models.build, [], threading.Event()

    def build(*arguments):
        started.append(True)
        go.wait(60)
        return real(*arguments)

    monkeypatch.setattr(Models, "build", build)
    client = embedded.replica()
    try:
        for tenant in "ab":
            create(client, definition(method="prototype"), 202, 0, headers=embedded.key(tenant))
        eventually(lambda: len(started) == 2)
    finally:
        go.set()
