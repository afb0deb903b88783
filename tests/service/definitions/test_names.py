"""Labels that have a name and no example."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_alike,
    assert_problem,
    create,
    definition,
    job_when,
)
from tests.unlabelled import LABELS, URL, confirm, get, named, pile, post, suggestions


def counts(classifier):
    return {x["name"]: x["examples"] for x in classifier["labels"]}


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_names_alone_go_through_every_route(embedded, method, multi_label):
    client = embedded.replica()
    body = named(method=method, multi_label=multi_label, label_shares="examples")
    assert counts(create(client, body)) == dict.fromkeys(LABELS, 0)
    first = answers(client, explain=True)
    assert [(x["label"], x["similar"]) for x in first] == [("refund", []), ("crash", [])]
    assert "untested" in get(client, "/report")["advice"][0]
    test = [{"text": "refund w1", "label": "refund"}]
    assert post(client, "/evaluate", examples=test)["tested"] == 1
    assert "classify.py" in str(ZipFile(BytesIO(client.get(f"{URL}/export").content)).namelist())
    job = job_when(client, client.post(f"{URL}/report").json()["id"], "failed")
    assert "Add examples" in job["error"]
    assert client.patch(URL, json={"target_precision": 0.9}).json()["precision"] is None

    post(client, "/texts", texts=pile())
    confirm(client, suggestions(client, 12), multi_label)
    assert counts(post(client, "/labels", label="golf", description="tennis"))["golf"] == 0
    job_when(client, client.post(f"{URL}/report").json()["id"], "succeeded")
    assert get(client, "/counts")["texts"] == 60
    client.patch(URL, json={"version": 1})
    assert_alike(answers(client, explain=True), first)
    assert get(client, "/counts")["version"] == 1


def test_a_named_label_outlasts_its_examples(client):
    examples = [{"id": x, "text": f"{x} w1", "label": x} for x in ("crash", "golf")]
    create(client, named(examples=examples, label_shares={"invoice": 0.7}))
    for key in ("crash", "golf"):
        left = client.delete(f"{URL}/examples/{key}").json()
    assert (counts(left), left["status"]) == (dict.fromkeys(LABELS, 0), "ready")
    merged = client.patch(f"{URL}/labels", json={"label": "crash", "name": "invoice"}).json()
    assert (list(counts(merged)), merged["status"]) == (["invoice", "refund"], "ready")
    client.patch(f"{URL}/labels", json={"label": "invoice", "name": "rain"})
    assert client.patch(URL, json={"label_shares": {"rain": 0.9}}).status_code == 200
    assert answers(client, inputs="rain rain")[0]["label"] == "rain"
    assert_problem(client.delete(f"{URL}/labels?label=rain"), 422, "at least two labels")
    assert list(counts(client.put(URL, json=definition(labels=LABELS[1:])).json())) == [
        "crash",
        "refund",
    ]


@pytest.mark.parametrize("labelled", [0, 12])
def test_a_definition_makes_the_same_classifier(client, labelled):
    create(client, named(texts=pile(), label_shares="checked", descriptions={"crash": "freeze"}))
    if labelled:
        confirm(client, suggestions(client, labelled))
    saved = get(client, "/definition")
    upload = {"files": {"file": ("tickets.json", json.dumps(saved))}, "data": {"name": "copy"}}
    copy = client.post(CLASSIFIERS, **upload).json()
    assert (copy["texts"], copy["checked"]) == (60, get(client)["checked"])
    assert_alike(answers(client, "copy"), answers(client), 1e-3)

    replaced = client.put(URL, json=saved | {"texts": saved["texts"][:5]}).json()
    assert (replaced["texts"], replaced["checked"]) == (60, copy["checked"])
    assert get(client, "/texts")["items"][0]["columns"] == {"Region": "N"}


def test_the_order_of_the_texts_does_not_matter(embedded):
    client, texts = embedded.replica(), pile(400)
    create(client, named(texts=texts))
    create(client, named("reversed", texts=texts[::-1]))
    assert_alike(answers(client, "reversed"), answers(client), 1e-3)
    assert create(client, named(texts=texts[::-1]), status=200)["version"] == 1
    create(client, named(texts=texts[1:]), status=409)


def test_a_form_with_names_needs_no_file(embedded):
    client = embedded.replica()
    fields = [("name", (None, "form")), *(("labels", (None, x)) for x in LABELS)]
    assert counts(client.post(CLASSIFIERS, files=fields).json()) == dict.fromkeys(LABELS, 0)
    assert_problem(client.post(CLASSIFIERS, files=fields[:1]), 422, "file: required")
    for body, words in (
        ({"name": "x"}, "examples: required"),
        (named(labels=["a", "a"]), "at least two labels"),
        (named(labels=["a", "b" * 201]), "labels[1]: 201 characters"),
        (named(labels=["a", " "]), "labels[1]"),
    ):
        assert_problem(client.post(CLASSIFIERS, json=body), 422, words)


def test_labels_that_mean_nothing_need_descriptions_or_examples(embedded):
    client, body = embedded.replica(), {"name": "x", "labels": ["LABEL_0", "LABEL_1"]}
    assert_problem(client.post(CLASSIFIERS, json=body), 422, "'LABEL_0', 'LABEL_1' say nothing")
    create(client, body | {"descriptions": {"LABEL_0": "rain", "LABEL_1": "golf"}})


@pytest.mark.parametrize(
    ("labels", "warned"),
    [
        ("-1 0 1 2", True),
        ("-1 -1 -1 0 1", True),
        ("-1 a b", True),
        ("-1 0 1", False),
        ("-1 1", False),
    ],
)
def test_a_label_that_looks_like_unlabelled_is_named(embedded, labels, warned):
    examples = [{"text": f"w{n}", "label": x} for n, x in enumerate(labels.split())]
    found = create(embedded.replica(), {"name": "x", "method": "prototype", "examples": examples})
    assert any("scikit-learn" in x for x in found["warnings"]) == warned
