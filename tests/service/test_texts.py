"""Names without examples, and stored texts."""

import csv
import io
from collections import Counter

import pytest

from tests.deployments import CLASSIFIERS, answers, assert_alike, assert_problem, create, definition, job_when
from tests.unlabelled import LABELS, URL, confirm, get, named, pile, post, suggestions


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
    assert sum(x["size"] for x in post(client, "/topics")["groups"]) > 0
    table = "text\n" + "".join(x["text"] + "\n" for x in pile(20))
    job = client.post("/v1/topics", files={"file": ("t.csv", table)}, data={"count": 3}).json()
    assert sum(x["size"] for x in job["groups"]) == 60
    assert client.post(f"{URL}/texts", files={"file": ("t.csv", table)}).json()["texts"] == 240
    assert client.delete(f"{URL}/texts?all=true").json()["texts"] == 0
