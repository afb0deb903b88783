"""Reports, thresholds and evaluations, over HTTP."""

import pytest

from tests import tiny
from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_problem,
    create,
    definition,
    job_when,
    multi_label_definition,
)
from tests.flaws import flawed

URL = f"{CLASSIFIERS}/tickets"


def ids(groups):
    return [[example["id"] for example in group] for group in groups]


def test_a_report_finds_flaws_advises_and_forgets_what_is_removed(client):
    create(client, flawed())
    report = client.get(f"{URL}/report").json()
    assert report["basis"] == "held_out_heads"
    assert (
        0.5 < report["accuracy"]["low"] < report["accuracy"]["value"] < report["accuracy"]["high"]
    )
    assert {x["name"]: x["tested"] for x in report["labels"]} == {
        "crash": 12,
        "golf": 0,
        "invoice": 15,
        "refund": 13,
    }
    assert ["copy 1", "copy 2"] in ids(report["duplicates"])
    assert ids(report["conflicts"]) == [["one way", "other way"]]
    assert (report["suspects"][0]["id"], report["suspects"][0]["predicted"]) == ("wrong", "crash")
    assert any("could not be tested: 'golf'" in advice for advice in report["advice"])
    client.delete(f"{URL}/examples/wrong")
    assert "crash crash crash" not in client.get(f"{URL}/report?version=1").text
    assert_problem(client.get(f"{URL}/report?version=9"), 404, "no version 9")


def test_with_one_example_a_label_the_report_claims_nothing(embedded):
    client = embedded.replica()
    create(client, definition(each=1))
    report = client.get(f"{URL}/report").json()
    assert (report["accuracy"], report["thresholds"]) == (None, [])
    assert "nothing could be tested" in report["advice"][0]
    assert "None has been held out" in client.patch(URL, json={"target_precision": 0.9}).text
    job = client.post(f"{URL}/report").json()["id"]
    assert "none can be held out" in job_when(client, job, "failed")["error"]


@pytest.mark.parametrize("body", [flawed(), multi_label_definition()], ids=["single", "multi"])
def test_full_cross_validation_measures_a_version_with_the_labels_that_it_had(client, body):
    create(client, body)
    before = answers(client)
    client.patch(f"{URL}/labels", json={"label": "crash", "name": "freeze"})
    started = client.post(f"{URL}/report?version=1")
    assert started.status_code == 202
    job = job_when(client, started.json()["id"], "succeeded")
    assert (job["kind"], job["done"], job["total"]) == ("cross_validation", 5, 5)
    report = client.get(f"{URL}/report?version=1").json()
    assert (report["basis"], report["labels"][0]["name"]) == ("cross_validation", "crash")
    assert report["accuracy"]["value"] > 0.7
    assert client.get(f"{URL}/report").json()["basis"] == "held_out_heads"
    assert answers(client, version=1) == before


def test_thresholds_change_abstention_on_every_replica_without_a_rebuild(deployment):
    client = deployment.replica()
    create(client, definition(each=12))
    [usual] = answers(client, inputs="refund refund w1")
    assert usual["abstain"] is None
    for change, abstain in [
        ({"min_confidence": 1}, "low_confidence"),
        ({"min_in_scope": 1}, "out_of_scope"),
        ({"min_in_scope": None}, "low_confidence"),
        ({"min_confidence": None}, None),
    ]:
        assert client.patch(URL, json=change).json()["version"] == 1
        for replica in (client, deployment.replica()):
            assert answers(replica, inputs="refund refund w1") == [usual | {"abstain": abstain}]
    assert_problem(client.patch(URL, json={"min_confidence": 2}), 422, "min_confidence")


def test_a_target_precision_sets_each_versions_threshold_or_says_that_it_cannot(client):
    create(client, definition(each=12))
    assumed = client.patch(URL, json={"target_precision": 0.8}).json()
    assert not assumed["precision"]["supported"]
    modest = client.patch(URL, json={"label_shares": "examples"}).json()
    assert modest["precision"]["supported"]
    assert modest["min_confidence"] == modest["precision"]["min_confidence"] > 0
    assert (modest["precision"]["answered"], modest["warnings"]) == (1, [])
    bold = client.patch(URL, json={"target_precision": 0.98}).json()
    assert not bold["precision"]["supported"]
    assert "cannot support a precision of 98%" in bold["warnings"][0]
    more = [{"text": x.text, "label": x.label} for x in tiny.examples(each=100, seed=1, noise=2)]
    richer = client.post(f"{URL}/examples", json={"examples": more}).json()
    assert richer["precision"]["supported"]
    found = answers(client, inputs=["refund crash w1", "refund refund", "w3 w4", "invoice crash"])
    in_scope = [x for x in found if x["abstain"] != "out_of_scope"]
    assert all(bool(x["abstain"]) == (x["confidence"] < richer["min_confidence"]) for x in in_scope)
    assert client.patch(URL, json={"min_confidence": 0.3}).json()["target_precision"] is None
    both = {"min_confidence": 0.3, "target_precision": 0.9}
    assert_problem(client.patch(URL, json=both), 422, "only one")


def test_evaluate_scores_a_test_set(embedded):
    client, body = embedded.replica(), definition(each=12)
    create(client, body)
    client.patch(URL, json={"min_in_scope": 0})
    test = [
        body["examples"][0],
        {"text": "crash crash w1 w1", "label": "crash"},
        {"text": "refund refund w2 w2", "label": "crash"},
        {"text": "crash crash w3 w3", "label": "unheard of"},
        {"text": "golf", "out_of_scope": True},
    ]
    found = client.post(f"{URL}/evaluate", json={"examples": test}).json()
    assert (found["tested"], found["correct"], found["out_of_scope_caught"]) == (4, 0.5, 0)
    assert found["accuracy"]["value"] == pytest.approx((1 + 0.5 + 0) / 3)
    assert [x["index"] for x in found["mistakes"]] == [2, 3, 4]
    unknown, seen = found["warnings"]
    assert ("'unheard of'" in unknown, "also stored examples" in seen) == (True, True)
    assert client.post(f"{URL}/evaluate", json={"examples": test[-1:]}).json()["accuracy"] is None
    assert embedded.rows()["StoredExample"] == 36
