"""Replicas and workers that share one database, in this process or as commands."""

import json
from contextlib import ExitStack, suppress
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from handful.service.access.keys import create_key
from handful.service.app import CATALOGUES, create_app
from handful.service.platform.database.tables import Table
from handful.service.platform.database.transactions import SQLITE_FILE
from handful.service.platform.metrics import Metrics
from handful.service.platform.settings import Settings
from handful.service.startup import open_database
from handful.service.wiring import open_service, open_worker
from tests import tiny
from tests.servers import Process, eventually, free_port

CLASSIFIERS = "/v1/classifiers"
# FastAPI takes a second to prepare an app's routes. They hold no state, so replicas share them.
ROUTES = {}


@cache
def migrated_file():
    """An empty SQLite database, which is quicker to copy than to migrate."""
    with TemporaryDirectory() as folder:
        with open_database(Settings(data_dir=folder)):
            pass
        return Path(folder, SQLITE_FILE).read_bytes()


class Deployment(ExitStack):
    def __init__(self, folder, checkpoint, **settings):
        super().__init__()
        self.folder = folder
        self.settings = {
            "data_dir": str(folder),
            "models": {"default": str(checkpoint)},
            "threads": 1,  # Beside other tests' processes, two would spin waiting for each other.
            **settings,
        }
        if not settings.keys() & {"database_url", "data_dir"} and folder.is_dir():
            with suppress(FileExistsError), (folder / SQLITE_FILE).open("xb") as file:
                file.write(migrated_file())
        # Hundreds of deployments would leave gigabytes of these.
        self.callback((folder / "handful.db.reserve").unlink, missing_ok=True)
        self.database = self.enter_context(open_database(Settings(**self.settings)))

    def _open(self, changes):
        settings = Settings(**self.settings | changes)
        return settings, self.enter_context(open_database(settings))

    def replica(self, **changes):
        """A client of a new replica in this process, which is `client.service`."""
        service = self.enter_context(open_service(*self._open(changes)))
        app = create_app(service)
        app.router.routes = ROUTES.setdefault("first", app.router.routes)
        client = self.enter_context(TestClient(app, "http://localhost"))
        client.service = service
        return client

    def worker(self, **changes):
        return self.enter_context(open_worker(*self._open(changes), Metrics()))

    def command(self, *arguments, wrapper=(), **changes):
        settings = self.settings | {"port": free_port()} | changes
        environment = {
            f"HANDFUL_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in settings.items()
        }
        process = Process([*wrapper, "handful", *arguments], environment, self.folder)
        self.callback(process.stop)
        return process

    def serve(self, **changes):
        return self.command("serve", **changes).says("serving on")

    def key(self, tenant="acme", scope="write", name=None):
        return {"Authorization": f"Bearer {create_key(self.database, tenant, scope, name=name)}"}

    def rows(self):
        """How many rows of each kind the classifiers own."""
        shared = {"ChangeCounter", "TenantRow", "Key", "StoredCheckpoint", "AuditEntry"}
        kinds = [x.class_ for x in Table.registry.mappers if x.class_.__name__ not in shared]
        with self.database.read() as session:
            return {x.__name__: session.scalar(select(func.count()).select_from(x)) for x in kinds}


def definition(name="tickets", labels=tiny.KEYWORDS[:3], each=4, **options):
    examples = [{"text": x.text, "label": x.label} for x in tiny.examples(labels, each)]
    return {"name": name, "examples": examples, **options}


def multi_label_definition(name="tickets", **options):
    random, words = Random(0), tiny.KEYWORDS[:3]
    sets = [chosen for size in range(3) for chosen in combinations(words, size)] * 8
    examples = [
        {"text": " ".join([*labels, *labels, *random.sample(tiny.FILLER, 2)]), "labels": labels}
        for labels in sets
    ]
    return {"name": name, "examples": examples, "multi_label": True, **options}


def uneven_definition(name="tickets", **options):
    """So noisy that answers are in doubt, and label shares can change them."""
    sizes = zip(tiny.KEYWORDS[:3], (24, 12, 6), strict=True)
    found = [x for label, n in sizes for x in tiny.examples([label], n, seed=n, noise=40)]
    examples = [{"text": x.text, "label": x.label} for x in found]
    return {"name": name, "examples": examples, "method": "prototype", **options}


def slow_definition(name="slow"):
    """Takes seconds to build, which leaves time to interfere."""
    return definition(name, steps=200, examples=definition(each=1)["examples"] * 3000)


def create(client, body=None, status=201, wait=100, **request):
    response = client.post(f"{CLASSIFIERS}?wait={wait}", json=body or definition(), **request)
    assert response.status_code == status, response.text
    return response.json()


def predict(client, name="tickets", inputs=("refund w1", "crash w2 w3"), headers=None, **options):
    body = {"inputs": inputs, **options}
    return client.post(f"{CLASSIFIERS}/{name}/predict", json=body, headers=headers)


def answers(client, name="tickets", **options):
    response = predict(client, name, **options)
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def assert_alike(found, expected, tolerance=1e-4):
    """Two lists of predictions, as dictionaries."""
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            if key == "path":
                assert_alike(ours[key], value, tolerance)
                continue
            numeric = isinstance(value, float | dict)
            assert ours[key] == (pytest.approx(value, abs=tolerance) if numeric else value), key


def job_when(client, job_id, status):
    def reached():
        job = client.get(f"/v1/jobs/{job_id}").json()
        assert job["status"] in (status, "queued", "running", 503), job
        return job["status"] == status and job

    return eventually(reached)


def assert_problem(response, status, words=""):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert words in response.json()["detail"]
    assert any(response.json()["code"] in x.__members__ for x in CATALOGUES)
    assert len(response.content) < 1500
