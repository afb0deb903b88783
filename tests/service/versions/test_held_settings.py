"""Settings that come with a definition are those of the version that it makes."""

import pytest

from handful.core.saved.folder import as_archive, read_folder
from handful.local import HandfulClassifier
from tests.deployments import answers
from tests.promotions import ok
from tests.traffic import SHARES, URL, balanced, few_shot, patch, report

OTHER = {"refund": 0.1, "invoice": 0.1, "crash": 0.8}
TEXTS = ["w1 w2 w3", "refund crash w4", "golf snow"]


def settings(reply):
    keys = "version", "label_shares", "min_confidence", "min_in_scope", "target_precision"
    return tuple(reply[key] for key in keys)


def answered(client, **options):
    return answers(client, inputs=TEXTS, **options)


@pytest.fixture
def sent(checkpoint, tmp_path):
    rows = balanced(6, seed=9)
    local = HandfulClassifier(
        "prototype", model=checkpoint, label_shares=OTHER, min_confidence=0.99, min_in_scope=0.1
    )
    local.fit([x["text"] for x in rows], [x["label"] for x in rows]).save(tmp_path / "saved")
    return {
        "files": {"file": as_archive(read_folder(tmp_path / "saved"))},
        "data": {"replace": True},
    }


def test_a_sent_classifier_that_is_held_changes_nothing_until_it_serves(client, deployment, sent):
    few_shot(client, label_shares=SHARES)
    first = patch(client, promote="manual", target_precision=0.7)
    before = answered(client)
    held = ok(client.put(f"{URL}/saved", **sent))
    assert (held["waiting"]["version"], held["precision"]) == (2, first["precision"])
    assert settings(held) == settings(first)
    assert answered(client) == answered(deployment.replica()) == before

    assert settings(ok(client.post(f"{URL}/promote"))) == (2, OTHER, 0.99, 0.1, None)
    patch(client, model="default")
    assert settings(ok(client.post(f"{URL}/promote"))) == (3, OTHER, 0.99, 0.1, None)
    assert settings(ok(client.post(f"{URL}/promote", json={"version": 1}))) == settings(first)
    assert answered(client) == before

    changed = patch(client, min_confidence=0.2, label_shares=OTHER)
    assert settings(changed) == (1, OTHER, 0.2, 0.5, None)
    assert settings(patch(client, version=2)) == (2, OTHER, 0.2, 0.1, None)


def test_a_put_with_other_shares_spares_the_version_that_serves_even_when_repeated(client):
    few_shot(client, label_shares=SHARES)
    patch(client, promote="manual")
    before = answered(client)
    body = {"method": "prototype", "examples": balanced(8, seed=9)}
    for shares in (OTHER, OTHER, "examples"):
        reply = ok(client.put(URL, json=body | {"label_shares": shares}))
        assert (reply["waiting"]["version"], reply["label_shares"]) == (2, SHARES)
        assert answered(client) == before
    assert report(client, version=2)["label_shares"] == pytest.approx(dict.fromkeys(SHARES, 1 / 3))
    renamed = ok(client.patch(f"{URL}/labels", json={"label": "crash", "name": "zap"}))
    assert renamed["label_shares"] == {"refund": 0.8, "invoice": 0.15, "zap": 0.05}
