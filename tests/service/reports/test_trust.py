"""Reports, thresholds, explanations, suggestions and several labels, over HTTP."""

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
    predict,
)

URL = f"{CLASSIFIERS}/tickets"
FLAWS = [
    {"id": "wrong", "text": "crash crash crash", "label": "refund"},
    {"id": "copy 1", "text": "invoice invoice w7", "label": "invoice"},
    {"id": "copy 2", "text": "Invoice  invoice w7", "label": "invoice"},
    {"id": "one way", "text": "w1 w2", "label": "invoice"},
    {"id": "other way", "text": "w1 w2", "out_of_scope": True},
    {"id": "alone", "text": "golf golf", "label": "golf"},
]


def flawed():
    body = definition(each=12)
    return body | {"examples": body["examples"] + FLAWS}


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


def test_suggestions_leave_out_what_is_stored_blank_or_repeated(embedded):
    client, body = embedded.replica(), definition(each=12)
    create(client, body)
    inputs = [
        body["examples"][0]["text"],
        " ",
        "refund crash",
        "Refund  crash",
        "crash crash crash",
    ]
    found = client.post(f"{URL}/suggestions", json={"inputs": inputs}).json()["suggestions"]
    assert [(x["index"], x["text"]) for x in found] == [(2, inputs[2]), (4, inputs[4])]
    assert client.post(f"{URL}/suggestions", json={"inputs": []}).json()["suggestions"] == []


@pytest.mark.parametrize("method", ["leopard", "prototype"])
def test_an_explanation_shows_only_the_versions_examples_that_are_still_stored(client, method):
    def nearest(**options):
        [found] = answers(client, inputs="golf golf", explain=True, **options)
        return found["similar"]

    create(client, flawed() | {"method": method})
    first, *rest = nearest()
    added = {"text_pair": None, "source": "definition", "similarity": pytest.approx(1, abs=1e-3)}
    assert first == FLAWS[-1] | added
    assert len(rest) == 2
    client.post(f"{URL}/examples", json={"examples": [FLAWS[-1] | {"id": "later"}]})
    client.delete(f"{URL}/examples/alone")
    assert nearest()[0]["id"] == "later"
    assert nearest(version=1)[:2] == rest
    assert "similar" not in answers(client)[0]


def test_a_removed_text_is_nowhere_in_the_data_folder(embedded):
    def holders():
        return [x.name for x in embedded.folder.iterdir() if b"my secret" in x.read_bytes()]

    client, secret = embedded.replica(), {"id": "s", "text": "my secret", "label": "crash"}
    create(client)
    for remove in (
        lambda: client.delete(f"{URL}/examples/s"),
        lambda: client.post(f"{URL}/examples", json={"examples": [secret | {"text": "w1"}]}),
        lambda: client.delete(f"{URL}/labels", params={"label": "crash"}),
        lambda: client.put(f"{URL}?prune=true", json=definition(seed=1)),
        lambda: client.delete(URL),
    ):
        client.post(f"{URL}/examples", json={"examples": [secret]})
        assert holders()
        assert remove().is_success
        assert not holders()
        assert embedded.rows()["Embedding"] == embedded.rows()["StoredExample"]


def test_labels_are_renamed_described_merged_and_removed(client):
    def change(verb, **request):
        response = client.request(verb, f"{URL}/labels", **request)
        assert response.status_code == 200, response.text
        return {x.pop("name"): x for x in response.json()["labels"]}

    create(client, definition(labels=tiny.KEYWORDS[:4], each=2))
    renamed = change("PATCH", json={"label": "crash", "name": "a/b", "description": "it stops"})
    assert renamed["a/b"] == {"examples": 2, "description": "it stops"}
    assert answers(client)[1]["label"] == "a/b"
    assert answers(client, version=1)[1]["label"] == "crash"
    merged = change("PATCH", json={"label": "a/b", "name": "freeze"})
    assert (merged["freeze"], len(merged)) == ({"examples": 4, "description": "it stops"}, 3)
    assert change("PATCH", json={"label": "freeze", "description": None})["freeze"] == {
        "examples": 4
    }
    assert list(change("DELETE", params={"label": "freeze"})) == ["invoice", "refund"]
    assert len(client.get(f"{URL}/examples").json()["items"]) == 4
    assert_problem(client.delete(f"{URL}/labels?label=refund"), 422, "at least two labels")
    assert_problem(client.delete(f"{URL}/labels?label=typo"), 404, "no label 'typo'")


