"""The log, test sets and shares follow a label through renames, merges and pruning."""

import pytest

from tests.deployments import answers, create, definition, multi_label_definition
from tests.logged import give, history, logged, logging, stats
from tests.promotions import URL, edit, gated, ok, rows, ruin, store, versions


def rename(client, old, new):
    return ok(client.patch(f"{URL}/labels", json={"label": old, "name": new}))


def random_picks(client, count=20, exclude=()):
    items = ok(client.post(f"{URL}/review", json={"count": count, "exclude": list(exclude)}))
    return [x for x in items["items"] if x["reason"] == "random"]


def test_a_rename_keeps_the_share_that_random_reviews_gave(deployment, client):
    owner = logging(client, definition(method="prototype", label_shares="checked"))
    history(deployment.database, owner, 100, labels=["refund"])
    picks = random_picks(client, 100)
    ok(give(client, *({"prediction": x["id"], "label": "refund"} for x in picks)))
    before = ok(client.get(f"{URL}/report"))["label_shares"]
    assert before["refund"] == pytest.approx(32 / 36)
    rename(client, "refund", "money")
    assert ok(client.get(f"{URL}/report"))["label_shares"]["money"] == before["refund"]


def test_a_rename_changes_no_figure_and_raises_no_alert(deployment, client):
    owner = logging(client)
    history(deployment.database, owner, 600, days_ago=3)
    entry = logged(client, label="refund")[0]
    ok(give(client, {"prediction": entry["id"], "label": "refund"}))
    before = stats(client)["versions"][0]
    rename(client, "refund", "money")
    after = stats(client)["versions"][0]
    assert after["labels"] == {"invoice": before["labels"]["invoice"]} | {
        "money": before["labels"]["refund"]
    }
    assert after | {"labels": None} == before | {"labels": None}
    [shown] = logged(client, id=entry["id"])
    assert (shown["label"], shown["feedback"]["labels"]) == ("money", ["money"])
    assert len(logged(client, label="money")) == before["labels"]["refund"]
    assert logged(client, label="refund") == []
    history(deployment.database, owner, 600, labels=("invoice", "money"), version=2)
    assert stats(client)["alerts"] == []


def test_feedback_is_right_after_a_rename_and_pruning(deployment):
    logging(client := deployment.replica(keep_versions=1))
    edit(client)
    [found] = answers(client, inputs="refund refund")
    rename(client, "refund", "money")
    edit(client)
    assert 2 not in versions(client)
    ok(give(client, {"prediction": found["id"], "label": "money"}))
    assert logged(client)[0]["feedback"]["right"]


def test_feedback_may_use_the_name_that_a_held_rename_still_serves(client):
    logging(client)
    ok(client.patch(URL, json={"promote": "manual"}))
    rename(client, "refund", "money")
    [found] = answers(client, inputs="refund refund")
    ok(give(client, {"prediction": found["id"], "label": found["label"], "learn": True}))
    assert (found["label"], logged(client)[0]["feedback"]["right"]) == ("refund", True)
    assert [x["name"] for x in ok(client.get(URL))["labels"]] == ["crash", "invoice", "money"]
    scored = ok(client.post(f"{URL}/evaluate", json={"examples": rows(["refund"], 5)}))
    todays = [x | {"label": "Money"} for x in rows(["refund"], 5)]
    assert ok(client.post(f"{URL}/evaluate", json={"examples": todays}))["correct"] == 1
    assert scored["correct"] == 1


def test_a_removed_label_keeps_its_name_in_the_log(deployment, client):
    history(deployment.database, logging(client), 4, labels=["crash"])
    ok(client.delete(f"{URL}/labels?label=crash"))
    assert stats(client)["versions"][0]["labels"] == {"crash": 4}
    rename(client, "invoice", "crash")
    assert [x["label"] for x in logged(client, label="crash")] == ["crash"] * 4


