"""Undoing a verdict on a stored text restores exactly what was there."""

from tests.deployments import answers, create, definition
from tests.promotions import URL, ok
from tests.unlabelled import get, post

BODY = definition(method="prototype")
GIVEN = BODY["examples"][0]
TEXTS = [{"id": "given", "text": GIVEN["text"]}, {"id": "new", "text": "rain w1"}]


def state(client):
    texts = [x | {"prediction": None} for x in get(client, "/texts")["items"]]
    return texts, get(client, "/examples")["items"], get(client)["labels"]


def say(client, text, **verdict):
    return post(client, "/texts/labels", texts=[{"id": text, **verdict}])


def test_each_undo_goes_back_one_step(client):
    create(client, BODY | {"texts": TEXTS})
    verdicts = [{"skip": True}, {"label": "rain"}, {"out_of_scope": True}, {"skip": True}]
    for text in ("given", "new"):
        states = []
        for verdict in verdicts:
            states.append(state(client))
            say(client, text, **verdict)
        for before in [*reversed(states), states[0]]:  # The last has nothing left to undo.
            say(client, text, undo=True)
            assert state(client) == before


def test_undoing_a_skip_makes_no_version_and_keeps_the_example(client):
    create(client, BODY | {"texts": TEXTS})
    say(client, "given", skip=True)
    assert say(client, "given", undo=True)["version"] == 1
    assert len(get(client, "/examples")["items"]) == len(BODY["examples"])


def test_a_topic_leaves_a_persons_label_and_so_does_its_undo(client):
    create(client, BODY | {"texts": TEXTS})
    say(client, "given", label="refund")
    before = state(client)
    topic = [{"id": x["id"], "label": "rain", "overwrite": False} for x in TEXTS]
    post(client, "/texts/labels", texts=topic)
    assert [x["labelling"]["labels"] for x in state(client)[0]] == [["refund"], ["rain"]]
    post(client, "/texts/labels", texts=[{"id": x["id"], "undo": True} for x in TEXTS])
    assert state(client) == before


def test_undo_brings_back_a_label_that_lost_its_last_example(client):
    rain = {"text": "rain w1", "label": "rain"}
    body = BODY | {"examples": [*BODY["examples"], rain], "descriptions": {"rain": "wet"}}
    create(client, body | {"texts": TEXTS, "label_shares": {"rain": 0.7}})
    before, shares = state(client), get(client)["label_shares"]
    assert len(say(client, "new", label="crash")["labels"]) == 3
    assert say(client, "new", undo=True)["label_shares"] == shares
    assert state(client) == before


def test_undo_follows_a_merge_and_spares_a_later_answer(client):
    create(client, BODY | {"texts": TEXTS})
    say(client, "given", label="rain")
    say(client, "new", label="rain")
    ok(client.patch(f"{URL}/labels", json={"label": GIVEN["label"], "name": "rain"}))
    made = state(client)[0][1]["example"]
    ok(client.patch(f"{URL}/examples/{made}", json={"label": "snow"}))
    post(client, "/texts/labels", texts=[{"id": x["id"], "undo": True} for x in TEXTS])
    assert [x["labelling"]["labels"] for x in state(client)[0]] == [["rain"], ["snow"]]
    assert answers(client, inputs="rain w1")[0]["label"] == "snow"


def test_undo_after_a_put_leaves_what_the_definition_says_now(client):
    create(client, BODY | {"texts": TEXTS})
    say(client, "given", label="rain")
    say(client, "new", label="rain")
    changed = [GIVEN | {"label": "snow"}, {"text": "rain w1", "out_of_scope": True}]
    ok(client.put(URL, json=BODY | {"examples": [*BODY["examples"][1:], *changed]}))
    post(client, "/texts/labels", texts=[{"id": x["id"], "undo": True} for x in TEXTS])
    said = [tuple(x["labelling"].values()) for x in state(client)[0]]
    assert said == [(["snow"], False), ([], True)]
    assert get(client, "/examples", source="person")["items"] == []


def test_undo_restores_no_tags_to_a_classifier_that_now_takes_one_label(embedded):
    create(client := embedded.replica(), BODY | {"texts": TEXTS, "multi_label": True})
    say(client, "new", labels=["crash", "refund"])
    say(client, "new", labels=["crash"])
    ok(client.put(URL, json=BODY))
    assert say(client, "new", undo=True)["status"] == "ready"
    assert state(client)[0][1]["labelling"]["labels"] == ["crash"]
