"""Label shares, over HTTP."""

import json

import pytest
from sqlalchemy import event

from handful.service.classifiers.store import find_serving
from tests import tiny
from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_problem,
    create,
    job_when,
    multi_label_definition,
    uneven_definition,
)

URL = f"{CLASSIFIERS}/tickets"
SHARES = {"crash": 0.7, "invoice": 0.1, "refund": 0.2}
DOUBTFUL = "w1 w2 w3 w4 w5 w6 w7 w8"


@pytest.fixture
def api(embedded):
    return embedded.replica()


def share(client, label_shares, **others):
    response = client.patch(URL, json={"label_shares": label_shares, **others})
    assert response.status_code == 200, response.text
    return response.json()


def scores(client, **options):
    return answers(client, inputs=DOUBTFUL, **options)[0]["scores"]


def weighed(even, weights):
    total = sum(p * weights[label] for label, p in even.items())
    return pytest.approx({label: p * weights[label] / total for label, p in even.items()}, rel=1e-3)


def report(client, **query):
    return client.get(f"{URL}/report", params=query).json()


def test_shares_change_answers_report_and_threshold_without_a_rebuild(client, deployment):
    assert create(client, uneven_definition())["label_shares"] == "auto"
    even, before = scores(client), report(client)
    assert (before["label_shares"], before["plain_accuracy"]) == ("even", before["accuracy"])
    assert "Set label_shares" in " ".join(before["advice"])
    first = client.patch(URL, json={"target_precision": 0.7}).json()["precision"]

    changed = share(client, {"crash": 7, "invoice": 1, "refund": 2})
    assert (changed["label_shares"], changed["version"]) == (SHARES, 1)
    assert scores(client) == weighed(even, SHARES)
    assert scores(deployment.replica()) == weighed(even, SHARES)
    after = report(client)
    assert after["label_shares"] == pytest.approx(SHARES)
    assert after["plain_accuracy"] != after["accuracy"]
    assert "Set label_shares" not in " ".join(after["advice"])
    assert changed["precision"] != first
    assert changed["min_confidence"] in [x["min_confidence"] for x in after["thresholds"]]
    with deployment.database.read() as session:
        [serving] = find_serving(session, [("default", "tickets")]).values()
    assert serving.rules[1].min_confidence == changed["min_confidence"]

    share(client, "examples", target_precision=None)
    assert scores(client) == weighed(even, {"crash": 6, "invoice": 24, "refund": 12})
    assert share(client, None)["label_shares"] == "auto"
    assert client.patch(URL, json={"target_precision": 0.7}).json()["precision"] == first
    assert (scores(client), report(client)) == (even, before)


def test_every_way_of_asking_follows_them(api):
    create(api, uneven_definition())
    pool = [x.text for x in tiny.examples(each=10, seed=5, noise=40)]

    def suggested():
        return api.post(f"{URL}/suggestions", json={"inputs": pool}).json()["suggestions"]

    before = [x["index"] for x in suggested()]
    share(api, {"crash": 1000, "invoice": 1})
    assert [x["index"] for x in suggested()] != before
    expected = scores(api)
    cohere = api.post("/v1/classify", json={"model": "tickets", "inputs": [DOUBTFUL]}).json()
    labels = cohere["classifications"][0]["labels"]
    assert {name: x["confidence"] for name, x in labels.items()} == expected
    [hub] = api.post("/hf/tickets", json={"inputs": DOUBTFUL}).json()
    assert {x["label"]: x["score"] for x in hub} == expected
    job = api.post(f"{URL}/batches", files={"file": ("t.txt", DOUBTFUL)}).json()["id"]
    job_when(api, job, "succeeded")
    row = api.get(f"/v1/jobs/{job}/result?format=jsonl").json()
    assert row["confidence"] == pytest.approx(max(expected.values()), abs=1e-4)


def test_evaluate_counts_predicts_answers_and_pages_its_mistakes(api):
    body = uneven_definition(label_shares={"crash": 1000, "invoice": 1})
    create(api, body)
    fresh = [{"text": x.text, "label": x.label} for x in tiny.examples(each=9, seed=5, noise=40)]
    test = {
        "examples": body["examples"][:10] + fresh + [{"text": "crash w1", "label": "refund"}] * 3
    }
    found = answers(api, inputs=[x["text"] for x in test["examples"]])
    hits = [
        (x["label"], x["label"] == y["label"]) for x, y in zip(test["examples"], found, strict=True)
    ]
    wrong = [row for row, (_, hit) in enumerate(hits) if not hit]
    recalls = [hits.count((x, True)) / sum(label == x for label, _ in hits) for x in SHARES]

    page = api.post(f"{URL}/evaluate?limit=2", json=test).json()
    assert page["plain_accuracy"]["value"] == pytest.approx(1 - len(wrong) / len(hits))
    assert page["accuracy"]["value"] == pytest.approx(sum(recalls) / 3)
    api.patch(f"{URL}/labels", json={"label": "crash", "name": "freeze"})
    listed = page["mistakes"]
    while cursor := page["next_cursor"]:
        page = api.post(f"{URL}/evaluate?limit=2&cursor={cursor}", json=test).json()
        listed += page["mistakes"]
    assert [x["index"] for x in listed] == wrong
    assert (page["version"], page["mistake_count"]) == (1, len(wrong))
    assert_problem(api.post(f"{URL}/evaluate?cursor=x", json=test), 422, "cursor")


