"""`handful train --from`, on a user's own tasks."""

import json
import logging
from itertools import product
from random import Random

import pytest
from torch.testing import assert_close

from handful.client import Client
from handful.core.errors import InputError
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.model import BASE
from handful.core.trust.correction import PART
from handful.trainer.config import TasksConfig, load_config
from handful.trainer.corpus import load_corpus
from handful.trainer.episodes import Sampler
from handful.trainer.evaluation.parent import verdict
from handful.trainer.evaluation.results import Result
from handful.trainer.scoring import Score
from handful.trainer.train import train
from tests import tiny
from tests.deployments import definition, multi_label_definition
from tests.runs import handful, write_config


def parts(folder):
    return Checkpoint.load(folder).read()[1]


def record(folder):
    return json.loads((folder / "training.json").read_text())


def continued(tmp_path, parent, tasks, settings):
    (tmp_path / "ours.toml").write_text(
        f'extends = "continued"\nmax_tokens = 32\noutput = {json.dumps(str(tmp_path / "run"))}\n'
        f"tasks.folders = [{json.dumps(str(tasks))}]\n{settings}"
    )
    return load_config(tmp_path / "ours.toml", str(parent))


def test_a_teams_classifiers_continue_a_checkpoint_in_one_command(server, checkpoint, tmp_path):
    with Client(server.url, server.key) as client:
        for number in range(4):
            labelled = product(tiny.KEYWORDS[number : number + 3], tiny.FILLER[:8])
            examples = [{"text": f"{x} {y} {tiny.FILLER[number]}", "label": x} for x, y in labelled]
            extra = [
                {"text": tiny.FILLER[number], "label": "rare"},
                {"text": "w2 w2", "out_of_scope": True},
            ]
            described = {tiny.KEYWORDS[number]: "w3"}
            client.create(
                f"team{number}", examples + extra, method="prototype", descriptions=described
            )
        tagged = multi_label_definition()["examples"]
        client.create("team-tags", tagged, method="prototype", multi_label=True)
        client.create("others", definition()["examples"], method="prototype")
    (tmp_path / "ours.toml").write_text('extends = "continued"\nmax_tokens = 32')
    command = ("train", "ours.toml", "--from", checkpoint, "--classifiers", "team*")
    reach = {"HANDFUL_URL": server.url, "HANDFUL_API_KEY": server.key}
    run = handful(*command, cwd=tmp_path, **reach)
    folder = tmp_path / run.stdout.strip()

    found = record(folder)
    [held_out] = found["validation_tasks"]
    assert sorted([held_out, *found["training_tasks"]]) == [f"team{x}" for x in range(4)]
    assert {task["rows"] for task in found["training_tasks"].values()} == {25}
    assert found["parent"] == Checkpoint.load(checkpoint).hash
    assert 0 < found["stages"][BASE]["texts"] < 8 * 72
    for said in (
        "Left out team-tags",
        "3 of its 4 labels",
        "keeps its parent's",
        "Under 3 tasks",
    ):
        assert said in run.stderr
    assert f"| {held_out} | 12 |" in (folder.parent / "comparison.md").read_text()

    before = Checkpoint.load(folder).hash
    fewer = handful(*command[:-1], "team[012]", status=1, cwd=tmp_path, **reach)
    assert "holds a run with other settings, tasks" in fewer.stderr
    assert Checkpoint.load(folder).hash == before


def test_training_starts_from_the_parent_and_keeps_what_it_does_not_train(trained, tasks, tmp_path):
    stage = "[stages.prototype]\nupdates = 2\nrate = 1e-5\nwarmup = 0\n"
    config = continued(tmp_path, trained, tasks, f"validation.test_rows = 9\n{stage}")
    ours, theirs = parts(train(config)), parts(trained)
    assert_close(ours[BASE], theirs[BASE], atol=1e-4, rtol=0)
    assert not all(x.equal(theirs[BASE][name]) for name, x in ours[BASE].items())
    for part in ("leopard", "grad2task", PART):
        assert_close(ours[part], theirs[part], atol=0, rtol=0)