def test_examples_can_be_filtered(client):
    create(client, flawed())
    for query, expected in [
        ("label=golf", ["alone"]),
        ("search=GOLF g", ["alone"]),
        ("search=%25", []),
    ]:
        assert [x["id"] for x in client.get(f"{URL}/examples?{query}").json()["items"]] == expected


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_a_text_may_have_several_labels_or_none(embedded, method):
    client = embedded.replica()
    create(client, multi_label_definition(method=method))
    inputs = ["w9 crash refund crash refund w3", "invoice invoice w1 w2", "w5 w6"]
    found = answers(client, inputs=inputs)
    assert [sorted(x["labels"]) for x in found] == [["crash", "refund"], ["invoice"], []]
    assert sum(found[0]["scores"].values()) > 1.2
    assert answers(client, inputs=inputs, labels=["crash"])[0]["labels"] == ["crash"]
    client.patch(URL, json={"min_confidence": 0})
    assert len(answers(client, inputs=inputs)[2]["labels"]) == 3


def test_editing_a_multi_label_classifier_keeps_its_examples(client):
    create(client, multi_label_definition())
    example = {"id": "x", "text": "golf", "labels": ["golf", "crash", "refund"]}
    client.post(f"{URL}/examples", json={"examples": [example]})
    client.patch(f"{URL}/labels", json={"label": "crash", "name": "refund"})
    assert client.get(f"{URL}/examples?label=golf").json()["items"][0]["labels"] == [
        "golf",
        "refund",
    ]
    client.delete(f"{URL}/labels?label=golf")
    assert client.patch(f"{URL}/examples/x", json={"labels": []}).json()["status"] == "ready"
    stored = client.get(f"{URL}/examples").json()["items"]
    assert (len(stored), stored[-1]["labels"]) == (57, [])


def test_several_labels_need_multi_label(embedded):
    client, body = embedded.replica(), multi_label_definition()
    single = client.post(CLASSIFIERS, json=body | {"multi_label": False})
    assert_problem(single, 422, 'create the classifier with "multi_label": true')
    alike = [{"text": text, "labels": ["a", "b"]} for text in "xy"]
    assert_problem(client.post(CLASSIFIERS, json=body | {"examples": alike}), 422, "same labels")


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_chunking_reads_the_end_of_a_long_text_in_fitting_and_predicting(embedded, method):
    client, start = embedded.replica(max_predict_tokens=200), "w1 " * 20
    examples = [
        {"text": start + f"{x} " * n, "label": x[0]} for x in ("rain", "golf") for n in (8, 12)
    ]
    body = {"examples": examples, "max_tokens": 16, "method": method}
    assert create(client, body | {"name": "whole", "long_text": "chunk"})["warnings"] == []
    assert "4 of 4 examples were cut" in create(client, body | {"name": "cut"})["warnings"][0]
    inputs = [start + "rain " * 10, start + "golf " * 10]
    found = answers(client, "whole", inputs=inputs)
    assert [(x["label"], x["truncated"]) for x in found] == [("r", False), ("g", False)]
    first, second = answers(client, "cut", inputs=inputs)
    assert (first, first["truncated"]) == (second, True)
    assert_problem(predict(client, "whole", inputs="w1 " * 200), 422, "batches")
    upload = {"file": ("t.txt", "w1 " * 200)}
    assert client.post(f"{CLASSIFIERS}/whole/suggestions", files=upload).json()["suggestions"]


def test_chunked_examples_are_limited_in_tokens(embedded):
    failed = create(embedded.replica(max_example_tokens=50), definition(long_text="chunk"))
    assert (failed["status"], "more than 50 tokens" in failed["error"]) == ("failed", True)


def test_an_id_cannot_climb_to_the_classifier(embedded):
    client = embedded.replica()
    create(client)
    dots = {"examples": [{"id": "..", "text": "rain", "label": "crash"}]}
    assert_problem(client.post(f"{URL}/examples", json=dots), 422, "examples[0].id")
    assert_problem(client.delete(f"{URL}/"), 404)
    assert answers(client)
