"""What the log adds up to, and its alerts."""

from datetime import datetime

import pytest

from handful.service.monitoring import statistics, traffic
from tests.logged import URL, give, history, logged, logging, stats


def test_figures_by_period_and_version_are_those_of_the_rows(deployment, client):
    owner = logging(client)
    history(deployment.database, owner, 30, days_ago=9, labels=["refund"])
    history(deployment.database, owner, 10, days_ago=1, labels=["crash"], confidence=0.5)
    history(
        deployment.database, owner, 30, days_ago=1, labels=["refund"], version=2, abstain="empty"
    )
    for by in ("hour", "day", "week"):
        old, new = stats(client, by=by)["periods"]
        assert (old["predictions"], old["labels"], old["accuracy"]) == (30, {"refund": 30}, None)
        assert (new["labels"], new["abstained"]) == ({"refund": 30, "crash": 10}, {"empty": 30})
        assert new["confidence"] == pytest.approx(0.6875)
    assert datetime.fromisoformat(new["start"]).strftime("%a %H:%M %Z") == "Mon 00:00 UTC"
    assert [(x["version"], x["predictions"]) for x in stats(client)["versions"]] == [
        (1, 40),
        (2, 30),
    ]
    for chosen in ({"version": 2}, {"until": new["start"]}):
        assert [x["predictions"] for x in stats(client, **chosen)["periods"]] == [30]
    assert [x["predictions"] for x in stats(client, since=new["start"])["periods"]] == [40]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("label_mix", {"labels": ["crash"]}),
        ("out_of_scope", {"abstain": "out_of_scope"}),
        ("texts", {"shift": 0.5}),
    ],
)
def test_each_shift_raises_its_alert_with_examples_and_a_gauge(embedded, kind, change, monkeypatch):
    monkeypatch.setattr(statistics, "FRESH_SECONDS", 0)
    owner = logging(client := embedded.replica())
    for days_ago in (5, 3.5, 2):
        history(embedded.database, owner, 500, days_ago)
    gauge = f'handful_alert{{classifier_id="{owner}",kind="{kind}"}} '
    assert stats(client)["alerts"] == []
    assert f"{gauge}0.0" in client.get("/metrics").text
    history(embedded.database, owner, 425, 0.02)
    changed = history(embedded.database, owner, 75, 0.01, **change)
    [alert] = stats(client)["alerts"]
    assert alert["kind"] == kind
    assert sum(x["id"] in changed for x in alert["examples"]) >= 4
    assert kind == "texts" or (alert["before"], alert["after"]) == (0, 0.15)
    assert f"{gauge}1.0" in client.get("/metrics").text


def test_heavy_traffic_is_sampled_over_the_whole_period(deployment, client, monkeypatch):
    monkeypatch.setattr(traffic, "LEAST_RECENT", 100)
    monkeypatch.setattr(traffic, "MOST_RECENT", 300)
    owner = logging(client)
    history(deployment.database, owner, 500, 3)
    history(deployment.database, owner, 600, 0.5, labels=["crash"])
    history(deployment.database, owner, 600, 0.01)
    [alert] = stats(client)["alerts"]
    assert (alert["label"], alert["after"]) == ("crash", pytest.approx(0.5, abs=0.15))
    assert {x["label"] for x in alert["examples"]} == {"crash"}


def test_a_period_names_its_versions_in_the_order_in_which_they_answered(deployment, client):
    owner = logging(client)
    for days_ago, version in ((2, 1), (0, 2), (0, 3)):
        history(deployment.database, owner, 1, days_ago, version=version)
    assert [x["versions"] for x in stats(client, by="day")["periods"]] == [[1], [2, 3]]


def test_undone_feedback_leaves_the_figures_and_takes_its_example(deployment):
    writer, caller = deployment.key(), deployment.key(scope="predict")
    client = deployment.replica()
    client.headers.update(writer)
    [key] = history(deployment.database, logging(client), 1)
    give(client, {"prediction": key, "label": "golf", "learn": True})
    assert logged(client)[0]["feedback"]["learned"]
    undo = {"prediction": key, "undo": True, "learn": True}
    assert give(client, undo, headers=caller).status_code == 403
    assert give(client, undo).json()["learned"] == 0
    assert (logged(client)[0]["feedback"], stats(client)["versions"][0]["feedback"]) == (None, 0)
    assert [x["examples"] for x in client.get(f"{URL}/versions").json()["items"]] == [12, 13, 12]
