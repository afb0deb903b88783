"""A classifier reads later files by the columns that it was taught from."""

import json

from tests.deployments import CLASSIFIERS, assert_problem, create, job_when
from tests.unlabelled import LABELS, URL, clear_pile, get, named, truth

TEXTS = [x["text"] for x in clear_pile(10, seed=3)]
MISLEADING = "crash " * 10 + "w1 w2"
LATER = "Ref,Comment,WHAT HAPPENED,desk,Category\n" + "".join(
    f"T-{n},{MISLEADING},{text},{truth(text)},crash\n" for n, text in enumerate(TEXTS)
)
TAUGHT = "What happened,Desk\n" + "".join(
    f"{x['text']},{truth(x['text'])}\n" for x in clear_pile(8)
)


def send(client, path, content=LATER, verb="POST", **fields):
    response = client.request(verb, path, files={"file": ("t.csv", content)}, data=fields)
    assert response.status_code < 300, response.text
    return response.json()


def labelled(client, content=LATER, **fields):
    job = job_when(client, send(client, f"{URL}/batches", content, **fields)["id"], "succeeded")
    lines = client.get(f"/v1/jobs/{job['id']}/result?format=jsonl").text.splitlines()
    return [json.loads(line)["label"] for line in lines]


def test_every_route_reads_the_columns_that_it_was_taught_from(client):
    send(client, CLASSIFIERS, TAUGHT, name="tickets", method="prototype")
    assert labelled(client) == list(map(truth, TEXTS))
    assert labelled(client, text_column="Comment") == ["crash"] * 30
    assert {x["text"] for x in send(client, f"{URL}/suggestions")["suggestions"]} <= set(TEXTS)
    assert send(client, f"{URL}/evaluate")["accuracy"]["value"] == 1

    send(client, f"{URL}/test-set", verb="PUT")
    rows = get(client, "/test-set")["items"]
    assert [(x["text"], x["label"]) for x in rows] == [(x, truth(x)) for x in TEXTS]

    shown = send(client, "/v1/previews", classifier="tickets")
    assert (shown["text_columns"], shown["label_columns"]) == (["WHAT HAPPENED"], ["desk"])
    assert send(client, "/v1/previews", labelled="false")["text_columns"] == ["Comment"]
    unknown = client.post("/v1/previews", files={"file": LATER}, data={"classifier": "other"})
    assert_problem(unknown, 404)

    send(client, f"{URL}/texts")
    assert [x["text"] for x in get(client, "/texts")["items"]] == TEXTS
    send(client, f"{URL}/texts", text_column="Comment")
    assert labelled(client) == list(map(truth, TEXTS))


def test_a_file_of_unlabelled_texts_teaches_its_column_too(client):
    create(client, named(method="prototype"))
    send(client, f"{URL}/texts", TAUGHT)
    assert labelled(client) == list(map(truth, TEXTS))


def test_a_file_without_texts_is_refused(client):
    create(client, named(labels=LABELS, method="prototype"))
    ids = {"file": ("t.csv", "id,Opened\n" + "".join(f"T-{n},2026-03-0{n}\n" for n in range(1, 9)))}
    for route in ("batches", "texts", "suggestions"):
        assert_problem(client.post(f"{URL}/{route}", files=ids), 422, "has no texts")
