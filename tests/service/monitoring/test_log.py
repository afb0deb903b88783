"""The prediction log, and feedback on it."""

import pytest
from sqlalchemy import func, select

from handful.service.monitoring import log
from handful.service.monitoring import routes as monitoring
from handful.service.monitoring import writer as log_writer
from handful.service.monitoring.entries import new_ids
from handful.service.monitoring.tables import LoggedPrediction, Tally
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import change_counter
from handful.service.platform.errors import UnavailableError
from tests import tiny
from tests.deployments import answers, assert_problem, create, multi_label_definition
from tests.logged import URL, give, history, logged, logging, stats
from tests.servers import eventually


def rows(deployment):
    with deployment.database.read() as session:
        return [
            session.scalar(select(func.count()).select_from(x)) for x in (LoggedPrediction, Tally)
        ]


def metric(client, outcome):
    registry = client.service.metrics.registry
    return registry.get_sample_value("handful_logged_predictions_total", {"outcome": outcome})


def test_the_log_is_off_until_asked_for_and_then_holds_what_was_answered(deployment, client):
    assert create(client)["log"] is None
    [unlogged] = answers(client, inputs=[{"text": "refund", "id": 7}])
    assert (unlogged["input_id"], "id" in unlogged) == ("7", False)
    setting = client.patch(URL, json={"log": {"share": 1}}).json()["log"]
    assert setting == {"share": 1, "texts": True, "keep_days": 30}
    with deployment.database.read() as session:
        changes = change_counter(session)

    inputs = [{"text": "refund w1", "id": "a"}, {"text": "crash\0", "text_pair": "w2"}, " "]
    found = answers(client, inputs=inputs)
    entries = {x["id"]: x for x in logged(client, 3)}
    for x, text in zip(found, ["refund w1", "crash\ufffd", " "], strict=True):
        shown = entries[x["id"]]
        assert (shown["text"], shown["version"], shown["input_id"]) == (text, 1, x.get("input_id"))
        assert all(shown[key] == x[key] for key in ("label", "confidence", "abstain"))
    give(client, {"prediction": found[0]["id"], "label": "crash"}).raise_for_status()
    client.post(f"{URL}/review").raise_for_status()
    for filters, row in (
        ({"input_id": "a"}, 0),
        ({"feedback": "wrong"}, 0),
        ({"search": "CRASH"}, 1),
        ({"abstain": "empty"}, 2),
    ):
        assert [x["id"] for x in logged(client, **filters)] == [found[row]["id"]]
    assert logged(client, until="2020-01-01") == logged(client, version=2) == []
    first = client.get(f"{URL}/predictions?limit=2").json()
    assert len(logged(client, cursor=first["next_cursor"])) == 1
    assert client.delete(f"{URL}/predictions?all=true").json() == {"erased": 3}
    with deployment.database.read() as session:
        assert change_counter(session) == changes  # So no replica's mirror was invalidated.
    assert client.patch(URL, json={"log": None}).json()["log"] is None
    assert "id" not in answers(client)[0]


def test_a_share_is_logged_without_texts(embedded):
    logging(client := embedded.replica(), share=0.5, texts=False)
    ids = [x["id"] for x in answers(client, inputs=["refund secret"] * 400) if "id" in x]
    assert 120 < len(ids) < 280
    assert {(x["id"], x["text"]) for x in logged(client, len(ids))} == {(x, None) for x in ids}
    refused = give(client, {"prediction": ids[0], "label": "refund", "learn": True})
    assert_problem(refused, 422, "without a text")


def test_feedback_reaches_another_replica_at_once_and_a_predict_key_cannot_teach(deployment):
    writer, predictor = deployment.key(), deployment.key(scope="predict")
    one, other = deployment.replica(), deployment.replica()
    logging(one, headers=writer)
    [found] = answers(one, inputs=["rain rain"], headers=predictor)
    said = {"prediction": found["id"], "label": found["label"]}
    assert give(other, said, headers=predictor).json() == {"recorded": 1, "learned": 0, "job": None}
    assert_problem(give(other, said | {"learn": True}, headers=predictor), 403, "scope label")
    assert_problem(other.get(f"{URL}/predictions", headers=predictor), 403)
    assert_problem(give(other, said | {"label": "rain"}, headers=writer), 422, "no label 'rain'")

    other.headers.update(writer)
    assert stats(other)["periods"][0]["accuracy"]["value"] == 1
    for _ in range(2):
        assert give(other, said | {"label": "rain", "learn": True}).json()["learned"] == 1
    [period] = stats(other)["periods"]
    assert (period["feedback"], period["accuracy"]["value"], period["random"]) == (1, 0, True)
    assert {"name": "rain", "examples": 1} in other.get(URL).json()["labels"]
    assert answers(other, inputs=["rain rain"])[0]["label"] == "rain"


