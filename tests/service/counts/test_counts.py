"""Counts, lists and downloads of stored texts agree with each other, and with what people said."""

import json
from collections import Counter

import pytest

from tests.deployments import (
    answers,
    assert_problem,
    create,
    job_when,
    multi_label_definition,
)
from tests.unlabelled import LABELS, URL, clear_pile, get, named, post, suggestions, truth

JUNK = [{"text": f"Привет, как дела {n}", "columns": {"Region": "S"}} for n in range(12)]


def taught(labels=LABELS):
    return [{"text": x["text"], "label": truth(x["text"])} for x in clear_pile(8, labels, seed=1)]


def listed(client, **filters):
    return get(client, "/texts", limit=1000, **filters)["items"]


def by_row(counted):
    """With None for the texts that fit no label."""
    return {x["name"]: x for x in counted["labels"]} | {None: counted["no_label"]}


def downloaded(client, **options):
    job = job_when(
        client, client.post(f"{URL}/texts/batches", json=options).json()["id"], "succeeded"
    )
    lines = client.get(f"/v1/jobs/{job['id']}/result?format=jsonl").text.splitlines()
    return job["id"], list(map(json.loads, lines))


def agreed(client):
    """The counts, once every other view has been found to give the same."""
    before = downloaded(client)  # Its job predicts, where the later one takes over what is stored.
    counts = get(client, "/counts", by="Region")
    found = {name: x["predicted"] for name, x in by_row(counts).items()}
    for job, rows in (before, downloaded(client), downloaded(client, scores=True)):
        given = Counter(x for row in rows for x in row.get("labels") or [row.get("label")])
        assert given == Counter(found)
        of_file = by_row(client.get(f"/v1/jobs/{job}/counts").json())
        assert Counter({name: x["predicted"] for name, x in of_file.items()}) == given
        client.delete(f"/v1/jobs/{job}")
    for name, count in found.items():
        assert len(listed(client, **{"label": name} if name else {"no_label": True})) == count
        assert sum(by_row(x)[name]["predicted"] for x in counts["segments"]) == count
    return found


def mark(client, items):
    return post(
        client, "/texts/labels", texts=[{"id": x["id"], "out_of_scope": True} for x in items]
    )


def answer(client, items, known, multi_label=False):
    """As a person who has only the `known` labels to choose from."""
    verdicts = []
    for x in items:
        labels = [word for word in known if word in x["text"].split()]
        given = {"labels": labels} if multi_label or labels else {"out_of_scope": True}
        verdicts.append({"id": x["id"]} | given)
    return post(client, "/texts/labels", texts=verdicts)


def draw(client, count):
    """Make a random sample of so many texts."""
    found = []
    while len(found) < count:
        more = suggestions(client, 50, exclude=[x["id"] for x in found])
        found += [x for x in more if x["reason"] == "random"]
    return found


def test_texts_that_fit_no_label_have_a_row_of_their_own(client):
    create(client, named(examples=taught(), method="prototype", texts=[*clear_pile(16), *JUNK]))
    client.patch(URL, json={"min_in_scope": 1e-9})  # Only what cannot be read is turned away.
    assert agreed(client) == dict.fromkeys(LABELS, 16) | {None: 12}

    mark(client, [x for x in listed(client) if "crash" in x["text"]][:6])
    assert agreed(client) == dict.fromkeys(LABELS, 16) | {"crash": 10, None: 18}
    assert len(listed(client, abstain="out_of_scope")) == 18

    table = "text\n" + "".join(f'"{x["text"]}"\n' for x in [*clear_pile(2, seed=1), *JUNK[:4]])
    job = client.post(f"{URL}/batches", files={"file": ("new.csv", table)}).json()
    counts = client.get(f"/v1/jobs/{job_when(client, job['id'], 'succeeded')['id']}/counts").json()
    assert [x["share"] for x in by_row(counts).values()] == [0.2, 0.2, 0.2, 0.4]

    assert client.delete(f"{URL}/texts?no_label=true").json()["erased"] == 18


def test_a_text_without_tags_fits_no_label(client):
    texts = [x["text"] for x in multi_label_definition()["examples"]]
    texts = [{"text": x, "columns": {"Region": "N"}} for x in texts]
    create(client, multi_label_definition(method="prototype", texts=texts))
    assert agreed(client) == dict.fromkeys(LABELS, 24) | {None: 8}


def test_estimates_have_that_row_add_up_and_reach_every_segment(client):
    rare = {"text": "crash w1 w2 w3 w4 w5", "columns": {"Region": "E"}}
    create(client, named(method="prototype", texts=[*clear_pile(75, [*LABELS, "golf"]), rare]))
    client.patch(URL, json={"min_in_scope": 1e-30})
    answer(client, draw(client, 60), LABELS)
    counts = get(client, "/counts", by="Region")
    for name, row in by_row(counts).items():
        assert row["estimate"]["value"] == pytest.approx(0.25, abs=0.07), name
        parts = [x["texts"] * by_row(x)[name]["estimate"]["value"] for x in counts["segments"]]
        assert sum(parts) == pytest.approx(301 * row["estimate"]["value"], abs=0.1)
    for part in (counts, *counts["segments"]):
        assert sum(x["estimate"]["value"] for x in by_row(part).values()) == pytest.approx(1)