def test_a_later_stage_continues_too_and_enough_validation_teaches_corrections(
    trained, tasks, tmp_path
):
    enough = "validation = { least_tasks = 1, least_rows = 20, shots = 4, draws = 1 }\n"
    config = continued(tmp_path, trained, tasks, f"{enough}stages.grad2task.updates = 0")
    ours, theirs = parts(train(config)), parts(trained)
    assert_close(ours["grad2task"], theirs["grad2task"], atol=0, rtol=0)
    assert not all(x.equal(theirs[PART][name]) for name, x in ours[PART].items())
    assert "Accuracy of grad2task" in (tmp_path / "run/comparison.md").read_text()


def test_a_thin_run_without_a_parent_learns_no_corrections(backbone, tasks, tmp_path, caplog):
    validation = {"tasks": ["task4"], "shots": 3, "test_rows": 16}
    path = write_config(
        tmp_path, backbone, tasks, {BASE: {}}, calibrate=True, validation=validation
    )
    with caplog.at_level(logging.WARNING):
        assert PART not in parts(train(load_config(path)))
    assert "there are 1 and 15" in caplog.text


@pytest.mark.parametrize(
    ("count", "each", "held_out", "shots"), [(4, 30, 2, 8), (3, 8, 1, 4), (2, 30, 2, 5)]
)
def test_the_shipped_recipe_finds_validation_among_any_tasks(
    tmp_path, count, each, held_out, shots
):
    tasks = TasksConfig(folders=[tiny.write_tasks(tmp_path, count, each)])
    if count > 3:
        for path in list(tmp_path.iterdir()):
            path.with_stem(f"{path.stem}-copy").write_text(
                path.read_text().replace("\n", "_2\n").replace("label_2", "label")
            )
    corpus = load_corpus(tasks, load_config("shipped").validation)
    assert [len(x.supports[0]) for x in corpus.validation] == [3 * shots] * held_out
    trained_on = {x.text for task in corpus.training for x in task.examples}
    assert not any(x.text in trained_on for task in corpus.validation for x in task.test)


def test_a_config_for_another_model_cannot_continue_the_parent():
    assert load_config("shipped", "shipped").model == Checkpoint.load().read()[0]
    with pytest.raises(InputError, match="differs from that of shipped"):
        load_config("mt-bert", "shipped")
    assert "--from shipped" in handful("train", status=1).stderr


@pytest.mark.parametrize("sizes", [[6], [4, 40, 4], [8] * 6])
@pytest.mark.parametrize("recipe", ["shipped", "continued"])
def test_small_tasks_give_episodes(tmp_path, backbone, sizes, recipe):
    for number, each in enumerate(sizes):
        rows = (f"{label} {number} {row},{label}\n" for label in "ab" for row in range(each))
        (tmp_path / f"{number}.csv").write_text("text,label\n" + "".join(rows))
    config, tasks = load_config(recipe), TasksConfig(folders=[tmp_path])
    corpus, tokenizer = (
        load_corpus(tasks, config.validation),
        tiny.new_model(backbone).backbone.tokenizer,
    )
    # One task of six a label is too small for the later stages of `shipped`.
    for stage in list(config.stages.values())[: len(sizes)]:
        episode = Sampler(corpus.training, tasks, stage.episode, tokenizer, 32).episode(Random(0))
        assert set(episode.answers) == set(episode.support.targets) == {0, 1}
    assert corpus.validation


@pytest.mark.parametrize("recipe", ["shipped", "continued"])
def test_a_mistyped_validation_task_is_refused(tasks, tmp_path, recipe):
    (tmp_path / "ours.toml").write_text(f'extends = "{recipe}"\nvalidation.tasks = ["tsk*"]')
    with pytest.raises(InputError, match="no task matches"):
        load_corpus(TasksConfig(folders=[tasks]), load_config(tmp_path / "ours.toml").validation)


@pytest.mark.parametrize(
    ("gains", "rows", "task", "finding"),
    [
        ([3, 4, 5], 900, "t", "it is better"),
        ([-3, -4, -5], 900, "t", "keep the parent"),
        ([1, 4, 7], 900, "t", "may be chance"),
        ([4, 4, 4], 27, "t", "may be chance"),
        ([3, 4, 5], 900, "t:held out", "will gain less"),
    ],
)
def test_a_gain_is_called_real_only_when_enough_new_tasks_agree(gains, rows, task, finding):
    def results(values):
        return [Result("m", 8, task, False, [Score(0, 70 + x, 0)]) for x in values]

    assert finding in verdict(results(gains), results([0, 0, 0]), rows)
