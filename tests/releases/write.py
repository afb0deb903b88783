"""Write a small data folder, with the answers that it gives: python -m tests.releases.write NAME"""

import json
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests import records, tiny
from tests.deployments import (
    CLASSIFIERS,
    Deployment,
    create,
    definition,
    job_when,
    multi_label_definition,
    uneven_definition,
)
from tests.promotions import rows, store, swapped
from tests.questions import CHOICE, aliased
from tests.teachers import Teacher
from tests.unlabelled import URL, confirm, named, pile, post, suggestions, truth

CORRECTED = definition()["examples"][0]["text"]
INPUTS = ["refund w1", "golf", "crash w2 " * 20, {"text": "rain crash", "text_pair": "crash"}]
INPUTS += [CORRECTED, "w1 w2", "возврат денег", "🌧 w1\n\nThanks,\ncrash"]
EXTRA = [
    {"id": "ours", "text": "rain é", "label": "rain"},
    {"text": "golf", "out_of_scope": True},
    {"text": CORRECTED, "label": "crash"},
]


def fill(client, teacher):
    """Store one of everything, and return the requests that read it back."""
    create(client, definition("leopard", descriptions={"crash": "freeze"}))
    create(client, definition("grad2task", method="grad2task", long_text="chunk", max_tokens=16))
    create(client, definition("prototype", method="prototype", clean=True))
    create(client, multi_label_definition("multi-label", label_shares={"crash": 0.5}))
    create(client, uneven_definition("counted", label_shares="examples"))
    create(client, uneven_definition("weighed", label_shares={"invoice": 1, "refund": 7}))
    client.patch(f"{CLASSIFIERS}/weighed/labels", json={"label": "crash", "name": "refund"})
    client.post(f"{CLASSIFIERS}/weighed/examples", json={"examples": EXTRA[:2]})
    client.patch(f"{CLASSIFIERS}/weighed", json={"target_precision": 0.8})
    client.post(f"{CLASSIFIERS}/leopard/examples", json={"examples": EXTRA})
    client.patch(f"{CLASSIFIERS}/leopard", json={"version": 1, "target_precision": 0.8})
    upload = {"file": ("t.csv", "id,text\n1,crash w1\n")}
    job = client.post(f"{CLASSIFIERS}/prototype/batches", files=upload).json()["id"]
    job_when(client, job, "succeeded")
    create(client, named("names", descriptions={"crash": "freeze"}))
    create(client, named("tickets", texts=pile(), label_shares="checked"))
    for _ in range(2):
        confirm(client, suggestions(client))
    post(client, "/texts/labels", texts=[{"id": suggestions(client)[0]["id"], "skip": True}])
    topics = client.post("/v1/topics", json={"texts": pile(4)}).json()["id"]
    client.patch(URL, json={"log": {"share": 1, "keep_days": 3650}})
    logged = post(client, "/predict", inputs=INPUTS)["predictions"]
    post(client, "/feedback", feedback=[{"prediction": logged[0]["id"], "label": "crash"}])
    client.patch(URL, json={"log": None})
    gated = f"{CLASSIFIERS}/gated"
    create(client, definition("gated", method="prototype"))
    store(client, [*rows(each=5), *EXTRA], gated)
    client.patch(gated, json={"promote": "unless_worse", "min_in_scope": 0})
    client.patch(f"{gated}/versions/1", json={"kept": True})
    client.put(gated, json=swapped(name="gated"))
    client.patch(f"{gated}/labels", json={"label": "crash", "name": "freeze"})
    mixed = f"{CLASSIFIERS}/mixed"
    mix(client, mixed)
    structured = structure(client, teacher)
    create(client, definition("erased", texts=[{"id": "C-1042", "text": "Jane Doe crash"}]))
    client.post(
        f"{CLASSIFIERS}/erased/texts/labels", json={"texts": [{"id": "C-1042", "label": "crash"}]}
    )
    client.post("/v1/erasures?wait=100", json={"search": "Jane Doe"}).raise_for_status()
    requests = [
        *(("GET", f"{mixed}/{x}", None) for x in ("test-set", "predictions", "stats", "texts")),
        ("GET", f"{gated}/test-set", None),
        ("GET", f"{gated}/comparison", None),
        ("GET", f"{URL}/predictions", None),
        ("GET", f"{URL}/stats", None),
        ("GET", f"/v1/jobs/{topics}", None),
        ("GET", f"{URL}/texts", None),
        ("GET", f"{URL}/counts?by=Region", None),
        ("GET", f"/v1/jobs/{job}/result?format=jsonl", None),
        ("POST", f"{CLASSIFIERS}/leopard/predict", {"inputs": INPUTS, "version": 2}),
        ("POST", f"{CLASSIFIERS}/weighed/predict", {"inputs": INPUTS, "version": 1}),
    ]
    for name in (
        "leopard",
        "grad2task",
        "prototype",
        "multi-label",
        "counted",
        "weighed",
        "names",
        "tickets",
        "gated",
        "mixed",
        "erased",
        *structured,
    ):
        url = f"{CLASSIFIERS}/{name}"
        requests.append(("POST", f"{url}/predict", {"inputs": INPUTS, "explain": True}))
        requests += [
            ("GET", url + part, None)
            for part in ("", "/examples", "/versions", "/report", "/definition")
        ]
    return [
        *requests,
        ("GET", "/v1/audit?classifier=erased", None),
        ("GET", f"{mixed}/comparison", None),
        ("GET", f"{CLASSIFIERS}/taught/teacher", None),
        ("POST", "/v1/systemone", {"state": "refund w1", "questions": {"q": CHOICE}}),
        *(("GET", f"{CLASSIFIERS}/record{x}", None) for x in ("", "/examples", "/definition")),
        ("POST", f"{CLASSIFIERS}/record/predict", {"inputs": [{"fields": {"plan": "VIP"}}]}),
    ]


