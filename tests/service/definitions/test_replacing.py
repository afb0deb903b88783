"""A PUT replaces what a definition gave, and nothing else."""

import pytest

from tests.deployments import CLASSIFIERS, answers, assert_alike, assert_problem, create, definition
from tests.deployments import multi_label_definition as tagged
from tests.logged import give, logging
from tests.promotions import URL, gated, ok, versions
from tests.unlabelled import get, post

BODY = definition(method="prototype")
FIRST, *OTHERS = BODY["examples"]


def examples(client, **query):
    found = get(client, "/examples", limit=1000, **query)["items"]
    return [{name: value for name, value in x.items() if name != "labelled_at"} for x in found]


def put(client, body=BODY, **query):
    return ok(client.put(URL, json=body, params=query))


def taught(client):
    """People add an example in each way, relabel one of the definition's and name a label."""
    logging(client, BODY | {"texts": [{"id": "t", "text": "rain w2"}]})
    [found] = answers(client, inputs="crash w9")
    ok(give(client, {"prediction": found["id"], "label": "crash", "learn": True}))
    post(client, "/texts/labels", texts=[{"id": "t", "label": "rain"}])
    post(client, "/examples", examples=[{"text": "golf", "out_of_scope": True}])
    ok(client.patch(f"{URL}/examples/{examples(client)[0]['id']}", json={"label": "rain"}))
    post(client, "/labels", label="snow", description="cold")
    ok(client.patch(f"{URL}/labels", json={"label": "crash", "description": "freeze"}))
    return examples(client)


def test_the_same_definition_leaves_what_people_gave_and_makes_no_version(client):
    before, labels = taught(client), get(client)["labels"]
    assert [x["source"] for x in before] == ["person"] + ["definition"] * 11 + ["person"] * 3
    assert examples(client, source="person") == [x for x in before if x["source"] == "person"]
    version, replaced = get(client)["version"], put(client)
    assert (examples(client), replaced["labels"], replaced["version"]) == (before, labels, version)
    assert "a person has labelled their text otherwise: 1." in replaced["warnings"][-1]


def test_a_dry_run_says_what_a_put_then_does(client):
    before = taught(client)
    changed = [OTHERS[0] | {"label": "refund"}, *OTHERS[2:], {"text": "w7 hail", "label": "hail"}]
    body, etag = BODY | {"examples": changed, "seed": 3}, client.get(URL).headers["etag"]
    assert put(client, body, dry_run=True) == {
        "dry_run": True,
        "name": "tickets",
        "creates": False,
        "changes": {"added": 1, "relabelled": 1, "removed": 1, "unchanged": 9, "kept": 4}
        | {"overruled": 0, "labels_added": ["hail"], "labels_removed": [], "labels_renamed": {}}
        | {"labels_described": [], "texts": 0, "options": ["seed"], "label_shares": False}
        | {"settings": {"seed": {"from": 0, "to": 3}}},
    }
    assert (examples(client), client.get(URL).headers["etag"]) == (before, etag)
    put(client, body)
    *stayed, added = examples(client)
    assert stayed == [before[0], before[1] | {"label": "refund"}, *before[3:]]
    assert (added["text"], added["source"]) == ("w7 hail", "definition")


def test_a_dry_run_creates_nothing_and_is_refused_as_a_put_is(deployment, client):
    found = put(client, dry_run=True)
    assert (found["creates"], found["changes"]["added"]) == (True, 12)
    assert_problem(client.put(f"{URL}?dry_run=true", json=BODY | {"examples": [FIRST]}), 422)
    assert not any(deployment.rows().values())
    create(client, weighed := BODY | {"label_shares": {"crash": 0.6}})
    found = [put(client, x, dry_run=True)["changes"]["label_shares"] for x in (weighed, BODY)]
    assert found == [False, True]


def test_prune_leaves_exactly_the_definition(client):
    taught(client)
    rehearsed = put(client, prune=True, dry_run=True)["changes"]
    assert (rehearsed["removed"], rehearsed["labels_removed"]) == (3, ["rain", "snow"])
    pruned, fresh = put(client, prune=True), create(client, BODY | {"name": "fresh"})
    assert pruned["labels"] == fresh["labels"]
    assert [{"text": x["text"], "label": x["label"]} for x in examples(client)] == BODY["examples"]
    ok(client.patch(URL, json={"log": None}))
    assert_alike(answers(client), answers(client, "fresh"))


