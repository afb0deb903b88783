"""Real processes, killed, paused and cut off."""

import json
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import func, select

from handful.service.platform.database import silence
from tests.deployments import (
    CLASSIFIERS,
    Deployment,
    answers,
    assert_alike,
    assert_problem,
    create,
    definition,
    job_when,
    predict,
    slow_definition,
)
from tests.servers import PATIENCE_SECONDS, Postgres, eventually, pgbouncer

SHORT_LEASE = {"lease_seconds": 2}


def start_slow_job(client):
    return job_when(client, create(client, slow_definition(), 202, wait=0)["job"], "running")["id"]


def assert_one_version_from_attempt(client, job, attempt):
    finished = job_when(client, job, "succeeded")
    assert (finished["attempts"], finished["version"]) == (attempt, 1)
    assert len(client.get(f"{CLASSIFIERS}/slow/versions").json()["items"]) == 1
    assert answers(client, "slow")


@contextmanager
def predicting(client):
    """Predict from two threads while the block runs, and count the statuses."""
    statuses, done = Counter(), threading.Event()

    def load():
        for _ in range(20_000):
            statuses[predict(client).status_code] += 1
            if done.wait(0.02):
                return

    with ThreadPoolExecutor(2) as pool:
        running = [pool.submit(load) for _ in range(2)]
        try:
            yield statuses
        finally:
            done.set()
        for thread in running:
            thread.result()


def test_a_killed_server_finishes_its_job_after_a_restart_and_answers_as_before(deployment):
    server = deployment.serve(**SHORT_LEASE)
    methods = ("leopard", "grad2task", "prototype")
    for method in methods:
        create(server.client, definition(method, method=method))
    before = [answers(server.client, method) for method in methods]
    job = start_slow_job(server.client)
    server.stop(signal.SIGKILL)

    restarted = deployment.serve().client
    assert [answers(restarted, method) for method in methods] == before
    assert_one_version_from_attempt(restarted, job, 2)


def test_a_killed_workers_job_finishes_on_another(scaled):
    client = scaled.replica()
    doomed = scaled.command("worker", **SHORT_LEASE).says("worker ready")
    job = start_slow_job(client)
    doomed.stop(signal.SIGKILL)
    scaled.worker()
    assert_one_version_from_attempt(client, job, 2)


def test_a_paused_worker_that_wakes_late_cannot_publish(scaled):
    client = scaled.replica()
    sleeper = scaled.command("worker", **SHORT_LEASE).says("worker ready")
    job = start_slow_job(client)
    sleeper.send(signal.SIGSTOP)
    scaled.worker()
    job_when(client, job, "succeeded")
    sleeper.send(signal.SIGCONT)
    sleeper.says('"outcome": "abandoned"')
    assert_one_version_from_attempt(client, job, 2)


def test_celery_delivers_jobs_without_forking_and_sigterm_hands_one_back(scaled, redis):
    client = scaled.replica()
    worker = scaled.command("worker", log_level="debug").says("worker ready")
    created = create(client)
    worker.says(f'"message": "job delivered", "job": "{created["job"]}"')
    assert worker.children() == []

    job = start_slow_job(client)
    assert worker.stop(signal.SIGTERM) == 0
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "queued"


def test_losing_redis_under_load_stops_no_prediction_and_loses_no_job(scaled, redis):
    key = scaled.key()  # So that every request also meets the rate limiter.
    client = scaled.replica()
    client.headers.update(key)
    worker = scaled.command("worker", log_level="debug").says("worker ready")
    create(client)
    expected, jobs = answers(client), []

    def accept(name):
        jobs.append(create(client, definition(name), 202, wait=0)["job"])
        return jobs[-1]

    with predicting(client) as statuses:
        worker.send(signal.SIGSTOP)
        for name in ("flushed-1", "flushed-2", "flushed-3"):
            accept(name)
        eventually(lambda: redis.client.llen("handful:jobs"))
        redis.client.flushall()
        worker.send(signal.SIGCONT)
        job_when(client, jobs[-1], "succeeded")

        redis.process.send_signal(signal.SIGSTOP)  # Hanging, which is worse than gone.
        job_when(client, accept("hung"), "succeeded")
        redis.stop()
        job_when(client, accept("stopped"), "succeeded")
        assert_alike(answers(client, "hung"), expected)
    # With no load, since a text that shares its batch can differ in the last bits.
    assert answers(client, "stopped") == expected  # Loaded cold, without the cache.
    with predicting(client) as later:
        assert client.get("/readyz").status_code == 200

        redis.start()
        job_when(client, accept("restarted"), "succeeded")
        worker.says(f'"message": "job delivered", "job": "{jobs[-1]}"')
    assert set(statuses) == set(later) == {200}
    assert [job_when(client, job, "succeeded")["version"] for job in jobs] == [1] * 6


