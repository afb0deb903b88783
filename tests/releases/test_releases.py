"""What each earlier format stored still opens, and still gives the answers that it gave."""

import io
import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from handful.core.data import first_cleaning
from tests.deployments import CLASSIFIERS, Deployment, answers, assert_alike, create, definition

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))
FREE_TO_CHANGE = {"advice", "how", "note", "warnings", "estimate", "expires_at"}
FREE_TO_CHANGE |= {"summary", "held", "reason", "offered", "calls_today"}


def assert_holds(found, recorded, place):
    """Replies may have gained fields."""
    if isinstance(recorded, dict):
        if "supported" in recorded and "tested" not in recorded:
            # Its threshold stays, but one that was chosen with hindsight shows no target.
            recorded = recorded | {"supported": False}
        for key in recorded.keys() - FREE_TO_CHANGE:
            assert_holds(found[key], recorded[key], f"{place}.{key}")
    elif isinstance(recorded, list):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        close = pytest.approx(recorded, abs=1e-4) if isinstance(recorded, float) else recorded
        assert found == close, place


def test_there_is_a_folder_to_open():
    assert ARCHIVES


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_stored_folder_gives_its_answers_and_can_be_edited(
    archive, checkpoint, tmp_path, monkeypatch
):
    ZipFile(archive).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    recorded = json.loads(Path("recorded.json").read_text())
    with Deployment(tmp_path, checkpoint, keep_results_hours=10**6) as deployment:
        client = deployment.replica()
        client.headers.update(recorded["headers"])
        for verb, path, body, reply in recorded["calls"]:
            for rows in ("examples", "texts") if path.endswith("/definition") else ():
                # Earlier releases gave them by age.
                reply.get(rows, []).sort(
                    key=lambda x: (x["text"], x.get("text_pair") or "", x["id"])
                )
            assert_holds(client.request(verb, path, json=body).json(), reply, path)
        for name in (x["name"] for x in client.get(CLASSIFIERS).json()["items"]):
            saved = {"file": client.get(f"{CLASSIFIERS}/{name}/saved").content}
            assert client.put(f"{CLASSIFIERS}/{name}-2/saved", files=saved).status_code == 201
            inputs = [{"fields": {"plan": "VIP"}}] if name == "record" else ["refund w1", "w2"]
            twins = (answers(client, x, inputs=inputs) for x in (name, f"{name}-2"))
            assert_alike(*twins)
        edit = {"examples": [{"text": "snow snow", "label": "snow"}]}
        assert client.post(f"{CLASSIFIERS}/prototype/examples", json=edit).json()["version"] == 2
        assert answers(client, "prototype", inputs="snow snow")[0]["label"] == "snow"

        listing = deployment.replica(models={"default": "checkpoint"})
        assert create(listing, definition("new"), headers=recorded["headers"])["status"] == "ready"


@pytest.mark.parametrize(("name", "knew_symbols"), [("format-1", False), ("format-5", True)])
def test_a_stored_version_reads_and_learned_as_it_did_and_the_next_reads_symbols(
    name, knew_symbols, checkpoint, tmp_path, monkeypatch
):
    ZipFile(Path(__file__).with_name(f"{name}.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    with Deployment(tmp_path, checkpoint) as deployment:
        client = deployment.replica()
        client.headers.update(json.loads(Path("recorded.json").read_text())["headers"])

        def reads_symbols(name):
            symbol, words = answers(client, name, inputs=["🌧 w1", "cloud with rain w1"])
            return symbol["scores"] == pytest.approx(words["scores"], abs=1e-5)

        for method in ("prototype", "leopard"):
            regime = client.get(f"{CLASSIFIERS}/{method}/report").json()["regime"]
            assert (regime["adapts"], regime["tuned"]) == (method == "leopard", False)
        assert reads_symbols("prototype") == knew_symbols
        saved = {"file": client.get(f"{CLASSIFIERS}/prototype/saved").content}
        client.put(f"{CLASSIFIERS}/twin/saved", files=saved)
        assert reads_symbols("twin") == knew_symbols
        for edited in ("prototype", "twin"):
            edit = {"examples": [{"text": "snow snow", "label": "snow"}]}
            client.post(f"{CLASSIFIERS}/{edited}/examples", json=edit)
            assert reads_symbols(edited)


def test_a_stored_version_cleans_as_it_did_and_the_next_keeps_a_forward(
    checkpoint, tmp_path, monkeypatch
):
    ZipFile(Path(__file__).with_name("format-4.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    headers = "From: a@example.com\nSent: Tuesday\nTo: B\nSubject: Help"
    mails = [f"FYI, see below\n\n{headers}\n\n{word} {word}" for word in ("crash", "refund")]
    with Deployment(tmp_path, checkpoint) as deployment:
        client, url = deployment.replica(), f"{CLASSIFIERS}/prototype"
        client.headers.update(json.loads(Path("recorded.json").read_text())["headers"])

        def reads_forwards(name, **options):
            first, second = answers(client, name, inputs=mails, **options)
            return first["scores"] != pytest.approx(second["scores"], abs=1e-5)

        client.put(f"{CLASSIFIERS}/twin/saved", files={"file": client.get(f"{url}/saved").content})
        assert [reads_forwards("prototype"), reads_forwards("twin")] == [False, False]
        bundle = ZipFile(io.BytesIO(client.get(f"{url}/export").content))
        assert bundle.read("handful_cleaning.py") == Path(first_cleaning.__file__).read_bytes()
        client.post(f"{url}/examples", json={"examples": [{"text": "snow", "label": "snow"}]})
        assert reads_forwards("prototype")
        assert not reads_forwards("prototype", version=1)