def test_feedback_is_all_or_nothing_and_follows_a_rename(embedded):
    owner = logging(client := embedded.replica())
    [key] = history(embedded.database, owner, 1, labels=["refund"])
    missing = {"prediction": "0" * 28, "label": "crash"}
    assert_problem(give(client, missing | {"prediction": key}, missing), 404, "feedback[1]")
    assert logged(client, feedback="true") == []
    client.patch(f"{URL}/labels", json={"label": "refund", "name": "money"}).raise_for_status()
    give(client, {"prediction": key, "label": "money"}).raise_for_status()
    assert logged(client)[0]["feedback"]["right"]
    give(client, {"prediction": key, "out_of_scope": True}).raise_for_status()
    assert logged(client)[0]["feedback"] == {
        "labels": [],
        "out_of_scope": True,
        "right": False,
        "random": False,
        "learned": False,
        "author": None,
    }


def test_tags_are_logged_filtered_and_judged_as_sets(client):
    logging(client, multi_label_definition(method="prototype"))
    both, one = answers(client, inputs=["refund refund crash crash", "invoice invoice"])
    assert (sorted(both["labels"]), one["labels"]) == (["crash", "refund"], ["invoice"])
    assert [x["id"] for x in logged(client, 1, label="crash")] == [both["id"]]
    assert logged(client, label="Crash") == logged(client, label="ras") == []
    said = [(both, ["refund", "crash"]), (one, ["invoice", "crash"])]
    give(client, *({"prediction": x["id"], "labels": y} for x, y in said)).raise_for_status()
    assert [x["id"] for x in logged(client, feedback="wrong")] == [one["id"]]
    assert stats(client)["periods"][0]["labels"] == {"crash": 1, "refund": 1, "invoice": 1}


def test_no_tenant_reaches_anothers_log(deployment):
    ours, theirs = deployment.key("ours"), deployment.key("theirs")
    logging(client := deployment.replica(), headers=ours)
    key = history(deployment.database, client.get(URL, headers=ours).json()["id"], 3, days_ago=1)[0]
    client.headers.update(theirs)
    for verb, path in (("GET", "predictions"), ("GET", "stats"), ("POST", "review")):
        assert_problem(client.request(verb, f"{URL}/{path}"), 404)
    logging(client)
    assert logged(client, id=key) == stats(client)["periods"] == []
    assert client.post(f"{URL}/review").json()["items"] == []
    assert_problem(give(client, {"prediction": key, "label": "crash"}), 404)
    assert client.delete(f"{URL}/predictions?id={key}").json() == {"erased": 0}
    assert len(logged(client, headers=ours)) == 3


def test_erased_and_expired_texts_are_gone_with_their_figures(deployment, client, monkeypatch):
    monkeypatch.setattr(bulk, "STEP_ROWS", 7)
    owner = logging(client, keep_days=2)
    history(deployment.database, owner, 20, days_ago=3, text="expired-secret")
    history(deployment.database, owner, 5, days_ago=1, text="erased-secret")
    history(deployment.database, owner, 4, days_ago=1)
    assert len(logged(client)) == sum(x["predictions"] for x in stats(client)["periods"]) == 9
    assert_problem(client.delete(f"{URL}/predictions"), 422, "all=true")
    assert client.delete(f"{URL}/predictions?search=erased").json() == {"erased": 5}
    client.patch(URL, json={"log": None})
    deployment.worker()  # It tidies as it starts.
    eventually(lambda: rows(deployment) == [4, 1])
    assert stats(client)["periods"][0]["predictions"] == 4
    eventually(
        lambda: not any(b"-secret" in x.read_bytes() for x in deployment.folder.glob("*.db*"))
    )
    client.delete(URL).raise_for_status()
    assert rows(deployment) == [0, 0]


