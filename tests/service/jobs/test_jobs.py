"""Leases and fencing, driven step by step. `production/test_faults.py` uses real processes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import update

from handful.service.builds import jobs as building
from handful.service.jobs.leases import AbandonedError, Leases
from handful.service.jobs.tables import Job
from handful.service.models.tables import StoredCheckpoint
from handful.service.platform.database.tables import now
from handful.service.versions.jobs import Scored
from handful.service.wiring import SCHEDULING
from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_problem,
    create,
    definition,
    job_when,
    slow_definition,
)
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"
EDIT = {"examples": [{"text": "rain", "label": "rain"}]}


@pytest.fixture
def idle(deployment, redis):
    """A replica that leaves its jobs to workers, of which there are none."""
    return deployment.replica(redis_url=redis.url, max_attempts=2, max_queued_jobs=2)


@pytest.fixture
def leases(idle):
    return Leases(idle.service.database, idle.service.settings, SCHEDULING)


def expire(leases):
    with leases.database.write() as session:
        session.execute(update(Job).values(lease_expires_at=now() - timedelta(seconds=1)))


def built(client, claim):
    """Build now, and return a function that publishes and says whether it could."""
    service = client.service
    snapshot = building.Snapshot.take(service.database, service.models, claim.classifier_id)
    result = building.build_version(client.service.models, snapshot, 10**6, lambda _: None)

    def publish():
        leases = Leases(client.service.database, client.service.settings, SCHEDULING)
        with suppress(AbandonedError), leases.holding(claim, change=True) as held:
            building.publish(snapshot, result[1], leases.settings, Scored(None), *held)
            return True
        return False

    return publish


def test_a_job_is_claimed_once_until_its_lease_runs_out(idle, leases):
    job = create(idle, status=202, wait=0)["job"]
    with ThreadPoolExecutor(8) as pool:
        [first] = filter(None, pool.map(leases.claim, [job] * 8))
    assert leases.due() == []
    expire(leases)
    assert leases.renew(first)
    assert leases.claim(job) is None
    expire(leases)
    assert [x.id for x in leases.due()] == [job]
    assert leases.claim(job).attempt == 2


def test_a_stale_attempt_can_do_nothing(idle, leases, deployment):
    job = create(idle, status=202, wait=0)["job"]
    stale = leases.claim(job)
    expire(leases)
    current = leases.claim(job)
    leases.fail(stale, "too late")
    leases.hand_back(stale)
    assert not leases.renew(stale)
    assert not built(idle, stale)()
    assert deployment.rows()["Version"] == 0
    assert built(idle, current)()
    assert not built(idle, current)()
    assert deployment.rows()["Version"] == 1


def test_attempts_are_capped_but_a_shutdown_costs_none(idle, leases):
    job = create(idle, status=202, wait=0)["job"]
    for _ in range(3):
        leases.hand_back(leases.claim(job))
    for _ in range(2):
        assert leases.claim(job)
        expire(leases)
    assert leases.claim(job) is None
    shown = idle.get(URL).json()
    assert shown["status"] == "failed"
    assert "started 2 times" in shown["error"]
    assert create(idle, status=202, wait=0)["job"] != job  # The same request tries again.


def test_an_older_build_never_replaces_a_newer_one(idle, leases):
    publish_older = built(idle, leases.claim(create(idle, status=202, wait=0)["job"]))
    newer = leases.claim(idle.post(f"{URL}/examples?wait=0", json=EDIT).json()["job"])
    assert built(idle, newer)()
    assert publish_older()
    assert idle.get(URL).json()["version"] == 1
    assert "rain" in answers(idle)[0]["scores"]


def test_a_burst_of_edits_shares_one_job(idle):
    job = create(idle, status=202, wait=0)["job"]
    assert {idle.post(f"{URL}/examples?wait=0", json=EDIT).json()["job"] for _ in range(3)} == {job}


def test_a_full_queue_refuses_and_stores_nothing(idle, deployment):
    for name in "ab":
        create(idle, definition(name), status=202, wait=0)
    refused = idle.post(CLASSIFIERS, json=definition("c"))
    assert_problem(refused, 429, "2 of your jobs")
    assert refused.headers["Retry-After"] == "5"
    assert deployment.rows()["ClassifierRow"] == 2


def test_a_cancelled_build_cannot_publish_and_the_old_version_serves(idle, leases):
    first = leases.claim(create(idle, status=202, wait=0)["job"])
    built(idle, first)()
    assert_problem(idle.delete(f"/v1/jobs/{first.job_id}"), 409, "already succeeded")
    before = answers(idle)
    claim = leases.claim(idle.post(f"{URL}/examples?wait=0", json=EDIT).json()["job"])
    assert idle.delete(f"/v1/jobs/{claim.job_id}").json()["status"] == "cancelled"
    assert not built(idle, claim)()
    shown = idle.get(URL).json()
    assert (shown["status"], shown["version"]) == ("failed", 1)
    assert answers(idle) == before


def test_a_build_cannot_publish_into_a_new_classifier_of_the_same_name(idle, leases):
    publish = built(idle, leases.claim(create(idle, status=202, wait=0)["job"]))
    idle.delete(URL)
    create(idle, status=202, wait=0)
    assert not publish()
    assert idle.get(URL).json()["version"] is None


def test_deleting_during_adaptation_stops_it_and_leaves_nothing(client, deployment):
    job_when(client, create(client, slow_definition(), 202, wait=0)["job"], "running")
    assert client.delete(f"{CLASSIFIERS}/slow").status_code == 204
    outcome = {"kind": "build", "outcome": "abandoned"}
    registry = client.service.metrics.registry
    eventually(lambda: registry.get_sample_value("handful_job_seconds_count", outcome))
    assert not any(deployment.rows().values())


def test_a_build_that_cannot_work_fails_with_its_reason(idle, deployment, backbone):
    job = create(idle, status=202, wait=0)["job"]
    with deployment.database.write() as session:
        session.execute(update(StoredCheckpoint).values(weights=b"damaged"))
    deployment.worker(models={"default": {"name": str(backbone)}})
    assert "damaged" in job_when(idle, job, "failed")["error"]
    assert idle.get(URL).json()["status"] == "failed"
