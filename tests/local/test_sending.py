import json
import pickle
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
import safetensors.torch
import torch
from sqlalchemy import func, select

from handful.client import Client, ConflictError, InvalidError, NotFoundError
from handful.core.local import LocalClassifier
from handful.core.saved.folder import MANIFEST, OWN_FILES, WEIGHTS, read_folder
from handful.local import HandfulClassifier
from handful.service.jobs.tables import WorkbookBlock
from tests import tiny
from tests.deployments import CLASSIFIERS, Deployment, multi_label_definition, uneven_definition
from tests.frames import INPUTS, assert_same_answers, tickets
from tests.runs import handful
from tests.servers import eventually
from tests.traffic import traffic

FRAME = tickets()


def archive(files, compression=ZIP_DEFLATED):
    with ZipFile(content := BytesIO(), "w", compression) as packed:
        for name in OWN_FILES:
            packed.writestr(name, files[name])
    return content.getvalue()


def put(client, name, content, **request):
    return client.put(f"{CLASSIFIERS}/{name}/saved", files={"file": content}, **request)


@pytest.fixture(scope="module")
def folder(checkpoint, tmp_path_factory):
    fitted = HandfulClassifier(model=checkpoint, min_confidence=0.9).fit(FRAME.text, FRAME.label)
    fitted.save(saved := tmp_path_factory.mktemp("saved"))
    return saved


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_one_that_is_sent_answers_alike_and_can_be_edited(new, remote, method):
    pile, name = tickets(10, seed=3).text, f"sent-{method}"
    fitted = new(method, texts=pile, labels=["golf"], label_shares="examples", min_in_scope=0.9)
    sent = fitted.fit(FRAME.text, FRAME.label).send(name, remote)
    assert_same_answers(fitted.predict_frame(INPUTS), remote.predict_frame(name, INPUTS))
    assert remote.report(name).accuracy.value == pytest.approx(
        fitted.report_.quality.accuracy.value
    )
    regime = fitted.report_.regime
    assert remote.report(name).regime.model_dump() == regime.model_dump(mode="json")
    assert HandfulClassifier.fetch(name, remote).report_.regime == regime
    assert remote.predict(name, "refund", explain=True)[0].similar
    assert (sent.texts, fitted.send(name, remote).version) == (30, 1)
    assert remote.add_examples(name, [("snow snow", "snow")]).version == 2
    assert remote.predict(name, "snow snow w1")[0].label == "snow"
    with pytest.raises(ConflictError, match="is taken"):
        fitted.set_params(min_in_scope=0.2).send(name, remote)
    assert fitted.send(name, remote, replace=True).version == 3
    assert_same_answers(fitted.predict_frame(INPUTS), remote.predict_frame(name, INPUTS))


@pytest.mark.parametrize(("count", "stored"), [(60, "even"), (150, "examples")])
def test_by_default_it_finds_the_shares_that_a_server_does(new, remote, checkpoint, count, stored):
    rows, name = traffic(count, 1), f"auto-{count}"
    pairs = [(x["text"], x["label"]) for x in rows]
    remote.create(name, pairs, method="prototype")
    expected, fitted = remote.predict_frame(name, INPUTS), new("prototype")
    fitted.fit(*map(list, zip(*pairs, strict=True)))
    assert_same_answers(fitted.predict_frame(INPUTS), expected)
    assert_same_answers(HandfulClassifier.fetch(name, remote).predict_frame(INPUTS), expected)
    local = LocalClassifier(pairs, method="prototype", model=checkpoint).predict(INPUTS)
    assert [x.confidence for x in local] == pytest.approx(list(expected.confidence), abs=1e-3)
    assert fitted.send(f"{name}-sent", remote).label_shares == stored
    assert_same_answers(remote.predict_frame(f"{name}-sent", INPUTS), expected)


def test_one_that_was_tuned_is_taken_too(new, remote):
    many = tickets(140, noise=20)
    (fitted := new().fit(many.text, many.label)).send("sent-tuned", remote)
    assert fitted.report_.basis == "held_out_examples"
    assert_same_answers(fitted.predict_frame(INPUTS), remote.predict_frame("sent-tuned", INPUTS))


@pytest.mark.parametrize("made", [uneven_definition, multi_label_definition])
def test_a_rolled_back_version_that_lost_examples_travels_with_its_answers(remote, made):
    name = made.__name__
    remote.create(**made(name, label_shares={"crash": 0.6}))
    for example in list(remote.examples(name))[8:11]:
        remote.remove_example(name, example.id)
    remote.add_examples(name, [("snow snow", "snow")])
    remote.update(name, version=1, target_precision=0.8)
    expected, fetched = remote.predict_frame(name, INPUTS), HandfulClassifier.fetch(name, remote)
    assert_same_answers(fetched.predict_frame(INPUTS), expected)
    fetched.send(f"{name}-copy", remote)
    assert_same_answers(remote.predict_frame(f"{name}-copy", INPUTS), expected)
    assert "snow" in HandfulClassifier.fetch(name, remote, version=5).classes_


