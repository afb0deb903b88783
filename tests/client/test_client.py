import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from handful import client as handful
from handful.client import Client, transport, waiting
from handful.core.local import LocalClassifier
from tests import tiny
from tests.deployments import assert_alike, slow_definition, uneven_definition
from tests.servers import eventually, free_port

PAIRS = [(x.text, x.label) for x in tiny.examples()]


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


def test_the_life_of_a_classifier(client, tmp_path):
    assert client.create("life", PAIRS, method="prototype").version == 1
    many = client.predict("life", ["refund w1", "crash w2"] * 600, top_k=1)
    assert [x.label for x in many] == ["refund", "crash"] * 600
    assert (
        client.add_examples("life", [{"id": "../x", "text": "golf", "label": "golf"}]).version == 2
    )
    assert client.predict("life", "golf", explain=True)[0].similar[0].id == "../x"
    assert "tennis" in [x.name for x in client.relabel("life", "../x", "tennis").labels]
    assert len(client.remove_example("life", "../x").labels) == 3
    assert [x.text for x in client.examples("life")] == [text for text, _ in PAIRS]
    assert client.update("life", version=2, min_confidence=0.5).pinned
    assert client.report("life").version == 2
    assert client.evaluate("life", PAIRS).tested == 12
    assert client.suggest("life", ["rain", "snow"], 1)[0].text in ("rain", "snow")
    client.export_examples("life", tmp_path / "life.json")
    assert (
        client.create("life", tmp_path / "life.json", replace=True, steps=None).method
        == "prototype"
    )
    assert "life" in [x.name for x in client.classifiers()]
    client.delete("life")
    with pytest.raises(handful.NotFoundError):
        client.export("life", tmp_path / "life.zip")
    assert [x.name for x in tmp_path.iterdir()] == ["life.json"]


def test_a_build_is_awaited_beyond_one_requests_wait(client):
    client._calls._wait = {"wait": 0}
    assert client.create("awaited", slow_definition()["examples"], steps=50).status == "ready"


def test_in_process_gives_the_services_answers(client, checkpoint):
    client.create("twin", PAIRS)
    local = LocalClassifier(PAIRS, checkpoint=checkpoint, device="cpu")
    inputs = ["refund w1", "golf", ""]
    expected = [x.model_dump(exclude_unset=True) for x in client.predict("twin", inputs)]
    assert_alike([x.model_dump() for x in local.predict(inputs)], expected)
    assert local.quality.accuracy.value == pytest.approx(client.report("twin").accuracy.value)


def test_label_shares_here_and_in_process(client, checkpoint, tmp_path):
    examples, shares, file = uneven_definition()["examples"], {"crash": 0.8}, tmp_path / "t.json"
    file.write_text(json.dumps(examples))
    created = client.create("shared", file, method="prototype", label_shares=shares)
    assert created.label_shares == {"crash": 0.8, "invoice": 0.1, "refund": 0.1}
    local = LocalClassifier(
        file, method="prototype", label_shares=shares, checkpoint=checkpoint, device="cpu"
    )
    expected = [x.model_dump(exclude_unset=True) for x in client.predict("shared", "w1 w2")]
    assert_alike([x.model_dump() for x in local.predict("w1 w2")], expected, 1e-3)
    estimate = client.report("shared").plain_accuracy.value
    assert local.quality.plain_accuracy.value == pytest.approx(estimate, abs=1e-3)
    assert client.update("shared", label_shares=None).label_shares == "auto"
    wrong = [(examples[0]["text"], "crash")] * 1001
    assert [x.index for x in client.mistakes("shared", wrong)] == list(range(1001))


def test_a_build_is_watched_followed_into_a_newer_one_and_cancelled(stalled):
    seen = []
    with Client(stalled.url, stalled.key) as client, ThreadPoolExecutor(1) as pool:
        creating = pool.submit(client.create, "long", PAIRS, watch=seen.append)
        first = eventually(lambda: seen)[0].id
        client.cancel(first)
        assert "cancelled" in str(creating.exception())

        rebuilding = pool.submit(client.rebuild, "long", watch=seen.append)
        eventually(lambda: seen[-1].id != first)
        stalled.advance(seen[-1].id, 0.25, 60)
        eventually(lambda: seen[-1].seconds_left == 180)
        edit = {"examples": [{"text": "golf", "label": "golf"}]}
        stalled.client.post("/v1/classifiers/long/examples?wait=0", json=edit)
        stalled.advance(seen[-1].id, 0.26, 61)
        stalled.work()
        assert (rebuilding.result().version, len(client.report("long").labels)) == (1, 4)
        assert seen[-1].superseded_by == client.wait("long").job


def test_waiting_lasts_for_hours_and_sits_out_a_restart_but_not_an_outage(monkeypatch):
    async def sleep(seconds):
        clock.now += seconds

    async def look():
        if 3600 < clock.now < 3700:
            raise handful.UnreachableError
        return SimpleNamespace(error=None, status="succeeded" if clock.now > 7200 else "running")

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(waiting, "time", clock)
    with pytest.raises(handful.UnreachableError):
        asyncio.run(waiting.finished(look, None, patience=60, sleep=sleep))
    clock.now = 0
    assert (
        asyncio.run(waiting.finished(look, None, patience=120, sleep=sleep)).status == "succeeded"
    )


def test_errors_are_of_one_tree_and_carry_the_servers_words(client, server):
    client.create("taken", PAIRS)
    nowhere = Client(f"http://user:hunter2@127.0.0.1:{free_port()}", retries=0)
    for call, kind, words in [
        (lambda: client.create("taken", PAIRS[1:]), handful.ConflictError, "is taken"),
        (lambda: client.create("bad", PAIRS[:1]), handful.InvalidError, "two labels"),
        (lambda: client.show(".."), handful.InvalidError, "name"),
        (lambda: Client(server.url, "wrong").show("taken"), handful.AuthError, "unknown"),
        (lambda: nowhere.show("taken"), handful.UnreachableError, "handful serve"),
    ]:
        with pytest.raises(handful.ClientError, match=words) as raised:
            call()
        assert type(raised.value) is kind
        assert "hunter2" not in str(raised.value)


@pytest.fixture
def refusing(monkeypatch):
    """A server that answers with `statuses` in turn, and keeps the bodies."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            mock.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(mock.statuses.pop(0))
            self.send_header("Retry-After", "7")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.bodies, mock.pauses, mock.url = [], [], f"http://127.0.0.1:{mock.server_port}"
        monkeypatch.setattr(transport, "time", type("Clock", (), {"sleep": mock.pauses.append}))
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def test_a_repeated_addition_carries_the_same_ids_and_honours_retry_after(refusing):
    refusing.statuses = [503, 429, 502, 504]
    with pytest.raises(handful.UnavailableError):
        Client(refusing.url).add_examples("x", PAIRS)
    assert refusing.bodies == refusing.bodies[:1] * 4
    assert json.loads(refusing.bodies[0])["examples"][0]["id"]
    assert [7 <= pause < 9 for pause in refusing.pauses] == [True] * 3


def test_an_upload_is_sent_again_whole_but_only_if_nothing_was_done(refusing, tmp_path):
    refusing.statuses = [429, 503, 200]
    (tmp_path / "in.txt").write_text("the content")
    with pytest.raises(handful.UnavailableError):
        Client(refusing.url).label_file("x", tmp_path / "in.txt", tmp_path / "out.csv")
    assert [b"the content" in body for body in refusing.bodies] == [True, True]
