"""Suggestions from stored texts, and the counts and topics that follow."""

import csv
import io
from collections import Counter

import pytest

from handful.core.learning.pool import POOL
from tests.deployments import (
    answers,
    assert_alike,
    assert_problem,
    create,
    definition,
    job_when,
)
from tests.servers import eventually
from tests.unlabelled import LABELS, URL, confirm, get, named, pile, post, suggestions, truth


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_guided_path(client, multi_label):
    made = create(client, named(multi_label=multi_label, label_shares="checked", texts=pile(60)))
    assert (made["status"], made["texts"], made["checked"]) == ("ready", 180, 0), made
    assert "have no example" in made["warnings"][0]
    report = get(client, "/report")
    assert (report["accuracy"], "untested" in report["how"]) == (None, True)
    counts = get(client, "/counts")
    assert {x["estimate"] for x in counts["labels"]} == {None}
    assert "No text has been checked" in counts["note"]

    seen = []
    for _ in range(4):
        seen += (found := suggestions(client))
        made = confirm(client, found, multi_label)
    assert len({x["text"] for x in seen}) == 40
    assert {x["reason"] for x in seen} == {"random", "likely", "doubtful"}
    assert made["checked"] >= sum(x["reason"] == "random" for x in seen) > 0
    report = get(client, "/report")
    assert report["checked_accuracy"]["value"] > 0.5
    assert (made["label_shares"], list(report["label_shares"])) == ("checked", sorted(LABELS))

    listed = get(client, "/texts", limit=1000)
    assert (listed["job"], listed["total"], listed["columns"]) == (None, 180, ["Region"])
    expected = answers(client, inputs=[x["text"] for x in listed["items"]])
    for item, answer in zip(listed["items"], expected, strict=True):
        shown = item["prediction"]
        assert_alike([shown], [{key: answer[key] for key in shown}], 5e-3)
    counts = get(client, "/counts", by="Region")
    given = Counter(name for x in expected for name in x.get("labels", [x["label"]]))
    assert {x["name"]: x["predicted"] for x in counts["labels"]} == given
    assert counts["checked"] == made["checked"] == sum(x["checked"] for x in counts["segments"])
    assert [(x["value"], x["texts"]) for x in counts["segments"]] == [("N", 90), ("S", 90)]
    assert all(x["estimate"]["low"] < x["estimate"]["high"] for x in counts["labels"])
    assert get(client, "/texts", label="crash")["total"] == given["crash"]

    job = job_when(client, client.post(f"{URL}/texts/batches").json()["id"], "succeeded")
    content = client.get(f"/v1/jobs/{job['id']}/result").text.lstrip("\ufeff")
    rows = list(csv.DictReader(io.StringIO(content)))
    assert [(x["id"], x["Region"]) for x in rows] == [
        (x["id"], x["columns"]["Region"]) for x in listed["items"]
    ]
    of_file = client.get(f"/v1/jobs/{job['id']}/counts?by=Region").json()
    assert {x["name"]: x["predicted"] for x in of_file["labels"]} == given

    job_when(client, client.post(f"{URL}/report").json()["id"], "succeeded")
    assert get(client, "/report")["checked_accuracy"]["value"] > 0.5


def test_nothing_is_suggested_twice_until_it_is_taken_back(client):
    create(client, named(texts=[x["text"] for x in pile(3)] * 3, method="prototype"))
    first, second, *rest = suggestions(client, 200)
    assert len(rest) == 7
    in_hand = suggestions(client, 200, exclude=[first["id"]])
    assert first["text"] not in [x["text"] for x in in_hand]

    skipped = post(client, "/texts/labels", texts=[{"id": first["id"], "skip": True}])
    assert skipped["version"] == 1
    post(client, "/examples", examples=[{"text": second["text"], "out_of_scope": True}])
    assert confirm(client, rest)["checked"] > 0
    nothing = post(client, "/suggestions", count=1)
    assert (nothing["suggestions"], "Every stored text" in nothing["warnings"][0]) == ([], True)

    post(client, "/texts/labels", texts=[{"id": x["id"], "undo": True} for x in (first, rest[0])])
    assert {x["text"] for x in suggestions(client)} == {first["text"], rest[0]["text"]}


def test_likely_examples_of_one_label(embedded):
    client = embedded.replica()
    create(client, definition(each=8, texts=pile(), method="prototype"))
    found = suggestions(client, 4, label="crash")
    assert {(x["reason"], x["suggested"], truth(x["text"])) for x in found} == {
        ("likely", "crash", "crash")
    }
    assert get(client)["checked"] == 0
    assert_problem(client.post(f"{URL}/suggestions", json={"label": "golf"}), 404, "no label")
    both = {"label": "crash", "inputs": ["w1"]}
    assert_problem(client.post(f"{URL}/suggestions", json=both), 422, "leave inputs out")
    client.delete(f"{URL}/texts?all=true")
    assert_problem(client.post(f"{URL}/suggestions", json={}), 422, "no stored texts")