def test_a_server_takes_only_checkpoints_that_it_has_had(backbone, folder, remote, tmp_path):
    tiny.shaken(tiny.new_model(backbone), size=0.05).checkpoint().save(newer := tmp_path / "newer")
    fitted = HandfulClassifier(model=newer).fit(FRAME.text, FRAME.label)
    with pytest.raises(ConflictError, match="this server lacks"):
        fitted.send("foreign", remote)
    assert fitted.send("foreign", remote, rebuild_on="default").status == "ready"
    with Deployment(tmp_path, folder / "checkpoint") as deployment:
        content = archive(read_folder(folder))
        assert put(deployment.replica(), "old", content).status_code == 201
        upgraded = deployment.replica(models={"default": str(newer)})
        assert put(upgraded, "later", content).status_code == 201
        ZipFile(BytesIO(upgraded.get(f"{CLASSIFIERS}/later/saved").content)).extractall(
            tmp_path / "f"
        )
    found, expected = (HandfulClassifier.load(x) for x in (tmp_path / "f", folder))
    assert_same_answers(found.predict_frame(INPUTS), expected.predict_frame(INPUTS))


def test_the_command_line_sends_and_fetches(server, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFUL_API_KEY", server.key)
    assert "ready" in handful("send", "by-command", folder, "--url", server.url, "--json").stdout
    handful("fetch", "by-command", tmp_path / "back", "--url", server.url)
    found, expected = (HandfulClassifier.load(x) for x in (tmp_path / "back", folder))
    assert_same_answers(found.predict_frame(INPUTS), expected.predict_frame(INPUTS))


def test_the_client_replaces_no_other_folder(remote, checkpoint):
    with pytest.raises(InvalidError, match="not a saved classifier"):
        remote.send("nothing", checkpoint)
    with pytest.raises(InvalidError, match="holds something else"):
        remote.fetch("nothing", checkpoint)


def test_an_upload_that_is_not_sound_stores_nothing(server, remote, folder):
    files = read_folder(folder)
    manifest, tensors = json.loads(files[MANIFEST]), safetensors.torch.load(files[WEIGHTS])
    adapter = next(name for name in tensors if "adapter" in name)
    weights = [
        {"head.bias": torch.zeros(4)},
        {"head.bias": torch.full((3,), torch.nan)},
        {"scope.edge": torch.zeros(2)},
        {"scope.softness": torch.tensor(0.0)},
        {adapter: torch.zeros(1, 1, 1)},
        {"unknown": torch.zeros(1)},
        {"memory.answers": tensors["memory.answers"] + 3},
        {"about.json": torch.tensor(list(b"[]"), dtype=torch.uint8)},
    ]
    manifests = [
        {"format_version": 99},
        {"labels": manifest["labels"][::-1]},
        {"options": manifest["options"] | {"max_tokens": 10**6}},
        {"options": manifest["options"] | {"method": "prototype"}},
        {"examples": [*manifest["examples"], {"text": "a", "label": "other"}]},
        {"examples": [*manifest["examples"], {"text": "\0", "labels": 1}]},
        {"min_in_scope": 2},
    ]
    changes = [{WEIGHTS: safetensors.torch.save(tensors | x)} for x in weights]
    changes += [{MANIFEST: json.dumps(manifest | x)} for x in manifests]
    changes += [{name: pickle.dumps({})} for name in OWN_FILES]
    uploads = [b"text,label", archive(files, ZIP_BZIP2), *(archive(files | x) for x in changes)]
    assert [put(server.client, "unsound", x).status_code for x in uploads] == [422] * len(uploads)
    with pytest.raises(NotFoundError):
        remote.show("unsound")


def test_tenants_scopes_and_limits_apply(deployment, folder):
    ours, theirs, reader = (deployment.key(*x) for x in (["a"], ["b"], ["a", "predict"]))
    files, client = read_folder(folder), deployment.replica(max_body_bytes=10**5)
    assert put(client, "ours", archive(files), headers=reader).status_code == 403
    assert put(client, "ours", archive(files), headers=ours).json()["version"] == 1
    path = f"{CLASSIFIERS}/ours/saved"
    assert [client.get(path, headers=x).status_code for x in (ours, theirs, reader)] == [
        200,
        404,
        403,
    ]
    swollen = archive(files | {WEIGHTS: bytes(10**6)})
    assert put(client, "large", swollen, headers=ours).status_code == 413
    refused = put(deployment.replica(max_labels=2), "many", archive(files), headers=ours)
    assert "labels: 3 is over the limit" in refused.json()["detail"]
    with deployment.database.read() as session:
        assert not session.scalar(select(func.count()).select_from(WorkbookBlock))


def test_an_edit_before_its_job_has_run_is_built(stalled, folder):
    content, wait = archive(read_folder(folder)), {"wait": 0}
    assert put(stalled.client, "early", content, params=wait).status_code == 202
    edit = {"examples": [{"text": "snow snow", "label": "snow"}]}
    stalled.client.post(f"{CLASSIFIERS}/early/examples", json=edit, params=wait)
    stalled.work()
    with Client(stalled.url, stalled.key) as client:
        eventually(lambda: client.show("early").status == "ready")
        assert client.predict("early", "snow snow w1")[0].label == "snow"