def test_a_test_set_in_another_case_still_holds_a_ruinous_version(client):
    gated(client)
    exact = versions(client)[1]["test"]
    stored = store(client, [x | {"label": x["label"].upper()} for x in rows()])
    assert (stored["warnings"], versions(client)[1]["test"]) == ([], exact)
    assert "worse than" in ruin(client)["waiting"]["reason"]


def test_a_test_set_of_other_labels_holds_every_version_until_they_are_named(client):
    gated(client)
    exact = versions(client)[1]["test"]
    store(client, [x | {"label": f"the {x['label']}"} for x in rows()])
    assert "could not be checked" in edit(client)["waiting"]["reason"]
    for name in ("crash", "invoice", "refund"):
        rename(client, name, f"The {name}")
    assert versions(client)[1]["test"] == exact


@pytest.mark.parametrize("right", [[1, 1, 0, 1, 1], [0, 0, 0, 0, 1]], ids=["80%", "20%"])
def test_complaints_about_drawn_predictions_measure_nothing(deployment, client, right):
    ids = history(deployment.database, logging(client), 200, labels=["refund"])
    wrong = {x for row, x in enumerate(sorted(ids)) if not right[row % 5]}  # In the queue's order.
    assert wrong & {x["id"] for x in random_picks(client, 100)}
    ok(give(client, *({"prediction": x, "label": "crash"} for x in wrong)))
    figures = stats(client)["versions"][0]
    assert (figures["random_feedback"], figures["random_accuracy"]) == (0, None)

    open_picks = random_picks(client, 20 * sum(right))
    ok(give(client, *({"prediction": x["id"], "label": "refund"} for x in open_picks)))
    figures = stats(client)["versions"][0]
    assert (figures["random_feedback"], figures["random_accuracy"]["value"]) == (30, sum(right) / 5)


def test_a_skipped_pick_comes_back_and_holds_up_no_others(deployment, client):
    history(deployment.database, logging(client), 50, labels=["refund"])
    skipped, *answered = random_picks(client, 30)
    assert random_picks(client, 1) == [skipped]
    ok(give(client, *({"prediction": x["id"], "label": "refund"} for x in answered)))
    ok(give(client, {"prediction": skipped["id"], "label": "crash"}))
    figures = stats(client)["versions"][0]
    assert (figures["random_feedback"], figures["random_accuracy"]["value"]) == (8, 1)


def test_an_example_is_picked_if_its_text_was_suggested_or_complained_about(embedded):
    logging(client := embedded.replica())
    [suggested] = ok(client.post(f"{URL}/suggestions", json={"inputs": "w1 w2"}))["suggestions"]
    new = [{"text": x, "label": "crash"} for x in (suggested["text"], "w3 w4")]
    ok(client.post(f"{URL}/examples", json={"examples": new}))
    [found] = answers(client, inputs="w5 w6")
    ok(give(client, {"prediction": found["id"], "label": "crash", "learn": True}))
    exported = ok(client.get(f"{URL}/definition"))
    assert [x["text"] for x in exported["examples"] if x.get("picked")] == ["w1 w2", "w5 w6"]
    create(client, exported | {"name": "copy"})
    copied = ok(client.get(URL.replace("tickets", "copy") + "/definition"))
    assert copied["examples"] == exported["examples"]


def test_one_complaint_about_a_lone_pick_measures_nothing(embedded):
    history(embedded.database, logging(client := embedded.replica()), 40, labels=["refund"])
    for label, counted in (("crash", 0), ("refund", 2)):
        [pick] = random_picks(client, 3)
        ok(give(client, {"prediction": pick["id"], "label": label}))
        assert stats(client)["versions"][0]["random_feedback"] == counted


def test_a_prediction_with_two_tags_that_are_merged_counts_once(client):
    logging(client, multi_label_definition(method="prototype"))
    [found] = answers(client, inputs="invoice refund invoice refund")
    assert sorted(found["labels"]) == ["invoice", "refund"]
    logged(client, 1)
    rename(client, "invoice", "refund")
    assert stats(client)["versions"][0]["labels"] == {"refund": 1}