@pytest.fixture
def own_postgres():
    server = Postgres()
    yield server
    server.remove()


def test_a_database_restart_means_503s_for_what_needs_it_and_then_recovery(
    own_postgres, redis, tmp_path, checkpoint
):
    urls = {"database_url": own_postgres.new_database(), "redis_url": redis.url}
    with Deployment(tmp_path, checkpoint, **urls) as deployment:
        key = deployment.key(scope="admin")
        client, impatient = deployment.replica(), deployment.replica(outage_seconds=0)
        client.headers.update(key)
        deployment.worker()
        create(client, definition("cold"))
        create(client)
        assert answers(client) == answers(impatient, headers=key)
        job = start_slow_job(client)
        eventually(lambda: answers(client))

        with predicting(client) as statuses:
            own_postgres.stop()
            for refused in (
                client.get(CLASSIFIERS),
                client.post(CLASSIFIERS, json=definition("new")),
                client.get("/readyz"),
                predict(client, "cold"),
                predict(client, headers={"Authorization": "Bearer unknown"}),
            ):
                assert_problem(refused, 503, "database is unavailable")
                assert refused.headers["Retry-After"] == "2"
            assert client.get("/healthz").status_code == 200
            assert "handful_database_up 0.0" in client.get("/metrics").text
            eventually(lambda: predict(impatient, headers=key).status_code == 503)
            own_postgres.start()

            assert client.get("/readyz").status_code == 200
            assert job_when(client, job, "succeeded")["version"] == 1
            assert create(client, definition("new"))["status"] == "ready"
        assert set(statuses) == {200}
        assert answers(impatient, headers=key)


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])
def test_a_paused_database_means_503s_meanwhile_and_then_recovery(
    postgres, pooled, tmp_path, checkpoint
):
    with ExitStack() as stack:
        url = postgres.new_database()
        url = stack.enter_context(pgbouncer(postgres, url)) if pooled else url
        deployment = stack.enter_context(Deployment(tmp_path, checkpoint, database_url=url))
        create(client := deployment.replica())
        expected, added = answers(client), {"examples": [{"text": "rain", "label": "crash"}]}
        calls = [
            lambda: client.get(CLASSIFIERS),
            lambda: client.get("/readyz"),
            lambda: client.post(f"{CLASSIFIERS}/tickets/examples", json=added),
        ] * 50  # More than there are connections, or threads.
        with ThreadPoolExecutor(len(calls)) as pool, postgres.paused():
            for refused in [pool.submit(call) for call in calls]:
                assert_problem(refused.result(PATIENCE_SECONDS), 503, "database is unavailable")
            assert answers(client) == expected
        eventually(lambda: client.get("/readyz").status_code == 200)
        assert client.post(f"{CLASSIFIERS}/tickets/examples", json=added).json()["version"] == 2


def test_a_long_statement_is_not_taken_for_a_pause(postgres, tmp_path, checkpoint, monkeypatch):
    monkeypatch.setattr(silence, "WAIT_SECONDS", 0.1)
    with (
        Deployment(tmp_path, checkpoint, database_url=postgres.new_database()) as deployment,
        deployment.database.read() as session,
    ):
        assert session.execute(select(1, func.pg_sleep(1))).scalar() == 1


def test_sigterm_drains_and_the_log_holds_no_key_or_text(embedded):
    key = embedded.key()
    server = embedded.serve(drain_seconds=3, log_level="debug")
    client, secret = server.client, "confidential"
    client.headers.update(key)
    examples = [{"id": f"{secret}{x}", "text": f"{secret} {x}", "label": secret + x} for x in "ab"]
    create(client, {"name": "tickets", "examples": examples})
    client.post(CLASSIFIERS, json={"name": secret, secret: secret})
    client.post(
        CLASSIFIERS, content=secret, headers={"Content-Type": "multipart/form-data; boundary=x"}
    )
    client.delete(f"{CLASSIFIERS}/tickets/examples/{secret}a?{secret}=1")
    client.get(CLASSIFIERS, headers={"Authorization": f"Bearer {secret}"})

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(create, client, slow_definition(), 202, wait=600)
        eventually(lambda: server.log.count("job started") == 2)
        server.send(signal.SIGTERM)
        job = waiting.result()["job"]
    assert_problem(client.get("/readyz"), 503, "shutting down")
    assert predict(client, inputs=secret, headers={"X-Request-ID": "last"}).status_code == 200
    assert server.process.wait() == 0

    events = [json.loads(line) for line in server.log.splitlines()]
    [last] = [event for event in events if event.get("request_id") == "last"]
    assert (last["route"], last["tenant"]) == ("/v1/classifiers/{name}/predict", "acme")
    assert secret not in server.log
    assert key["Authorization"].rpartition("_")[2] not in server.log

    restarted = embedded.replica()
    restarted.headers.update(key)
    assert job_when(restarted, job, "succeeded")["version"] == 1
