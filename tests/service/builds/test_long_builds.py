"""Builds that take minutes, played by one that reports a share and waits to be let go."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from handful.service.builds.superseding import should_supersede
from handful.service.jobs import attempt
from handful.service.models.registry import Models
from handful.service.platform.database.transactions import change_counter
from tests.deployments import CLASSIFIERS, answers, create, definition, job_when
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"
BODY = definition(method="prototype")


@pytest.fixture
def long(monkeypatch):
    """Each build says that `share` of it took `seconds`, until `go` is set."""
    state = SimpleNamespace(share=0.25, seconds=60, go=threading.Event(), started=0, now=1)
    real = Models.build

    def build(self, model, plan, examples, known, report, texts):
        state.started += 1
        report(0)
        state.now += state.seconds
        while not state.go.wait(0.02):
            report(state.share)
        return real(self, model, plan, examples, known, lambda _: None, texts)

    monkeypatch.setattr(Models, "build", build)
    monkeypatch.setattr(attempt, "time", SimpleNamespace(monotonic=lambda: state.now))
    return state


@pytest.fixture
def api(embedded, long):
    return embedded.replica(lease_seconds=1)


def under_way(client, job_id):
    def shown():
        job = client.get(f"/v1/jobs/{job_id}").json()
        return job["progress"] and job

    return eventually(shown)


def edit(client, word):
    body = {"examples": [{"text": word, "label": word}]}
    return client.post(f"{URL}/examples?wait=0", json=body).json()["job"]


def test_progress_is_shown_and_is_no_change_to_replicas(api, long, embedded):
    def changes():
        with embedded.database.read() as session:
            return change_counter(session)

    job_id, before = create(api, BODY, 202, wait=0)["job"], changes()
    job = under_way(api, job_id)
    assert (job["done"], job["total"], job["seconds_left"]) == (25, 100, 180)
    assert changes() == before
    long.go.set()
    job = job_when(api, job_id, "succeeded")
    assert (job["done"], job["progress"], job["seconds_left"]) == (100, 1, None)


def test_a_cross_validation_moves_within_a_fold(api, long):
    long.go.set()
    create(api, BODY)
    long.go.clear()
    job = under_way(api, api.post(f"{URL}/report").json()["id"])
    assert (job["done"], job["total"], job["progress"]) == (0, 4, 0.25 / 4)
    assert job["seconds_left"] == pytest.approx(15 * 60)


def test_a_stale_build_stops_and_its_callers_get_the_newer_version(api, long):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(create, api, BODY)
        first = eventually(lambda: api.get(URL).json().get("job"))
        under_way(api, first)
        edit(api, "rain")
        eventually(lambda: long.started == 2)
        last = edit(api, "snow")
        eventually(lambda: long.started == 3)
        job = api.get(f"/v1/jobs/{first}").json()
        assert (job["id"], job["superseded_by"], job["status"]) == (first, last, "running")
        long.go.set()
        assert waiting.result()["version"] == job_when(api, first, "succeeded")["version"] == 1
    assert {"rain", "snow"} < set(answers(api)[0]["scores"])


def test_a_stream_of_edits_cannot_put_off_a_version_for_ever(api, long):
    job = create(api, BODY, 202, wait=0)["job"]
    for number in range(1, 5):  # Three quarters are thrown away, and the fourth build goes on.
        eventually(lambda number=number: long.started == number)
        under_way(api, job)
        edit(api, f"w{number}")
    long.share = 0.26
    eventually(lambda: api.get(f"/v1/jobs/{job}").json()["done"] == 26)
    long.go.set()
    eventually(lambda: api.get(URL).json()["version"] == 2)
    assert (job_when(api, job, "succeeded")["version"], long.started) == (1, 5)


@pytest.mark.parametrize(
    ("share", "seconds", "superseded"),
    [(0.1, 10, True), (0.9, 600, False), (0.3, 1, False), (0.001, 0.1, False), (0, 9, False)],
)
def test_a_short_or_nearly_finished_build_just_finishes(share, seconds, superseded):
    assert should_supersede(share, seconds, 0) == superseded


def test_cancelling_the_newest_build_also_stops_one_that_was_finishing(api, long):
    long.share = 0.9
    first = create(api, BODY, 202, wait=0)["job"]
    under_way(api, first)
    assert api.delete(f"/v1/jobs/{edit(api, 'rain')}").json()["status"] == "cancelled"
    assert api.get(f"/v1/jobs/{first}").json()["status"] == "cancelled"
    registry, outcome = api.service.metrics.registry, {"kind": "build", "outcome": "abandoned"}
    eventually(lambda: registry.get_sample_value("handful_job_seconds_count", outcome))
    long.go.set()
    assert api.patch(URL, json={"model": "default"}).json()["version"] == 1
