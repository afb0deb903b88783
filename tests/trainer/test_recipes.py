import shutil

import pytest

from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.learning.run import Run
from handful.trainer.config import RECIPES, EpisodeConfig, ValidationConfig, load_config
from handful.trainer.experiments.ablations import ABLATIONS
from handful.trainer.hub import resolve
from handful.trainer.train import train
from tests import tiny

# grad2task-ablations holds every stage of grad2task-paper, as a test below checks.
PAPERS = {"leopard-paper", "proto-bert", "mt-bert", "pn-bert", "grad2task-ablations"}
OURS = {
    "shipped",
    "multilingual",
    "large",
    "continued",
    "mt-small",
    "grad2task-longer",
    "grad2task-studies",
    "leopard-studies",
    "prototype-longer",
}


def test_every_recipe_is_valid_and_tried():
    assert {path.stem for path in RECIPES.glob("*.toml")} == {*PAPERS, *OURS, "grad2task-paper"}
    assert all(load_config(name).model.backbone.revision for name in OURS)
    assert all(resolve(entry) for name in PAPERS for entry in load_config(name).tasks.hub)
    paper, ablations = load_config("grad2task-paper"), load_config("grad2task-ablations")
    shared = {name: ablations.stages[name] for name in paper.stages}
    assert ablations.model_copy(update={"stages": shared}) == paper


def test_the_baselines_have_the_dropout_of_the_papers_table_7():
    found = {
        x: load_config(x).model.encoder.dropout.model_dump() for x in ("proto-bert", "mt-bert")
    }
    assert found["proto-bert"] == {"attention": 0.3, "hidden": 0.2, "output": 0.2}
    assert found["mt-bert"] == {"attention": 0.2, "hidden": 0.1, "output": 0.1}


def test_a_config_extends_a_recipe_table_by_table_but_has_its_own_stages(tmp_path):
    (tmp_path / "ours.toml").write_text(
        'extends = "multilingual"\nvalidation.draws = 7\nstages.prototype.updates = 1\n'
    )
    ours, recipe = load_config(tmp_path / "ours.toml"), load_config("multilingual")
    assert ours.validation == load_config("shipped").validation.model_copy(update={"draws": 7})
    assert (ours.model, list(ours.stages)) == (recipe.model, ["prototype"])


def test_the_control_and_the_ablations_train_for_as_many_episodes_as_grad2task():
    def episodes(recipe, stage):
        found = load_config(recipe).stages[stage]
        return found.updates * found.episodes_per_update

    found = {episodes("grad2task-studies", method.name) for method in ABLATIONS}
    assert found | {episodes("prototype-longer", "prototype")} == {episodes("shipped", "grad2task")}


@pytest.mark.large
@pytest.mark.parametrize("recipe", sorted(PAPERS))
def test_a_paper_recipe_takes_real_steps_on_bert_base(recipe, tmp_path):
    """The recipe's own model and optimiser, on two updates of a few short texts."""
    (tmp_path / "tasks").mkdir()
    for name, labels in (("mnli", tiny.KEYWORDS[:2]), ("rte", tiny.KEYWORDS[2:4])):
        rows = [f"{word} {label},{label}\n" for label in labels for word in tiny.KEYWORDS]
        (tmp_path / "tasks" / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    config = load_config(recipe)
    episode = EpisodeConfig(shots=(2, 2), queries=1)
    short = {"updates": 2, "episodes_per_update": 1, "episode": episode}
    local = {"folders": (tmp_path / "tasks",), "hub": (), "include": ("*",)}
    changes = {
        "output": tmp_path / "run",
        "tasks": config.tasks.model_copy(update=local),
        "validation": ValidationConfig(),
        "stages": {name: stage.model_copy(update=short) for name, stage in config.stages.items()},
    }
    model = Model.load(Checkpoint.load(train(config.model_copy(update=changes))))
    shutil.rmtree(tmp_path / "run")  # Gigabytes, which pytest would keep.

    assert (model.backbone.architecture.layers, model.backbone.architecture.width) == (12, 768)
    for stage in config.stages:
        # Every bias starts as the backbone's, or else as zero.
        part = model.parts[stage]
        biases = [name for name in part if name.endswith(".bias")]
        assert any((part[name] != model.frozen.get(name, 0)).any() for name in biases), stage
    if "leopard" in config.stages:
        rates = model.parts["leopard"]["step_rates"]
        assert rates.shape == (16, 5)  # The authors' code has a pooler too, and so 17.
        assert len(rates.unique()) > 1
    if "grad2task" in config.stages:
        assert METHODS["grad2task"].features(model, tiny.support(model, each=2), Run()).shape == (
            24,
            24_576,
        )
