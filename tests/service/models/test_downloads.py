"""A model's first download holds no request, and shows how far it is."""

import shutil

import pytest
from huggingface_hub import constants

from handful.cli.display import how_far
from handful.client import Client
from handful.core.learning.checkpoint import OPTIONAL
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition, job_when
from tests.hub import PIECE, Hub, pad
from tests.questions import REFUND
from tests.servers import eventually


@pytest.fixture
def hub(backbone, tmp_path, monkeypatch):
    """The model `large` is a tiny one that only the hub has."""
    folder = shutil.copytree(backbone, tmp_path / "elsewhere/tiny/encoder")
    pad(folder / "model.safetensors")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HANDFUL_BACKBONE_DIR", str(tmp_path / "elsewhere"))
        tiny.new_model("tiny/encoder").checkpoint().save(tmp_path / "large")
    monkeypatch.setitem(OPTIONAL, "large", tmp_path / "large")
    monkeypatch.setattr("handful.service.models.registry.OPTIONAL_MAX_TOKENS", tiny.MAX_TOKENS)
    with Hub(folder) as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield hub


def halfway(client, job):
    def look():
        found = client.get(f"/v1/jobs/{job}").json().get("download")
        return found and found["done"] and found

    return eventually(look)


def test_a_build_shows_the_download_and_nothing_else_waits_for_it(hub, embedded):
    client = embedded.replica()
    job = create(client, definition(model="large"), 202, wait=0)["job"]
    total = (hub.folder / "model.safetensors").stat().st_size
    assert halfway(client, job) == {"backbone": "tiny/encoder", "done": PIECE, "total": total}

    assert create(client, definition("other"))["status"] == "ready"
    moved = client.patch(f"{CLASSIFIERS}/other?wait=0", json={"model": "large"})
    assert moved.status_code == 202
    assert answers(client, "other")
    assert client.delete(f"/v1/jobs/{moved.json()['job']}").json()["status"] == "cancelled"
    too_long = definition("long", model="large", max_tokens=tiny.MAX_TOKENS + 1)
    assert_problem(client.post(CLASSIFIERS, json=too_long), 422, "max_tokens")
    strict = definition("strict", model="large", long_text="reject")
    refused = client.post(f"{CLASSIFIERS}?wait=0", json=strict)
    assert_problem(refused, 503, "50% has come")
    assert refused.json()["params"]["done"] == PIECE

    hub.go_on.set()
    assert "download" not in job_when(client, job, "succeeded")
    assert [x["label"] for x in answers(client)] == ["refund", "crash"]
    assert create(client, strict)["status"] == "ready"


def test_a_download_that_fails_fails_its_build_and_is_tried_again(hub, embedded):
    client, hub.broken = embedded.replica(), True
    failed = create(client, definition(model="large"))
    assert failed["coded_error"]["code"] == "backbone_download_failed"
    hub.broken = False
    hub.go_on.set()
    assert create(client, definition(model="large"), 200)["status"] == "ready"


def test_the_client_follows_the_readers_download_and_then_gets_its_answer(
    embedded, reader, tmp_path, monkeypatch
):
    folder = shutil.copytree(reader, tmp_path / "reader")
    pad(folder / "model.safetensors")
    seen = []

    def watch(job):
        seen.append(how_far(job))
        if job.download.done:
            hub.go_on.set()

    with Hub(folder) as hub:
        for name, value in {"ENDPOINT": hub.url, "HUB_CACHE": tmp_path, "HUB_OFFLINE": 0}.items():
            monkeypatch.setenv(f"HF_{name}", str(value))
        server = embedded.serve(reader="auto", reader_model="tiny/reader")
        with Client(server.url, retries=0) as client:
            [answer] = client.ask("refund", REFUND, watch=watch)
    assert answer.source == "reader"
    assert "downloading tiny/reader, 10 of 21 MB" in seen