@pytest.fixture
def outage(monkeypatch):
    """Until it is cleared, the log's writes fail."""
    ongoing, write = [True], log.write

    def failing(*arguments):
        if ongoing:
            raise UnavailableError("The database is unavailable.")
        write(*arguments)

    monkeypatch.setattr(log, "write", failing)
    return ongoing


def test_in_an_outage_entries_wait_and_the_overflow_is_counted(embedded, outage, monkeypatch):
    monkeypatch.setattr(log_writer, "MOST_WAITING", 3.5 * log_writer.ENTRY_SIZE)
    logging(client := embedded.replica())
    found = answers(client, inputs=["refund"] * 5)
    assert ["id" in x for x in found] == [True] * 3 + [False] * 2
    monkeypatch.setattr(monitoring, "PATIENCE_SECONDS", 0)
    assert_problem(give(client, {"prediction": found[0]["id"], "label": "refund"}), 409, "yet to")
    assert (metric(client, "dropped"), metric(client, "written")) == (2, 0)
    outage.clear()
    assert len(logged(client, 3)) == 3
    eventually(lambda: "id" in answers(client)[0])


def test_entries_that_are_written_twice_count_once(deployment, client, monkeypatch):
    owner, ids = logging(client), new_ids(3, now())
    monkeypatch.setattr("tests.logged.new_ids", lambda count, _: ids[:count])
    for count in (2, 3):
        history(deployment.database, owner, count)
    assert stats(client)["periods"][0]["predictions"] == 3


def test_erasing_all_also_erases_what_was_still_on_its_way(embedded, outage):
    logging(client := embedded.replica())
    answers(client)
    client.delete(f"{URL}/predictions?all=true").raise_for_status()
    outage.clear()
    eventually(lambda: metric(client, "written") == 2)
    assert rows(embedded) == [0, 0]


def test_the_review_queue_measures_accuracy_without_bias(deployment, client):
    owner = logging(client)
    sure = history(deployment.database, owner, 180, labels=["refund"])
    history(deployment.database, owner, 18, labels=["crash"], doubt=0.6)
    history(deployment.database, owner, 2, labels=["crash"], abstain="low_confidence")
    first = client.post(f"{URL}/review", json={"count": 30}).json()["items"]
    reasons = [x["reason"] for x in first]
    assert reasons == sorted(reasons)
    assert reasons.count("random") == 9
    assert {x["id"] for x in logged(client, label="crash")} <= {x["id"] for x in first}
    held = {"count": 200, "exclude": [x["id"] for x in first]}

    def review(items):
        give(
            client, *({"prediction": x["id"], "label": "refund"} for x in items)
        ).raise_for_status()
        return stats(client)["versions"][0]

    figures = review(first)
    assert (figures["accuracy"]["value"], figures["random"]) == (pytest.approx(1 / 3), False)
    rest = client.post(f"{URL}/review", json=held).json()["items"]
    assert {x["id"] for x in rest} == set(sure) - set(held["exclude"])
    figures = review([x for x in rest if x["reason"] == "random"])
    assert 0.75 < figures["random_accuracy"]["value"] <= 1
    assert figures["random_feedback"] == sum(
        x["feedback"]["random"] for x in logged(client, feedback="true")
    )

    client.patch(URL, json={"label_shares": "checked"}).raise_for_status()
    assert client.get(f"{URL}/report").json()["label_shares"]["refund"] > 0.9


def test_logged_texts_feed_the_topics_and_the_stored_texts(embedded):
    logging(client := embedded.replica())
    assert_problem(client.post(f"{URL}/predictions/texts"), 422, "No logged prediction")
    texts = [x.text for x in tiny.examples(tiny.KEYWORDS[:4], 20, seed=5, noise=2)]
    ids = {x["id"] for x in answers(client, inputs=texts)}
    logged(client, 80)
    job = client.post(f"{URL}/topics").json()
    typical = job["groups"][0]["typical"][0]
    assert tiny.KEYWORDS[3] in typical["text"]
    assert (typical["id"], typical["prediction"] in ids) == (None, True)
    assert [client.post(f"{URL}/predictions/texts").json()["texts"] for _ in range(2)] == [80, 80]
    client.delete(f"{URL}/predictions?all=true")
    assert "groups" not in client.get(f"/v1/jobs/{job['id']}").json()