def test_they_follow_the_labels_through_edits_and_reach_older_versions(api):
    def edit(verb, path, **request):
        return api.request(verb, f"{URL}/{path}", **request).json()["label_shares"]

    create(api, uneven_definition())
    even = scores(api)
    share(api, SHARES, version=1)
    renamed = edit("PATCH", "labels", json={"label": "crash", "name": "zap"})
    assert renamed == {"zap": 0.7, "invoice": 0.1, "refund": 0.2}
    added = edit("POST", "examples", json={"examples": [{"text": "golf", "label": "golf"}]})
    assert added == pytest.approx(
        {"zap": 7 / 11, "refund": 2 / 11, "invoice": 1 / 11, "golf": 1 / 11}
    )
    assert report(api, version=3)["label_shares"] == pytest.approx(added)
    edit("PATCH", "labels", json={"label": "refund", "name": "invoice"})
    assert edit("DELETE", "labels?label=golf") == {"zap": 0.7, "invoice": 0.3}
    assert scores(api) == weighed(even, SHARES)

    share(api, {"zap": 1, "invoice": 9})
    assert scores(api) == weighed(even, {"crash": 1, "invoice": 6, "refund": 3})
    assert report(api, version=3)["label_shares"]["golf"] == pytest.approx(1 / 11)


def test_removing_the_only_label_with_a_weight_leaves_the_others_even(api):
    create(api, uneven_definition(label_shares={"crash": 1, "invoice": 0, "refund": 0}))
    left = api.delete(f"{URL}/labels?label=crash").json()
    assert (left["status"], left["label_shares"]) == ("ready", {"invoice": 0.5, "refund": 0.5})


def test_they_are_part_of_a_definition_but_never_cause_a_build(api):
    body = uneven_definition(label_shares=SHARES)
    create(api, body)
    create(api, body, status=200)
    assert_problem(api.post(CLASSIFIERS, json=uneven_definition()), 409)
    assert api.get(f"{URL}/definition").json()["label_shares"] == SHARES
    tag = api.get(URL).headers["ETag"]
    assert api.put(URL, json=body).headers["ETag"] == tag
    replaced = api.put(URL, json=uneven_definition())
    assert (replaced.json()["label_shares"], replaced.json()["version"]) == ("auto", 1)
    assert replaced.headers["ETag"] != tag
    rebuilt = api.put(URL, json=body | {"seed": 1}).json()
    assert (rebuilt["label_shares"], rebuilt["version"]) == (SHARES, 2)

    file = {"file": ("t.json", json.dumps(body["examples"]))}
    for given, expected in (("examples", "examples"), (json.dumps(SHARES), SHARES)):
        found = api.put(f"{CLASSIFIERS}/form", data={"label_shares": given}, files=file)
        assert found.json()["label_shares"] == expected
    broken = api.put(f"{CLASSIFIERS}/form", data={"label_shares": "{crash"}, files=file)
    assert_problem(broken, 422, "label_shares: not valid JSON")


def test_shares_that_cannot_be_used_are_refused_and_change_nothing(api):
    before = create(api, uneven_definition())
    for given, words in [
        ("uneven", 'use "auto", "even"'),
        ([1, 2], 'use "auto", "even"'),
        ({"crsh": 1}, "no example has the label 'crsh'"),
        ({"crash": -1}, "'crash' is negative"),
        ({"crash": "1"}, "not a number"),
        ({"crash": 0}, "above 0"),
        ({}, "above 0"),
    ]:
        assert_problem(api.patch(URL, json={"label_shares": given, "min_in_scope": 0}), 422, words)
        assert_problem(
            api.post(CLASSIFIERS, json=uneven_definition("x", label_shares=given)), 422, words
        )
    assert api.get(CLASSIFIERS).json()["items"] == [before]


def test_a_cross_validated_report_follows_them_even_with_a_label_removed_since(api):
    create(api, uneven_definition(label_shares=SHARES))
    api.patch(URL, json={"target_precision": 0.7, "version": 1})
    api.delete(f"{URL}/labels?label=invoice")
    job_when(api, api.post(f"{URL}/report").json()["id"], "succeeded")
    found = report(api)
    crash, invoice, refund = (x["recall"] for x in found["labels"])
    assert (found["basis"], invoice) == ("cross_validation", None)
    assert found["plain_accuracy"]["value"] == pytest.approx((0.7 * crash + 0.2 * refund) / 0.9)
    assert api.get(URL).json()["min_confidence"] in [
        x["min_confidence"] for x in found["thresholds"]
    ]


def test_a_multi_label_classifier_leans_towards_labels_commoner_than_in_its_examples(api):
    create(api, multi_label_definition())
    even = scores(api)
    share(api, {"crash": 8, "invoice": 1})
    assert [scores(api)[x] > even[x] for x in SHARES] == [True, False, False]
    assert report(api)["plain_accuracy"] is None


def test_the_mirror_reads_all_versions_rules_in_one_light_query(api, embedded):
    create(api, uneven_definition(label_shares=SHARES))
    api.patch(URL, json={"target_precision": 0.7, "model": "default"})
    statements = []
    with embedded.database.read() as session:
        event.listen(
            session.connection(), "before_cursor_execute", lambda *x: statements.append(x[2])
        )
        [serving] = find_serving(session, [("default", "tickets")]).values()
    assert all(x.shares and x.min_confidence for x in serving.rules.values())
    assert (len(serving.rules), len(statements), "tested" in statements[0]) == (2, 1, False)
