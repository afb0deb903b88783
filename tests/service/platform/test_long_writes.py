"""A large write is many short transactions, and is seen whole or not at all."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain, repeat
from unittest.mock import Mock

import pytest
from sqlalchemy import event

from handful.service.definitions import removal
from handful.service.examples import labelled_texts
from handful.service.jobs import job_files
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.texts import text_changes
from tests.deployments import CLASSIFIERS, assert_problem, create, definition, job_when
from tests.homes import tables_with
from tests.logged import history, logging
from tests.promotions import URL, ok, rows, store
from tests.unlabelled import get, named, pile, post

BODY = definition(method="prototype")


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(bulk, "STEP_ROWS", 7)


@contextmanager
def between_steps(monkeypatch, action):
    """It runs after each short transaction, where another request could."""
    step, busy = Database.step, []

    @contextmanager
    def watched(database, **options):
        with step(database, **options) as session:
            yield session
        if not busy:
            busy.append(True)
            try:
                action()
            finally:
                busy.clear()

    with monkeypatch.context() as patch:
        patch.setattr(Database, "step", watched)
        yield


def csv(count, start=0, header="text,Region"):
    lines = [header, *(f"refund w{x % 290},{'NS'[x % 2]}" for x in range(start, count))]
    return {"file": ("export.csv", "\n".join(lines))}


def test_an_upload_and_an_erasure_are_seen_at_once_while_others_write(
    deployment, client, monkeypatch
):
    create(client, named(texts=pile(1)))
    other, seen = deployment.replica(), []

    def look():
        other.patch(URL, json={"min_in_scope": 0.4}).raise_for_status()
        listed = get(other, "/texts", wait=0, limit=1000)
        seen.append((get(other)["texts"], listed["total"], len(listed["items"])))

    with between_steps(monkeypatch, look):
        client.post(f"{URL}/texts?wait=0&keep_repeats=true", json={"texts": pile(10, seed=1)})
        assert seen == [(3, 3, 3)] * 5
        seen.clear()
        assert client.delete(f"{URL}/texts?search=S&wait=0").json()["erased"] >= 16
    left = get(client)["texts"]
    assert seen == sorted(seen, reverse=True)
    assert set(seen) == {(33, 33, 33), (left, left, left)}
    assert deployment.rows()["StoredText"] == left


def test_an_upload_over_the_limit_writes_nothing(deployment):
    create(client := deployment.replica(max_texts=40), named(texts=pile(10)))
    statements = []
    event.listen(
        client.service.database._engine, "before_cursor_execute", lambda *x: statements.append(x[2])
    )
    assert_problem(client.post(f"{URL}/texts", files=csv(11)), 422, "at most 40")
    assert_problem(client.put(URL, json=named(texts=pile(4, seed=1))), 422, "at most 40")
    assert not any(x.startswith("INSERT INTO texts") for x in statements)
    assert ok(client.post(f"{URL}/texts", files=csv(10)))["texts"] == 40
    assert any(x.startswith("INSERT INTO texts") for x in statements)


def test_a_cumulative_export_adds_only_its_new_rows(client):
    create(client, named())
    assert ok(client.post(f"{URL}/texts", files=csv(280)))["texts"] == 280
    grown = ok(client.post(f"{URL}/texts", files=csv(295, header="text,REGION")))
    assert (grown["texts"], grown["added"], grown["repeats"]) == (295, 15, 280)
    assert get(client, "/texts", search="w289")["total"] == 1
    # The file's last five rows are copies of its first five, and they count.
    assert [x["text"] for x in get(client, "/texts", limit=1000)["items"]].count("refund w0") == 2
    elsewhere = post(client, "/texts", texts=[{"text": "refund w7", "columns": {"Region": "E"}}])
    assert (elsewhere["added"], elsewhere["repeats"]) == (1, 0)


def test_two_uploads_at_once_take_turns(deployment, client):
    create(client, named())
    replicas = [client, deployment.replica()]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda x: ok(x.post(f"{URL}/texts", files=csv(50))), replicas))
    assert sorted(x["added"] for x in replies) == [0, 50]
    assert get(client, "/texts")["total"] == 50


WRITES = {
    "texts": lambda client: client.post(f"{URL}/texts", json={"texts": ["zebra"] * 30}),
    "erasure": lambda client: client.delete(f"{URL}/texts?all=true"),
    "examples": lambda client: client.post(
        f"{URL}/examples", json={"examples": [{"text": "zebra", "label": "crash"}] * 30}
    ),
    "test set": lambda client: client.put(
        f"{URL}/test-set", json={"examples": [{"text": "zebra", "label": "crash"}] * 30}
    ),
    "create": lambda client: client.post(CLASSIFIERS, json=named("new", texts=["zebra"] * 30)),
    "batch": lambda client: client.post(f"{URL}/batches", files={"file": ("a.txt", "zebra\n")}),
}


@pytest.mark.parametrize("dies", [False, True], ids=["fails", "dies"])
def test_a_write_that_stops_midway_leaves_nothing(deployment, client, dies, monkeypatch):
    create(client, BODY | {"texts": pile(10)})
    before = get(client, "/texts"), ok(client.get(CLASSIFIERS)), deployment.rows()

    for write in WRITES.values():
        stop = Mock(side_effect=chain([OSError("It stops here.")], repeat(None)))
        with monkeypatch.context() as dead:
            if dies:  # So it cannot clean up.
                dead.setattr(text_changes, "_release", lambda *_: None)
                dead.setattr(text_changes.TextChange, "clean_up", lambda _: iter(()))
                dead.setattr(labelled_texts, "_expire", lambda *_: False)
                for module, name in ((job_files, "purge"), (removal, "purge_classifier")):
                    dead.setattr(module, name, lambda *_: iter(()))
            with between_steps(monkeypatch, stop):
                assert write(client).status_code == 500
        assert (get(client, "/texts"), ok(client.get(CLASSIFIERS))) == before[:2]
        if dies:
            with monkeypatch.context() as later:
                for module in (text_changes, labelled_texts, job_files):
                    later.setattr(module, "now", lambda: now() + timedelta(hours=1))
                sum(removal.sweep(deployment.database, client.service.settings))
        assert deployment.rows() == before[2]
        assert tables_with(deployment.database, "zebra") == set()
    assert post(client, "/texts", texts=["zebra"])["texts"] == 31


def test_a_deleted_classifier_is_gone_at_once_and_leaves_no_row(deployment, client, monkeypatch):
    history(deployment.database, logging(client, BODY | {"texts": pile(10)}), 30)
    store(client, rows())
    post(
        client,
        "/texts/labels",
        texts=[{"id": get(client, "/texts")["items"][0]["id"], "skip": True}],
    )
    job = job_when(client, client.post(f"{URL}/texts/batches").json()["id"], "succeeded")
    other, seen = deployment.replica(), set()

    def look():
        paths = (URL, f"/v1/jobs/{job['id']}")
        seen.add((*(other.get(x).status_code for x in paths), *ok(other.get(CLASSIFIERS))["items"]))

    with between_steps(monkeypatch, look):
        client.delete(URL).raise_for_status()
    assert seen == {(404, 404)}
    assert not any(deployment.rows().values())
