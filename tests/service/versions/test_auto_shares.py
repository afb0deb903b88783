"""The default label shares follow the best evidence that a classifier has."""

import pytest

from tests import unlabelled
from tests.deployments import answers, create, multi_label_definition
from tests.logged import give
from tests.promotions import ok, store, versions
from tests.traffic import URL, balanced, few_shot, patch, report, review, smoothed, traffic

ASSUMED = {"basis": "assumed", "counts": {}}


def evidence(client, **query):
    found = report(client, **query)
    return found["label_shares"], found["shares_evidence"]


def drawn(shares, **counts):
    return pytest.approx(shares), {"basis": "random_samples", "counts": counts}


def scores(client, **options):
    return answers(client, inputs="w1 w2 w3", **options)[0]["scores"]


def test_a_test_set_gives_every_version_its_shares_until_it_is_erased(client, deployment):
    assert few_shot(client)["label_shares"] == "auto"
    even, other = scores(client), deployment.replica()
    patch(client, model="default")
    assert evidence(client) == ("even", ASSUMED)
    rows = traffic(200, 7)
    store(client, [*rows, *({"text": f"w{n}", "out_of_scope": True} for n in range(30))])
    shares = smoothed(rows)
    assert evidence(client) == evidence(client, version=1) == drawn(shares, test_set=200)
    assert "estimated from 200 test rows" in report(client)["how"]
    total = sum(even[x] * shares[x] for x in even)
    assert ok(other.get(URL))["label_shares"] == "auto"
    assert scores(other) == pytest.approx({x: even[x] * shares[x] / total for x in even}, rel=1e-3)
    assert versions(client)[1]["test"] == versions(client)[2]["test"]

    patch(client, label_shares="checked")
    assert evidence(client) == ("even", ASSUMED)
    assert patch(client, label_shares=None)["label_shares"] == "auto"
    assert evidence(client) == drawn(shares, test_set=200)
    client.delete(f"{URL}/test-set").raise_for_status()
    assert (evidence(client), scores(client)) == (("even", ASSUMED), even)


def test_many_examples_give_their_counts_and_a_balanced_test_set_changes_nothing(client):
    examples = traffic(150, 1)
    few_shot(client, examples=examples)
    shares = {x: sum(y["label"] == x for y in examples) / 150 for x in smoothed()}
    expected = pytest.approx(shares), {"basis": "examples", "counts": {"examples": 150}}
    assert evidence(client) == expected
    store(client, balanced(40, seed=5))
    assert evidence(client) == expected
    store(client, rows := traffic(60, 2))
    assert evidence(client) == drawn(smoothed(rows), test_set=60)


@pytest.mark.parametrize("setting", ["auto", "checked"])
def test_random_reviews_count_once_through_learning_a_rename_and_undoing(client, setting):
    few_shot(client, label_shares=setting)
    picks = review(client, traffic(400, 3), learn=lambda right: not right)
    shares = smoothed(picks)
    assert ok(client.get(URL))["version"] == 2
    assert evidence(client) == drawn(shares, random_reviews=len(picks))

    ok(client.patch(f"{URL}/labels", json={"label": "refund", "name": "money"}))
    shares["money"] = shares.pop("refund")
    assert evidence(client) == drawn(shares, random_reviews=len(picks))
    assert evidence(client, version=1) == drawn(smoothed(picks), random_reviews=len(picks))
    give(client, *({"prediction": x["id"], "undo": True} for x in picks)).raise_for_status()
    assert evidence(client) == ("even", ASSUMED)


def test_checked_texts_count_from_the_version_that_learned_them(client):
    create(client, unlabelled.named(texts=[{"text": x["text"]} for x in traffic(200, 4)]))
    offered = unlabelled.suggestions(client, 40)
    unlabelled.confirm(client, offered)
    checked = [{"label": unlabelled.truth(x["text"])} for x in offered if x["reason"] == "random"]
    assert evidence(client) == drawn(smoothed(checked), checked_texts=16)
    store(client, rows := traffic(50, 5))
    assert evidence(client) == drawn(smoothed(checked, rows), checked_texts=16, test_set=50)
    assert evidence(client, version=1) == drawn(smoothed(rows), test_set=50)


def test_a_label_that_is_newer_than_the_samples_is_not_taken_to_be_absent(client):
    few_shot(client)
    store(client, rows := traffic(200, 7))
    review(client, traffic(300, 3))
    golf = [{"text": f"golf golf w{n}", "label": "golf"} for n in range(8)]
    ok(client.post(f"{URL}/examples", json={"examples": golf}))
    patch(client, model="default")
    assert evidence(client)[0]["golf"] == pytest.approx(0.2, abs=0.01)
    store(client, rows[:-1])
    assert evidence(client)[0]["golf"] == pytest.approx(0.01, abs=0.002)


def test_a_multi_label_classifier_follows_a_sample_but_has_learned_its_examples_counts(client):
    body = multi_label_definition(method="prototype")
    body["examples"] += [{"text": f"refund w{n} w{n + 1}", "labels": ["refund"]} for n in range(39)]
    create(client, body)
    before = scores(client)
    assert evidence(client) == ("even", ASSUMED)
    rows = traffic(100, 1, {"crash": 8, "refund": 1, "invoice": 1})
    store(client, [{"text": x["text"], "labels": [x["label"]]} for x in rows])
    assert evidence(client) == drawn(smoothed(rows), test_set=100)
    assert [scores(client)[x] > before[x] for x in ("crash", "refund")] == [True, False]
