from random import Random

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.errors import InputError
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.model import BASE, Model
from handful.core.weights import under
from handful.trainer.catalogue import find_system
from handful.trainer.config import load_config
from handful.trainer.experiments import studies
from handful.trainer.experiments.ablations import ABLATIONS
from handful.trainer.train import train
from tests import tiny
from tests.runs import write_config

# At this width a random output layer shrinks every feature below what fp16 weights tell apart.
NO_OUTPUT_LAYER = {"encoder": {"output_widths": []}}
FAST = {"rate": 0.02}
STAGES = {
    BASE: {},
    "leopard": FAST | {"rates": {"step_rates": 0.5}},
    "multitask": FAST,
    "grad2task": FAST,
}
STAGES |= {"same-different": {"updates": 1}} | {method.name: FAST for method in ABLATIONS}


@pytest.fixture(scope="module", params=list(tiny.FORMS))
def model(request, tmp_path_factory, backbone, tasks):
    folder = tmp_path_factory.mktemp("experiments")
    config = write_config(folder, backbone, tasks, STAGES, request.param, NO_OUTPUT_LAYER)
    return Model.load(Checkpoint.load(train(load_config(config))))


def fit(name, model):
    method, model = find_system(name, model, tiny.support(model, ["rain", "golf"], seed=3))
    fitted = method.fit(model, tiny.support(model))
    return fitted, tiny.logits(method, model, fitted, tiny.texts(model))


@pytest.mark.parametrize("ablation", ABLATIONS, ids=lambda method: method.name)
def test_an_ablation_starts_as_the_first_stage_and_learns_to_differ(model, ablation):
    fresh = ablation.new_weights(model, torch.Generator().manual_seed(0))
    first_stage = fit(BASE, model)[1]
    assert_close(fit(ablation.name, model.with_parts({ablation.name: fresh}))[1], first_stage)
    assert not torch.allclose(fit(ablation.name, model)[1], first_stage)
    trained = model.parts[ablation.name]
    assert all(not x.equal(trained[name]) for name, x in under(fresh, "task.").items())


@pytest.mark.parametrize(
    ("name", "tunes_encoder"),
    [("finetune", True), ("multitask", True), ("multitask-softmax", False)],
)
def test_fine_tuning_fits_the_support_set(model, name, tunes_encoder):
    support = tiny.support(model)

    def loss(epochs):
        method, _ = find_system(f"{name}:{epochs}", model, None)
        fitted = method.fit(model, support)
        assert ("layer.0.expand.weight" in fitted.adapters.tuned) == tunes_encoder
        logits = tiny.logits(method, model, fitted, support.texts)
        return F.cross_entropy(logits, torch.tensor(support.targets))

    assert loss(10) < loss(0)


def test_a_reused_head_starts_from_the_named_tasks_rows(model):
    method, _ = find_system("multitask-reuse:task1", model, None)
    start = method.new_head(model, tiny.support(model), Random(0))["head.weight"]
    assert sorted(start.tolist()) == sorted(model.parts["multitask"]["heads.task1.weight"].tolist())
    assert fit("multitask-reuse:task1", model)[1].shape == (6, 3)
    with pytest.raises(InputError, match="from: task0, task1"):
        fit("multitask-reuse:rte", model)


@pytest.mark.parametrize(
    "control",
    [
        "leopard:0",
        "leopard-fixed-rates",
        "leopard-untrained",
        "prototype-untrained",
        "grad2task-borrowed",
    ],
)
def test_a_control_differs_from_its_method(model, control):
    method = control.replace(":", "-").partition("-")[0]
    assert not torch.equal(fit(control, model)[1], fit(method, model)[1])


def test_prototypes_without_adapters_train_the_whole_backbone(tmp_path, backbone, tasks):
    stage, plain = {BASE: {"also_trains": ["backbone"]}}, {"encoder": {"adapter_width": 0}}
    config = load_config(write_config(tmp_path, backbone, tasks, stage, "published", plain))
    model = Model.load(Checkpoint.load(train(config)))
    assert not any("adapter" in name for name in model.parts[BASE])
    assert not model.parts[BASE]["layer.0.qkv.weight"].equal(model.frozen["layer.0.qkv.weight"])


def test_the_nu_study_trains_leopard_for_each_threshold(tmp_path, backbone, tasks):
    found = dict(studies.nu_study(load_config(write_config(tmp_path, backbone, tasks)), [0, 2]))
    assert list(found) == ["ν = 0", "ν = 2"]
    rates = [
        Checkpoint.load(tmp_path / f"run/nu-{x}/checkpoint").read()[1]["leopard"] for x in (0, 2)
    ]
    assert [len(part["step_rates"]) for part in rates] == [6, 4]


def test_the_leave_one_out_study_drops_each_task_in_turn(tmp_path, backbone, tasks):
    config = load_config(write_config(tmp_path, backbone, tasks, {"leopard": {"updates": 1}}))
    found = dict(studies.leave_one_out_study(config))
    assert list(found) == ["all tasks", *(f"without task{n}" for n in range(4))]
    record = (tmp_path / "run/without-task2/checkpoint/training.json").read_text()
    assert '"task1": {' in record
    assert '"task2": {' not in record


def test_gradients_tell_the_same_task_from_a_different_one(tmp_path, backbone, tasks):
    stage = {"same-different": {"updates": 8, "episodes_per_update": 1, "rate": 0.01}}
    validation = {"tasks": ["task[234]"], "draws": 6}
    config = write_config(tmp_path, backbone, tasks, stage, "published", validation=validation)
    assert dict(studies.same_different_study(load_config(config), [10]))["k = 10"] > 55


def test_the_embedding_study_scores_what_grad2task_reads_and_what_it_makes(
    tmp_path, backbone, tasks
):
    validation = {"tasks": ["task[2-4]"], "draws": 3, "shots": 3}
    config = write_config(tmp_path, backbone, tasks, {"grad2task": {}}, validation=validation)
    found = dict(studies.embedding_study(load_config(config), [8]))
    assert list(found) == ["features, k = 8", "embedding, k = 8"]
    assert found["features, k = 8"] > 55
