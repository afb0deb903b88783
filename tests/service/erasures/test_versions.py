"""No version that has learned from the person outlasts the erasure, whatever else is going on."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from sqlalchemy import select, update

from handful.core.errors import InputError
from handful.service.builds import jobs as builds
from handful.service.classifiers import Version
from handful.service.erasures import jobs as erasures
from handful.service.files import jobs as batches
from handful.service.jobs import AbandonedError, Job, Leases
from handful.service.platform.codes import ErrorCode
from tests.deployments import answers, assert_problem, create, definition, job_when, predict
from tests.erasures import PERSON, THEIRS, codes, counts, erase, listed, plain, teach
from tests.homes import tables_with, tables_with_digest
from tests.logged import logged
from tests.promotions import URL, edit, gated, ok, swapped, versions
from tests.servers import eventually
from tests.teachers import Teacher
from tests.unlabelled import clear_pile


@pytest.fixture
def api(embedded):
    return embedded.replica()


def started(client):
    response = client.post("/v1/erasures?wait=0", json={"search": PERSON})
    assert response.status_code == 202
    return response.json()["id"]


def stall(monkeypatch, module, name):
    """The first call waits until the second event is set."""
    reached, released, original = threading.Event(), threading.Event(), getattr(module, name)

    def stalled(*arguments):
        if not reached.is_set():
            reached.set()
            assert released.wait(100)
        return original(*arguments)

    monkeypatch.setattr(module, name, stalled)
    return reached, released


def fail(*_):
    raise InputError(ErrorCode.nothing_to_hold_out())


def test_only_the_versions_that_learned_from_the_person_go(api):
    plain(api)
    plain(api, "untouched")
    teach(api)
    ok(api.patch(f"{URL}/versions/2", json={"kept": True}))
    ok(api.post(f"{URL}/texts", json={"texts": clear_pile(2)}))

    assert erase(api)["retired"] == {"tickets": [2, 3]}
    assert {x: y["serving"] for x, y in versions(api).items()} == {1: False, 4: True}
    assert_problem(predict(api, version=3), 404, "no version 3")
    assert ok(api.get("/v1/classifiers/untouched"))["version"] == 1


def test_a_version_learns_from_a_stored_text_only_once_it_is_stored(api):
    plain(api, texts=clear_pile(2))
    ok(api.post(f"{URL}/texts", json={"texts": [{"id": "a", "text": THEIRS}]}))
    again = {"id": "a", "text": THEIRS, "columns": {"Region": "N"}}  # It gets a new row.
    ok(api.post(f"{URL}/texts", json={"texts": [again]}))
    assert erase(api)["retired"] == {"tickets": [2, 3]}


@pytest.mark.parametrize(
    "setting", [{"promote": "unless_worse"}, {"promote": "manual"}, {"version": 2}]
)
def test_no_policy_or_pin_keeps_such_a_version_serving(api, setting):
    gated(api, "always")
    teach(api)
    ok(api.patch(URL, json=setting))
    assert ok(api.put(URL, json=swapped()))["waiting"]["version"] == 3

    erase(api)

    found = ok(api.get(URL))
    assert (found["version"], found["waiting"], found["pinned"]) == (4, None, "version" in setting)
    assert not versions(api).keys() & {2, 3}
    assert edit(api)["version"] == (5 if setting.get("promote") == "unless_worse" else 4)


def test_a_version_that_never_met_the_person_serves_on_while_the_rebuild_is_held(api):
    gated(api, "manual")
    ok(api.put(URL, json=swapped()))
    teach(api)
    job, found = erase(api), ok(api.get(URL))
    assert job["retired"] == {"tickets": [3]}
    assert (found["version"], found["waiting"]["version"]) == (1, 4)


def test_a_removed_example_is_traced_by_its_digest_or_else_reported(api, embedded):
    plain(api)
    for text in (THEIRS, f"crash {PERSON}"):
        teach(api, text, id="theirs")
    ok(api.delete(f"{URL}/examples/theirs"))
    other = plain(api, "other")
    ok(api.post(f"{other}/texts", json={"texts": [THEIRS]}))

    job = erase(api)
    assert job["retired"] == {"tickets": [2], "other": [2]}
    assert job["coded_warnings"][0]["params"] == {"names": ["tickets"]}
    job = erase(api, retire_unchecked=True)
    assert (job["retired"], codes(job)) == ({"tickets": [3]}, ["erasure_left_copies"])
    assert versions(api).keys() == {1, 4}
    assert tables_with_digest(embedded.database, f"crash {PERSON}") == set()


def test_spare_versions_that_cannot_be_checked_go_where_the_person_is_found(api):
    plain(api)
    teach(api, id="theirs")
    ok(api.delete(f"{URL}/examples/theirs"))
    teach(api, f"crash {PERSON}")
    assert erase(api)["retired"] == {"tickets": [2, 4]}


def test_weights_that_were_sent_are_replaced_by_a_build(api, embedded):
    source = plain(api, "source", texts=clear_pile(2))
    ok(api.post(f"{source}/texts", json={"texts": [THEIRS]}))
    assert api.put(f"{URL}/saved", files={"file": api.get(f"{source}/saved").content}).is_success
    assert erase(api)["retired"] == {"source": [2], "tickets": [1]}
    assert ok(api.get(URL))["version"] == 2
    assert tables_with_digest(embedded.database, THEIRS) == set()


def test_a_classifier_that_loses_all_its_examples_goes_on_by_its_labels_names(api):
    examples = [{"text": f"{x} {PERSON}", "label": x} for x in ("refund", "crash")]
    create(api, definition(examples=examples))
    erase(api)
    found = ok(api.get(URL))
    assert (found["status"], found["version"]) == ("ready", 2)
    assert found["labels"] == [{"name": x, "examples": 0} for x in ("crash", "refund")]
    assert answers(api)[0]["scores"].keys() == {"crash", "refund"}


@pytest.mark.parametrize("fallback", [1, None])
def test_if_the_rebuild_fails_an_older_version_serves_or_none(api, monkeypatch, fallback):
    plain(api, texts=[] if fallback else [THEIRS])
    ok(api.patch(URL, json={"promote": "manual"}))
    teach(api)
    ok(api.post(f"{URL}/promote"))
    with monkeypatch.context() as broken:
        broken.setattr(builds, "build_version", fail)
        assert codes(erase(api))[0] == "erasure_rebuild_failed"

    found = ok(api.get(URL))
    assert (found["status"], found["version"]) == ("failed", fallback)
    assert predict(api).status_code == (200 if fallback else 409)
    assert list(versions(api)) == [1] * bool(fallback)
    edit(api)
    assert max(versions(api)) == 3  # No number is used again.


def test_a_build_that_is_running_never_publishes(deployment, monkeypatch):
    plain(client := deployment.replica())
    reached, released = stall(monkeypatch, builds, "build_version")
    body = {"examples": [{"text": THEIRS, "label": "refund"}]}
    build = client.post(f"{URL}/examples?wait=0", json=body).json()["job"]
    assert reached.wait(100)
    assert counts(erase(client)) == {"examples": 1}
    released.set()

    assert job_when(client, build, "succeeded")["superseded_by"]
    assert list(versions(client)) == [2, 1]
    assert tables_with_digest(deployment.database, THEIRS) == set()


def test_a_rollback_during_the_erasure_does_not_outlast_it(api, monkeypatch):
    plain(api)
    teach(api)
    reached, released = stall(monkeypatch, erasures, "_retire")
    job = started(api)
    assert reached.wait(100)
    eventually(lambda: ok(api.get(URL))["version"] == 3)
    assert ok(api.patch(URL, json={"version": 2}))["version"] == 2
    assert_problem(api.delete(f"/v1/jobs/{job}"), 409, "cannot be cancelled")
    released.set()
    job_when(api, job, "succeeded")
    assert ok(api.get(URL))["version"] == 3


@pytest.mark.parametrize(("text", "status"), [("crash w1", "succeeded"), (THEIRS, "cancelled")])
def test_a_running_batch_ends_first_unless_it_holds_the_person(embedded, monkeypatch, text, status):
    plain(client := embedded.replica())
    teach(client)
    reached, released = stall(monkeypatch, batches, "_label")
    batch = client.post(f"{URL}/batches", files={"file": f"refund w1\n{text}"}).json()["id"]
    assert reached.wait(100)
    embedded.worker()
    job = started(client)

    def awaited():
        with embedded.database.read() as session:
            return session.get_one(Job, job).waits_for

    if status == "succeeded":
        eventually(lambda: awaited() == batch)
        assert {x: y["serving"] for x, y in versions(client).items()}[3]
    else:
        job_when(client, job, "succeeded")
    released.set()
    job_when(client, batch, status)
    job_when(client, job, "succeeded")
    assert versions(client).keys() == {1, 3}
    assert tables_with(embedded.database, PERSON) == set()


def test_a_teacher_at_work_does_not_bring_the_text_back(embedded):
    teacher = embedded.enter_context(Teacher())
    teacher.tricks["refund"] = released = threading.Event()
    client = embedded.replica(teachers={"big": teacher.spec()})
    plain(client, texts=[THEIRS], teacher={"name": "big"})
    job = client.post(f"{URL}/texts/teach?wait=0", json={"count": 1}).json()["id"]
    eventually(lambda: teacher.calls)
    embedded.worker()
    erase(client)
    released.set()
    job_when(client, job, "succeeded")
    assert tables_with(embedded.database, PERSON) == set()


@pytest.mark.parametrize("log", [None, {"share": 1}])
def test_a_prediction_that_waits_for_its_teacher_does_not_bring_the_text_back(embedded, log):
    teacher = embedded.enter_context(Teacher())
    teacher.tricks["refund"] = released = threading.Event()
    client = embedded.replica(teachers={"big": teacher.spec()})
    plain(client, teacher={"name": "big"})
    ok(client.patch(URL, json={"log": log}))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(answers, client, inputs=[f"refund {PERSON}", "refund w7 w8 w9"])
        eventually(lambda: teacher.calls)
        erase(client)
        released.set()
        assert [x["source"] for x in waiting.result()] == ["teacher"] * 2
    if log:
        logged(client, 1)
    assert "labelled_texts" in tables_with(embedded.database, "refund w7 w8 w9")
    assert tables_with(embedded.database, PERSON) == set()


def test_a_version_that_does_not_record_its_stored_texts_is_reported(api, embedded):
    plain(api, texts=[*clear_pile(10), {"id": "theirs", "text": THEIRS}])
    with embedded.database.write() as session:
        session.execute(update(Version).values(text_digests=None))
    ok(api.patch(URL, json={"version": 1}))
    ok(api.delete(f"{URL}/texts", params={"search": PERSON}))
    assert "erasure_left_unchecked" in codes(erase(api))


def test_it_goes_on_after_a_crash_at_any_step_and_never_stores_the_phrase(deployment, monkeypatch):
    """Each attempt gets one write further than the last."""
    plain(client := deployment.replica())
    ok(client.patch(URL, json={"log": {"share": 1}}))
    answers(client, inputs=[{"id": PERSON, "text": "crash w1 w9"}, "invoice w1"])
    logged(client, 2)
    ok(client.post(f"{URL}/predictions/texts"))
    [copy] = [x["id"] for x in listed(client, "texts") if x["text"] == "crash w1 w9"]
    ok(client.post(f"{URL}/texts/labels", json={"texts": [{"id": copy, "label": "crash"}]}))
    holding, writes, seen = Leases.holding, {}, set()

    def crashing(leases, claim, **options):
        is_work = threading.current_thread().name != "heartbeat"
        if claim.kind == "erasure" and is_work:
            seen.add(str(claim.details))
            if next(writes.setdefault(claim.attempt, count(1))) == claim.attempt:
                raise AbandonedError
        return holding(leases, claim, **options)

    monkeypatch.setattr(Leases, "holding", crashing)
    job = erase(client)

    assert job["attempts"] > 5
    assert counts(job).items() >= {"examples": 1, "texts": 1, "predictions": 1}.items()
    assert tables_with(deployment.database, "crash w1 w9") == set()
    assert tables_with_digest(deployment.database, "crash w1 w9") == set()
    assert [x["text"] for x in listed(client, "texts")] == ["invoice w1"]
    assert not any("llerov" in x.lower() for x in seen)
    with deployment.database.read() as session:
        assert "wanted" not in session.scalar(select(Job.details).filter_by(id=job["id"]))
