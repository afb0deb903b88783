"""Write `0005/renamed.zip`: a database whose log and test set hold labels' old names.

It was run once, in a checkout of the last release with schema 0005, on format 4's model.
"""

import json
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.deployments import Deployment, answers, definition
from tests.logged import give, logged, logging
from tests.promotions import URL, edit, ok, rows, store
from tests.unlabelled import get, post

HERE = Path(__file__).resolve().parent


def fill(client):
    texts = [{"id": x, "text": f"{x} w1"} for x in ("rain", "snow", "golf")]
    body = definition(labels=["crash", "invoice", "refund", "rain"], method="prototype")
    logging(client, body | {"texts": texts}, keep_days=3650)
    store(client, [*rows(["crash", "rain"], 4), {"text": "refund w7 w7", "label": "REFUND"}])
    ok(client.patch(URL, json={"min_in_scope": 0}))
    for name in ("crash", "rain"):  # The second is answered by a version that is then pruned.
        [found] = answers(client, inputs=f"{name} {name}")
        ok(give(client, {"prediction": found["id"], "label": name, "learn": name == "crash"}))
    answers(client, inputs=["crash crash w1", "invoice invoice"])
    ok(client.patch(f"{URL}/labels", json={"label": "crash", "name": "bug"}))
    ok(client.patch(f"{URL}/labels", json={"label": "rain", "name": "invoice"}))
    post(client, "/texts/labels", texts=[{"id": "golf", "out_of_scope": True}])
    post(client, "/texts/labels", texts=[{"id": "snow", "label": "snow"}])
    post(client, "/texts/labels", texts=[{"id": "rain", "skip": True}])
    answers(client, inputs="crash crash w2")
    logged(client, 5)
    post(client, "/review", count=20)
    edit(client)
    paths = ("/examples", "/texts", "/test-set", "/predictions", "/stats", "/versions")
    return {"definition": body} | {path: get(client, path) for path in paths}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        ZipFile(HERE / "format-4.zip").extractall()
        with Deployment(Path("live"), "checkpoint", keep_versions=1) as deployment:
            recorded = fill(deployment.replica())
        with closing(sqlite3.connect("live/handful.db")) as database:
            database.execute("VACUUM INTO 'renamed.db'")
        with ZipFile(HERE / "0005" / "renamed.zip", "x", ZIP_DEFLATED) as archive:
            archive.writestr("recorded.json", json.dumps(recorded, indent=1))
            archive.write("renamed.db", "handful.db")
