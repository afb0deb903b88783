"""Labels, one or several, and the examples that have them."""

import pytest

from tests import tiny
from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_problem,
    create,
    definition,
    multi_label_definition,
)
from tests.flaws import flawed

URL = f"{CLASSIFIERS}/tickets"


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


def test_an_id_cannot_climb_to_the_classifier(embedded):
    client = embedded.replica()
    create(client)
    dots = {"examples": [{"id": "..", "text": "rain", "label": "crash"}]}
    assert_problem(client.post(f"{URL}/examples", json=dots), 422, "examples[0].id")
    assert_problem(client.delete(f"{URL}/"), 404)
    assert answers(client)