def test_checked_texts_correct_a_count_and_set_the_shares(client):
    # Every golf text is really an invoice, which the classifier cannot know at first.
    texts = [x | {"drawn": True} for x in pile(10, [*LABELS, "golf"])]
    create(client, definition(texts=texts, method="prototype"))
    listed = get(client, "/texts")["items"]
    verdicts = [
        {"id": x["id"], "label": truth(x["text"]).replace("golf", "invoice")} for x in listed
    ]
    assert post(client, "/texts/labels", texts=verdicts)["checked"] == 40
    estimates = {x["name"]: x["estimate"] for x in get(client, "/counts")["labels"]}
    assert estimates["invoice"] == {"value": 0.5, "low": 0.5, "high": 0.5}

    assert client.patch(URL, json={"label_shares": "checked"}).json()["version"] == 2
    assert get(client, "/report")["label_shares"]["invoice"] == pytest.approx(22 / 46)
    client.patch(f"{URL}/labels", json={"label": "crash", "name": "invoice"})
    assert get(client, "/report")["label_shares"]["invoice"] == pytest.approx(32 / 44)

    post(client, "/texts", texts=pile(5, seed=1))
    assert "added after the checked ones" in get(client, "/counts")["note"]
    assert_problem(client.get(f"{URL}/counts?by=Age"), 422, "Choose one of 'Region'")


def test_a_large_pile_is_embedded_after_its_first_version_and_only_as_needed(embedded):
    client = embedded.replica()
    texts = [{"text": x["text"], "columns": {"n": row}} for row, x in enumerate(pile(2000))]
    create(client, named(texts=texts))
    eventually(lambda: embedded.rows()["TextVector"] == POOL)
    assert embedded.rows()["TextAnswer"] == 0
    counts = get(client, "/counts")
    assert sum(x["predicted"] for x in counts["labels"]) == 6000 == embedded.rows()["TextVector"]
    assert_problem(client.get(f"{URL}/counts?by=n"), 422, "more than 200 different values")
    assert len(get(client, "/definition")["texts"]) == 1000
    groups = client.post("/v1/topics", json={"texts": texts, "count": 3}).json()["groups"]
    assert sum(x["size"] for x in groups) == pytest.approx(6000, abs=2)


def test_a_files_topics_belong_to_its_tenant_and_can_be_deleted(deployment):
    ours, theirs, client = deployment.key(), deployment.key("other"), deployment.replica()
    table = "id,text\n" + "".join(f"{row},{x['text']}\n" for row, x in enumerate(pile())) + "9,\n"
    upload = {"files": {"file": ("t.csv", table)}, "data": {"count": 3}}
    job = client.post("/v1/topics", headers=ours, **upload).json()
    assert (job["status"], job["classifier"]) == ("succeeded", "")
    assert job["warnings"] == ["Skipped for having no text: row 62."]
    assert sum(x["size"] for x in job["groups"]) == 60
    assert {x["words"][0] for x in job["groups"]} == set(LABELS)
    assert all(truth(x["typical"][0]["text"]) == x["words"][0] for x in job["groups"])
    assert deployment.rows()["FilePart"] == 0

    url = f"/v1/jobs/{job['id']}"
    assert_problem(client.get(url, headers=theirs), 404)
    assert_problem(client.get(f"{url}/counts", headers=ours), 404, "Only a batch")
    assert "groups" not in client.delete(url, headers=ours).json()
    few = client.post("/v1/topics", json={"texts": ["a"] * 9}, headers=ours)
    assert_problem(few, 422, "4 different texts")


def test_a_missing_label_shows_among_the_topics_and_becomes_one(client):
    create(client, definition(each=8, texts=pile(20, [*LABELS, "golf"]), method="prototype"))
    job = post(client, "/topics")
    [golf, *_] = (x for x in job["groups"] if "golf" in x["words"])
    verdicts = [{"id": x["id"], "label": "golf"} for x in golf["typical"]]
    assert "golf" in [x["name"] for x in post(client, "/texts/labels", texts=verdicts)["labels"]]
    client.delete(f"{URL}/texts", params={"id": golf["typical"][0]["id"]})
    assert "groups" not in client.get(f"/v1/jobs/{job['id']}").json()
