"""A report counts the examples that can measure, on the schedule that serves."""

import pytest

from handful.core.learning.regime import Regime
from handful.service.classifiers.tables import Version
from handful.service.models.registry import Models
from tests import tiny, unlabelled
from tests.deployments import create, definition, job_when
from tests.promotions import ok
from tests.traffic import URL, few_shot, patch, report, traffic


def cross_validated(client):
    job_when(client, client.post(f"{URL}/report").json()["id"], "succeeded")
    return report(client)


def learn_from_doubt(client, rows, count):
    body = {"inputs": [x["text"] for x in rows], "count": count}
    doubtful = ok(client.post(f"{URL}/suggestions", json=body))["suggestions"]
    return ok(
        client.post(f"{URL}/examples", json={"examples": [rows[x["index"]] for x in doubtful]})
    )


def test_doubtful_texts_set_neither_the_estimate_nor_the_shares_nor_the_threshold(client):
    few_shot(client)
    patch(client, target_precision=0.6)
    before, taught = report(client), learn_from_doubt(client, traffic(600, 1), 120)
    assert (sum(x["examples"] for x in taught["labels"]), taught["precision"]["tested"]) == (
        168,
        48,
    )
    for after in (report(client), cross_validated(client)):
        assert (after["tested"], after["label_shares"]) == (48, "even")
        assert after["accuracy"]["value"] > before["accuracy"]["low"]
        assert "picked for being doubtful" in after["how"]


def test_where_every_example_was_picked_the_report_says_so(client):
    create(client, unlabelled.named())
    patch(client, target_precision=0.6)
    taught = learn_from_doubt(client, traffic(300, 1), 40)
    assert (taught["version"], taught["precision"]) == (2, None)
    for found in (report(client), cross_validated(client)):
        assert (found["tested"], found["accuracy"]) == (0, None)
        assert "cannot show how accurate" in found["advice"][0]


@pytest.mark.parametrize("recorded", [True, False])
def test_the_folds_learn_as_the_version_did(embedded, monkeypatch, recorded):
    """With four examples a label it adapts beside the texts. With a fold's three it would not."""
    regimes, build = list[Regime](), Models.build

    def watched(*arguments):
        built = build(*arguments)
        regimes.append(built.regime)
        return built

    monkeypatch.setattr(Models, "build", watched)
    client = embedded.replica()
    texts = [{"text": x.text} for x in tiny.examples(each=20, seed=3)]
    owner = create(client, definition(texts=texts))["id"]
    if not recorded:
        with embedded.database.write() as session:
            session.get(Version, (owner, 1)).evidence = None
    assert cross_validated(client)["basis"] == "cross_validation"
    assert (regimes[0].adapts, regimes[0].texts) == (True, True)
    assert regimes == [regimes[0]] * 5
    shown = regimes[0].model_dump(mode="json") if recorded else None
    assert report(client)["regime"] == shown
