import pytest

from handful.core.errors import BackboneError, CheckpointError
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition

URL = f"{CLASSIFIERS}/tickets"


def test_replacing_the_default_checkpoint_changes_no_stored_classifier(
    deployment, backbone, tmp_path
):
    old = deployment.replica()
    checkpoint = create(old)["checkpoint"]
    before = answers(old)

    tiny.shaken(tiny.new_model(backbone), seed=5).checkpoint().save(tmp_path / "newer")
    new = deployment.replica(models={"default": tmp_path / "newer"})
    assert answers(new) == before
    assert create(new, definition("fresh"))["checkpoint"] != checkpoint
    assert answers(new, "fresh") != before

    edit = {"examples": [{"id": "x", "text": "rain", "label": "crash"}]}
    assert new.post(f"{URL}/examples", json=edit).json()["checkpoint"] == checkpoint
    new.delete(f"{URL}/examples/x")
    assert answers(new) == before
    for body in (definition(), new.get(f"{URL}/definition").json()):
        assert not new.put(f"{URL}?dry_run=true", json=body).json()["changes"]["options"]
        found = new.put(f"{URL}?prune=true", json=body).json()
        assert (found["checkpoint"], found["version"]) == (checkpoint, 3)
    assert new.patch(URL, json={"model": "default"}).json()["checkpoint"] != checkpoint
    assert answers(new) == answers(new, "fresh")
    assert answers(new, version=1) == before


def test_a_bare_encoder_of_another_family_can_be_listed(embedded, checkpoint, tmp_path):
    tiny.write_backbone(tmp_path / "encoder", "xlm-roberta")
    bare = {"name": str(tmp_path / "encoder")}
    client = embedded.replica(models={"default": checkpoint, "multilingual": bare})
    listed = client.get("/v1/models").json()["items"]
    assert (listed[1]["name"], len(listed[1]["methods"]), listed[1]["description"]) == (
        "multilingual",
        3,
        None,
    )
    assert create(client, definition(model="multilingual"))["checkpoint"] == listed[1]["checkpoint"]
    assert [x["label"] for x in answers(client)] == ["refund", "crash"]


def test_a_checkpoint_that_adapts_the_backbone_is_refused(embedded, backbone, tmp_path):
    tiny.new_model(backbone, "published").checkpoint().save(tmp_path / "paper")
    with pytest.raises(CheckpointError, match=r"default cannot be served.*whole backbone"):
        embedded.replica(models={"default": tmp_path / "paper"})


def test_another_model_is_loaded_on_first_use(embedded, checkpoint, tmp_path):
    tiny.write_backbone(tmp_path / "encoder", "xlm-roberta")
    bare = {"name": str(tmp_path / "encoder")}
    client = embedded.replica(models={"default": checkpoint, "other": bare})
    models = client.service.models
    assert len(models._loaded) == len(set(models._backbones.values())) == 1
    create(client)
    assert client.patch(URL, json={"model": "other"}).json()["version"] == 2
    assert len(models._loaded) == 2
    assert answers(client)


def test_a_fault_in_another_model_stops_the_start(embedded, checkpoint, backbone, tmp_path):
    tiny.new_model(backbone, "published").checkpoint().save(tmp_path / "paper")
    with pytest.raises(CheckpointError, match="other cannot be served"):
        embedded.replica(models={"default": checkpoint, "other": tmp_path / "paper"})
    with pytest.raises(BackboneError, match=r"lacks config\.json"):
        embedded.replica(models={"default": checkpoint, "other": {"name": str(tmp_path)}})


def test_a_method_that_the_checkpoint_lacks_is_refused(embedded, backbone, tmp_path):
    model = tiny.new_model(backbone, "published")
    del model.parts["leopard"]
    model.checkpoint().save(tmp_path / "paper")
    client = embedded.replica(models={"default": tmp_path / "paper"})
    assert_problem(client.post(CLASSIFIERS, json=definition()), 422, "prototype, grad2task, not")
    assert create(client, definition(method="grad2task"))["status"] == "ready"
    assert answers(client)


def test_an_optional_model_is_listed_but_fetched_only_by_its_first_use(
    embedded, tmp_path, monkeypatch
):
    (tmp_path / "backbones/intfloat/e5-base-v2").mkdir(parents=True)
    monkeypatch.setenv("HANDFUL_BACKBONE_DIR", str(tmp_path / "backbones"))
    client = embedded.replica()
    listed = {x["name"]: x for x in client.get("/v1/models").json()["items"]}
    assert list(listed) == ["default", "multilingual", "large"]
    assert listed["large"]["backbone"] == "intfloat/e5-base-v2"
    assert_problem(client.post(CLASSIFIERS, json=definition(model="large")), 503, "lacks config")
    assert create(client)["status"] == "ready"
    assert_problem(client.patch(URL, json={"model": "large"}), 503, "lacks config")
    assert client.get(URL).json()["model"] == "default"


def test_the_operator_can_forbid_the_optional_models(embedded):
    client = embedded.replica(optional_models=[])
    assert [x["name"] for x in client.get("/v1/models").json()["items"]] == ["default"]
    assert_problem(
        client.post(CLASSIFIERS, json=definition(model="multilingual")), 422, "turned it off"
    )
