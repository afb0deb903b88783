"""A report's figures agree with each other and with the settings, and its suspects are current."""

import pytest

from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition, job_when, multi_label_definition

URL = f"{CLASSIFIERS}/tickets"
WRONG = {"id": "a/b", "text": "crash crash crash", "label": "refund"}
DISMISSED = f"{URL}/report/dismissed/a%2Fb"


def with_a_suspect(client):
    body = definition(each=12, method="prototype")
    create(client, body | {"examples": [*body["examples"], WRONG]})


def report(client, **query):
    return client.get(f"{URL}/report", params=query).raise_for_status().json()


def doubt(client, **query):
    found = [x for x in report(client, **query)["suspects"] if x["id"] == WRONG["id"]]
    return (found[0]["label"], found[0]["predicted"]) if found else None


def test_a_dismissal_outlasts_builds_and_ends_with_a_relabelling(client):
    with_a_suspect(client)
    assert doubt(client) == ("refund", "crash")
    assert client.put(DISMISSED).status_code == 204
    assert (doubt(client), client.get(URL).json()["version"]) == (None, 1)
    job_when(client, client.post(f"{URL}/report").json()["id"], "succeeded")
    client.post(f"{URL}/examples", json={"examples": [{"text": "refund w1", "label": "refund"}]})
    assert (doubt(client, version=1), doubt(client, version=2)) == (None, None)
    assert client.delete(DISMISSED).status_code == 204
    assert doubt(client) == ("refund", "crash")
    client.put(DISMISSED)
    client.patch(f"{URL}/examples/a%2Fb", json={"label": "invoice"})
    assert doubt(client) == ("invoice", "crash")
    assert client.put(f"{URL}/report/dismissed/absent").status_code == 404


def test_an_old_versions_suspects_follow_renames_and_merges(embedded):
    with_a_suspect(client := embedded.replica())
    client.patch(f"{URL}/labels", json={"label": "crash", "name": "freeze"})
    assert doubt(client, version=1) == ("refund", "freeze")
    client.patch(f"{URL}/labels", json={"label": "freeze", "name": "refund"})
    assert doubt(client, version=1) is None


def test_the_lowest_threshold_agrees_with_the_accuracy_under_any_shares(embedded):
    found = [*tiny.examples(each=4, noise=16), *tiny.examples(["crash"], 30, seed=1, noise=16)]
    examples = [{"text": x.text, "label": x.label} for x in found]
    create(client := embedded.replica(), definition(examples=examples, method="prototype"))
    for shares in ("even", "examples"):
        client.patch(URL, json={"label_shares": shares})
        now = report(client)
        lowest = now["thresholds"][0]
        assert lowest["expected_precision"] == pytest.approx(now["plain_accuracy"], abs=1e-5)
        assert lowest["precision"] != pytest.approx(now["plain_accuracy"]["value"], abs=1e-3)


def test_a_multi_label_report_follows_the_threshold(embedded):
    create(client := embedded.replica(), multi_label_definition(method="prototype"))
    usual = report(client)
    point = usual["thresholds"][-3]
    client.patch(URL, json={"min_confidence": point["min_confidence"]})
    strict = report(client)
    assert (usual["threshold"], strict["threshold"]) == (0.4, point["min_confidence"])
    f1 = 2 / (1 / point["precision"] + 1 / point["recall"])
    assert strict["accuracy"]["value"] == pytest.approx(f1)
    assert f1 < usual["accuracy"]["value"]