def test_five_checked_texts_leave_a_good_count_alone(client):
    texts = [*clear_pile(46, ["crash"]), *clear_pile(77, LABELS[:2])]
    sample = [*texts[:2], *texts[-3:]]
    texts = [x | {"drawn": x in sample} for x in texts]
    create(client, named(examples=taught(), method="prototype", texts=texts))
    client.patch(URL, json={"min_in_scope": 0})
    answer(client, [x for x in listed(client) if x["text"] in [y["text"] for y in sample]], LABELS)
    counts = get(client, "/counts")
    crash = by_row(counts)["crash"]["estimate"]
    assert (counts["checked"], crash["value"]) == (5, pytest.approx(0.23, abs=0.02))


def test_people_and_todays_names_count_while_an_older_version_serves(client):
    create(client, named(examples=taught(), method="prototype", texts=clear_pile(10)))
    client.patch(URL, json={"version": 1, "min_in_scope": 0})
    first, second, third, *_ = listed(client, label="crash")
    verdicts = [{"id": first["id"], "label": "refund"}, {"id": second["id"], "label": "snow"}]
    post(client, "/texts/labels", texts=verdicts)
    assert mark(client, [third])["version"] == 1
    assert agreed(client) == {"crash": 7, "invoice": 10, "refund": 11, "snow": 1, None: 1}

    client.patch(f"{URL}/labels", json={"label": "crash", "name": "a fault"})
    client.patch(f"{URL}/labels", json={"label": "invoice", "name": "refund"})
    assert agreed(client) == {"a fault": 7, "refund": 21, "snow": 1, None: 1}
    assert {x["prediction"]["label"] for x in listed(client)} == {"a fault", "refund"}
    assert {x["prediction"]["label"] for x in suggestions(client, 30)} == {"a fault", "refund"}
    assert_problem(client.get(f"{URL}/texts?label=crash"), 404, "no label")
    for row in downloaded(client, scores=True)[1]:
        assert row["score_a fault"] + row["score_refund"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("by", ["name", "examples"])
def test_marks_say_nothing_of_a_later_label(client, by):
    texts = [
        *clear_pile(40),
        *clear_pile(30, ["golf"]),
        *clear_pile(26, ["rain"]),
    ]  # golf is 17%, and rain is junk.
    create(client, named(examples=taught(), method="prototype", texts=texts))
    answer(client, sample := draw(client, 60), LABELS)
    golf, rain = ([x for x in sample if truth(x["text"]) == name] for name in ("golf", "rain"))
    if by == "name":
        client.post(f"{URL}/labels", json={"label": "golf"})
    else:
        post(client, "/examples", examples=taught(["golf"]))

    found = answers(client, inputs=[x["text"] for x in golf])
    assert {(x["label"], x["abstain"]) for x in found} == {("golf", None)}
    found = answers(client, inputs=[x["text"] for x in rain])
    assert {x["abstain"] for x in found} == {"out_of_scope"}
    estimate = by_row(get(client, "/counts"))["golf"]["estimate"]
    assert estimate["low"] < 0.17 < estimate["high"]
    # A name alone also attracts some junk.
    assert estimate["value"] == pytest.approx(0.17, abs=0.1 if by == "name" else 0.04)
    assert agreed(client)["golf"] >= 28

    marked, offered = [x["id"] for x in sample if x in golf or x in rain], []
    while again := [x for x in suggestions(client, 20) if x["id"] in {y["id"] for y in sample}]:
        assert {x["reason"] for x in again} == {"random"}
        offered += [x["id"] for x in again]
        answer(client, again, [*LABELS, "golf"])
    assert offered == marked
    after = by_row(get(client, "/counts"))["golf"]["estimate"]
    assert after["value"] == pytest.approx(0.17, abs=0.04)
    assert after["high"] - after["low"] < estimate["high"] - estimate["low"]


def test_a_later_label_takes_texts_from_the_label_that_was_nearest(client):
    create(
        client,
        named(examples=taught(), method="prototype", texts=clear_pile(40, [*LABELS, "golf"])),
    )
    sample = draw(client, 60)
    nearest = [{"id": x["id"], "label": truth(x["text"]).replace("golf", "crash")} for x in sample]
    post(client, "/texts/labels", texts=nearest)
    post(client, "/examples", examples=taught(["golf"]))
    for name in ("golf", "crash"):
        estimate = by_row(get(client, "/counts"))[name]["estimate"]
        assert estimate["value"] == pytest.approx(0.25, abs=0.08)
    again = {x["id"] for x in suggestions(client, 60)} & {x["id"] for x in sample}
    assert again == {x["id"] for x in sample if "golf" in x["text"]}


def test_tags_say_nothing_of_a_later_tag(client):
    create(
        client, multi_label_definition(method="prototype", texts=clear_pile(40, [*LABELS, "golf"]))
    )
    answer(client, sample := draw(client, 60), LABELS, multi_label=True)
    golf = [{"text": x["text"], "labels": ["golf"]} for x in clear_pile(8, ["golf"], seed=1)]
    post(client, "/examples", examples=golf)
    assert by_row(get(client, "/counts"))["golf"]["estimate"]["value"] == pytest.approx(
        0.25, abs=0.06
    )
    assert agreed(client)["golf"] == pytest.approx(40, abs=3)
    assert {x["id"] for x in sample} <= {x["id"] for x in suggestions(client, 130)}


def test_a_later_label_needs_no_stored_texts_to_free_its_own(client):
    create(client, named(examples=taught(), method="prototype"))
    marked = [x["text"] for x in clear_pile(3, ["golf", "rain"])]
    post(client, "/examples", examples=[{"text": x, "out_of_scope": True} for x in marked])
    post(client, "/examples", examples=taught(["golf"]))
    found = [x["abstain"] for x in answers(client, inputs=marked)]
    assert found == [None] * 3 + ["out_of_scope"] * 3