def structure(client, teacher):
    """Records, a scale, a hierarchy, a question and a teacher. Returns those that read texts."""
    create(client, records.definition("record"))
    create(client, definition("scale", ordered=True) | {"labels": ["refund", "crash", "invoice"]})
    client.patch(f"{CLASSIFIERS}/scale", json={"min_confidence": {"crash": 0.9}}).raise_for_status()
    paths = {"invoice": "money > invoice", "refund": "money > refund", "crash": "crash"}
    branches = [x | {"label": paths[x["label"]]} for x in definition()["examples"]]
    create(client, definition("tree", examples=branches))
    create(client, definition("asked", examples=aliased(), question=CHOICE))
    url = f"{CLASSIFIERS}/taught"
    create(client, definition("taught", method="prototype", teacher={"name": "big"}))
    client.post(f"{url}/predict", json={"inputs": [x["text"] for x in pile(4)]}).raise_for_status()
    client.post(f"{url}/examples", json={"examples": [{"text": teacher.texts[0], "label": "snow"}]})
    client.patch(url, json={"teacher": None}).raise_for_status()
    return "scale", "tree", "asked", "taught"


def mix(client, url):
    """Former labels, random reviews, steps to undo, and a held version with settings of its own."""
    body = uneven_definition("mixed", texts=[{"id": "t", "text": CORRECTED}])
    create(client, body)
    store(client, [*rows(each=20)[10:], *EXTRA], url)
    client.patch(url, json={"log": {"share": 1, "keep_days": 3650}, "target_precision": 0.8})
    inputs = [x["text"] for x in pile(8)]
    found = client.post(f"{url}/predict", json={"inputs": inputs}).json()["predictions"]
    client.post(
        f"{url}/feedback",
        json={"feedback": [{"prediction": found[0]["id"], "label": "crash", "learn": True}]},
    )
    picks = client.post(f"{url}/review").json()["items"]
    feedback = [{"prediction": x["id"], "label": truth(x["text"])} for x in picks]
    client.post(f"{url}/feedback", json={"feedback": feedback}).raise_for_status()
    client.delete(f"{url}/predictions?search=w1").raise_for_status()
    client.patch(url, json={"log": None, "promote": "manual"})
    for label in ("snow", "golf"):
        client.post(f"{url}/texts/labels", json={"texts": [{"id": "t", "label": label}]})
    client.patch(f"{url}/labels", json={"label": "golf", "name": "crash"})
    client.put(url, json=body | {"seed": 1, "label_shares": "even"}).raise_for_status()


def write(archive):
    # Paths are relative, so that the folder works wherever it is unpacked.
    tiny.write_backbone(Path("backbone"))
    model = tiny.new_model("backbone", grad2task={"centred": True})
    tiny.shaken(model, size=0.02).checkpoint().save(Path("checkpoint"))
    with Deployment(Path("live"), "checkpoint") as deployment:
        teacher = deployment.enter_context(Teacher())
        key = deployment.key(name="Ana")
        client = deployment.replica(teachers={"big": teacher.spec()})
        client.headers.update(key)
        calls = [
            [verb, path, body, client.request(verb, path, json=body).raise_for_status().json()]
            for verb, path, body in fill(client, teacher)
        ]
    with closing(sqlite3.connect("live/handful.db")) as database:
        database.execute("VACUUM INTO 'handful.db'")
    with ZipFile(archive, "x", ZIP_DEFLATED) as folder:
        folder.writestr("recorded.json", json.dumps({"headers": key, "calls": calls}, indent=1))
        for path in (
            Path("handful.db"),
            *Path("backbone").iterdir(),
            *Path("checkpoint").iterdir(),
        ):
            folder.write(path)


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"{sys.argv[1]}.zip")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write(target)
