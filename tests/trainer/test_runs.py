"""Resuming, several processes, selection and what a run leaves behind."""

import json
from statistics import fmean

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from handful.core.errors import InputError
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, Model
from handful.trainer.config import load_config
from handful.trainer.corpus import load_validation
from handful.trainer.scoring import Reading, score_draws
from handful.trainer.train import train
from tests.runs import write_config
from tests.servers import Process, eventually

DROPOUT = {"encoder": {"dropout": {"attention": 0.1, "hidden": 0.1}}}


def test_a_killed_run_resumes_to_the_very_same_checkpoint(tmp_path, backbone, tasks):
    stages = {BASE: {}, "leopard": {"updates": 60, "save_every": 7, "validate_every": 20}}
    whole, killed = (
        write_config(tmp_path / name, backbone, tasks, stages, model=DROPOUT) for name in "ab"
    )
    process = Process(["handful", "train", killed], {}, tmp_path)
    eventually((tmp_path / "b/run/leopard/state.safetensors").exists)
    process.stop()
    assert "leopard" not in Checkpoint.load(tmp_path / "b/run/checkpoint").read()[1]
    resumed, expected = (Checkpoint.load(train(load_config(x))) for x in (killed, whole))
    assert resumed.hash == expected.hash


def in_two_processes(folder, *command):
    launch = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
    process = Process(["torchrun", *launch, *command], {"GLOO_SOCKET_IFNAME": "lo"}, folder)
    assert process.process.wait() == 0, process.log


def test_processes_end_their_threads_before_python_exits(tmp_path):
    script = """
import pathlib, torch
from handful.trainer.processes import join_processes

def threads():
    return "".join(x.read_text() for x in pathlib.Path("/proc/self/task").glob("*/comm"))

with join_processes("cpu"):
    torch.optim.Adam([torch.zeros(1)])
    assert "gloo" in threads()
assert "gloo" not in threads()
"""
    in_two_processes(tmp_path, "python", "-c", script)


def test_two_processes_train_what_one_does(tmp_path, backbone, tasks, trained):
    config = write_config(tmp_path, backbone, tasks, calibrate=True)
    in_two_processes(tmp_path, "handful", "train", config)
    folder = tmp_path / "run/checkpoint"
    assert_close(
        Checkpoint.load(folder).read()[1], Checkpoint.load(trained).read()[1], atol=1e-4, rtol=0
    )
    two, one = (json.loads((x / "training.json").read_text())["stages"] for x in (folder, trained))
    assert [stage["texts"] for stage in two.values()] == [stage["texts"] for stage in one.values()]


def test_the_checkpoint_holds_the_weights_that_validated_best(tmp_path, backbone, tasks):
    # So high a rate that later is not better.
    stage = {BASE: {"updates": 12, "rate": 0.5, "decay": "none", "validate_every": 1}}
    config = load_config(write_config(tmp_path, backbone, tasks, stage))
    folder = train(config)
    curve = dict(json.loads((folder / "training.json").read_text())["stages"][BASE]["validation"])
    best = max(accuracy for update, accuracy in curve.items() if update)
    assert curve[12] < best
    [task], model = load_validation(config), Model.load(Checkpoint.load(folder))
    assert fmean(
        x.accuracy for x in score_draws(METHODS[BASE], model, task, Reading(32))
    ) == pytest.approx(best)


def test_a_run_leaves_curves_and_a_record(trained):
    curves = EventAccumulator(str(trained.parent / "leopard")).Reload()
    assert [point.step for point in curves.Scalars("train/loss")] == [1, 2, 3, 4]
    assert [point.step for point in curves.Scalars("validation/tasks/task4")] == [0, 2, 4]
    record = json.loads((trained / "training.json").read_text())
    assert list(record["training_tasks"]) == ["task0", "task1", "task2", "task3"]
    assert record["validation_tasks"] == ["task4"]


def test_a_progress_bar_is_shown_on_a_terminal(tmp_path, backbone, tasks):
    config = write_config(tmp_path, backbone, tasks, {BASE: {}})
    terminal = {"TTY_COMPATIBLE": "1", "TERM": "xterm"}
    assert "4/4" in Process(["handful", "train", config], terminal, tmp_path).says("100%").log


def test_stages_can_be_run_apart_and_changed_settings_do_not_resume(
    tmp_path, backbone, tasks, trained
):
    config = load_config(write_config(tmp_path, backbone, tasks, calibrate=True))
    with pytest.raises(InputError, match="Finish that one first"):
        train(config, only=["leopard"])
    for stage in (BASE, "leopard", "grad2task"):
        folder = train(config, only=[stage])
    assert Checkpoint.load(folder).hash == Checkpoint.load(trained).hash
    with pytest.raises(InputError, match="holds a run with other settings"):
        train(config.model_copy(update={"seed": 1}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stages": {BASE: {}, "leopard": {"updats": 1}}}, "stages.leopard.updats: Extra"),
        ({"stages": {BASE: {}, "lepard": {}}}, "'lepard' is not one of"),
        ({"stages": {BASE: {}, "leopard": {"rates": {"gg.": 1}}}}, "starts with 'gg.'"),
        ({"stages": {BASE: {"episode": {"ways": [5, 2]}}}}, "lower bound first"),
        ({"stages": {BASE: {}, "leopard": {"episode": {"shots": [30, 30]}}}}, "30 examples and 31"),
        ({"stages": {BASE: {}, "grad2task-pretrained": {}}}, "same-different first"),
        ({"model": {"encoder": {"adapter_width": 0}}}, "Grad2Task needs adapters"),
        ({"validation": {"tasks": ["typo*"]}}, "no task matches 'typo"),
        ({"validation": {"tasks": ["*"]}}, "No task is left"),
        ({"validation": {}, "calibrate": True}, "need validation tasks"),
        ({"stages": {BASE: {}}, "rate_factors": [2]}, "no .stages.leopard"),
        ({"max_tokens": 500}, "from 16 to 64"),
    ],
)
def test_a_bad_config_is_refused_before_training_starts(
    tmp_path, backbone, tasks, changes, message
):
    with pytest.raises(InputError, match=message):
        train(load_config(write_config(tmp_path, backbone, tasks, **changes)))
    assert not (tmp_path / "run").exists()