def test_a_name_that_the_definition_changes_is_a_rename(client):
    gated(client)
    post(client, "/examples", examples=[{"id": "ours", "text": "crash w9", "label": "crash"}])
    before, score = examples(client), versions(client)[1]["test"]
    renamed = [x | {"label": x["label"].replace("crash", "bug")} for x in BODY["examples"]]
    body = BODY | {"examples": renamed}
    assert put(client, body, dry_run=True)["changes"]["labels_renamed"] == {"crash": "bug"}
    assert [x["name"] for x in put(client, body)["labels"]] == ["bug", "invoice", "refund"]
    assert examples(client) == [x | {"label": x["label"].replace("crash", "bug")} for x in before]
    assert versions(client)[1]["test"] == score


def test_a_persons_example_survives_a_definition_that_takes_its_id(client):
    create(client, BODY)
    post(client, "/examples", examples=[{"id": "a", "text": "crash w9", "label": "crash"}])
    put(client, BODY | {"examples": [*BODY["examples"], FIRST | {"id": "a", "text": "w8"}]})
    theirs, ours = examples(client)[-2:]
    assert (theirs["text"], theirs["source"]) == ("crash w9", "person")
    assert (ours["id"], ours["text"]) == ("a", "w8")


@pytest.mark.parametrize("winner", ["crash", "refund"])
def test_a_definitions_corrections_hold_as_in_a_new_classifier(embedded, winner):
    def body(corrected):
        both = [
            {"text": "w1", "label": x, "correction": x == corrected} for x in ("crash", "refund")
        ]
        return BODY | {"examples": [*BODY["examples"], *both]}

    create(client := embedded.replica(), body("crash"))
    put(client, body(winner), prune=True)
    assert answers(client, inputs="w1")[0]["label"] == winner


def test_peoples_tags_are_not_cut_down_to_one_label(client):
    create(client, tagged(method="prototype"))
    post(client, "/examples", examples=[{"text": "w9", "labels": ["crash", "refund"]}])
    assert_problem(client.put(URL, json=BODY), 422, "1 examples that people added")
    assert put(client, prune=True)["multi_label"] is False


def test_sent_weights_serve_as_they_are_beside_peoples_examples(client):
    create(client, BODY | {"name": "source"})
    saved = {"file": client.get(f"{CLASSIFIERS}/source/saved").content}
    create(client, definition(labels=["rain", "snow"], method="prototype"))
    post(client, "/examples", examples=[{"text": "golf w1", "label": "golf"}])
    sent = ok(client.put(f"{URL}/saved", files=saved, data={"replace": "true"}))
    assert "people added are kept: 1." in sent["warnings"][-1]
    assert_alike(answers(client), answers(client, "source"))
    assert [x["text"] for x in examples(client, source="person")] == ["golf w1"]
    ok(client.patch(URL, json={"model": "default"}))
    assert answers(client, inputs="golf w1")[0]["label"] == "golf"
    ok(client.put(f"{URL}/saved", files=saved, data={"replace": "true", "prune": "true"}))
    assert examples(client, source="person") == []


def test_listed_examples_can_be_sent_back_as_they_were(client):
    before = taught(client)
    given, learned = before[1], before[-3]
    ok(client.patch(f"{URL}/examples/{given['id']}", json={"label": "rain"}))
    back = {"label": given["label"], "source": "definition"}
    ok(client.patch(f"{URL}/examples/{given['id']}", json=back))
    assert examples(client) == before
    assert learned["picked"]
    post(client, "/examples", examples=ok(client.get(f"{URL}/examples"))["items"])
    assert examples(client) == before
    create(client, BODY | {"name": "copy", "examples": before})
    assert ok(client.get(f"{CLASSIFIERS}/copy/examples?source=person"))["items"] == []


def test_one_text_that_moves_to_a_new_label_renames_nothing(embedded):
    create(client := embedded.replica(), BODY)
    post(client, "/examples", examples=[{"id": "ours", "text": "w9", "label": FIRST["label"]}])
    others = [x for x in BODY["examples"] if x["label"] != FIRST["label"]]
    put(client, BODY | {"examples": [*others, FIRST | {"label": "freeze"}]})
    assert [x["label"] for x in examples(client, source="person")] == [FIRST["label"]]


def test_a_dry_run_still_counts_what_people_gave_after_a_put(embedded):
    taught(client := embedded.replica())
    put(client)
    changes = put(client, dry_run=True)["changes"]
    assert [changes[x] for x in ("unchanged", "kept", "overruled")] == [11, 4, 1]
