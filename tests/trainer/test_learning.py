from dataclasses import replace
from random import Random
from statistics import fmean

import pytest
import torch

from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.grad2task import CENTRE, factor
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.trainer.config import TasksConfig, load_config
from handful.trainer.corpus import load_corpus
from handful.trainer.episodes import Sampler
from handful.trainer.objectives import query_loss
from handful.trainer.prototype_loss import prototype_loss
from handful.trainer.tasks import About, read_task
from handful.trainer.train import train
from tests import tiny
from tests.runs import EPISODE, write_config

NO_VALIDATION = {"tasks": []}


def trained_model(*arguments, **changes):
    config = load_config(write_config(*arguments, **changes))
    return Model.load(Checkpoint.load(train(config))), config


def at_start(model, stage):
    if stage == BASE:
        model = Model.of(model.spec, model.backbone)
    weights = METHODS[stage].new_weights(model, torch.Generator().manual_seed(0))
    return model.with_parts({stage: weights})


@pytest.mark.parametrize("form", tiny.FORMS)
@pytest.mark.parametrize("stage", METHODS)
def test_each_stage_lowers_the_loss_on_unseen_episodes(tmp_path, backbone, tasks, stage, form):
    # The published forms start from random networks, which take longer to get going.
    settings = {stage: {"updates": 50 if form == "shipped" else 100, "rate": 0.01}}
    changes = {"encoder": {"output_widths": []}} if stage == "leopard" else {}
    model, config = trained_model(
        tmp_path, backbone, tasks, settings, form, changes, validation=NO_VALIDATION
    )
    # Sentences that training never saw.
    unseen = tiny.write_tasks(tmp_path / "unseen", seed=1000)
    fresh = [read_task(path.stem, path) for path in sorted(unseen.iterdir())]
    sampler = Sampler(
        fresh, config.tasks, config.stages[stage].episode, model.backbone.tokenizer, 32
    )

    @torch.no_grad()
    def loss(model):
        draws = map(Random, range(40))
        return fmean(
            float(query_loss(METHODS[stage], model, sampler.episode(x), None, Run(x)))
            for x in draws
        )

    assert loss(model) < 0.97 * loss(at_start(model, stage))


def changed(model, stage):
    """The kinds of weight in the stage's part, each of which must have moved."""
    before = {**model.frozen, **at_start(model, stage).learned(stage)}
    kinds = {}
    for name, tensor in model.parts[stage].items():
        kind = next((x for x in ("adapter", "norm") if f"{x}." in name), name.partition(".")[0])
        kind = "modulate" if name.startswith("modulate.") else kind
        kinds[kind] = kinds.get(kind, False) or not tensor.equal(before[name])
    assert all(kinds.values()), kinds
    return set(kinds)


def test_each_stage_changes_exactly_its_stated_weights(tmp_path, backbone, tasks):
    first = {BASE: {"also_trains": ["norms"]}}
    later = {"grad2task": {}, "leopard": {"also_trains": ["backbone"], "log_step_rates": False}}
    alone, _ = trained_model(tmp_path / "alone", backbone, tasks, first, "published")
    model, _ = trained_model(tmp_path / "all", backbone, tasks, first | later, "published")
    assert changed(model, BASE) == {"adapter", "norm", "output"}
    assert changed(model, "grad2task") == {"task", "modulate"}
    assert changed(model, "leopard") == {
        "g",
        "h",
        "step_rates",
        "embeddings",
        "layer",
        "norm",
        "pooler",
    }
    assert model.parts["leopard"]["step_rates"].min() >= 1e-8
    assert all(x.equal(model.parts[BASE][name]) for name, x in alone.parts[BASE].items())


def test_the_anchor_holds_single_texts_near_the_backbone(tmp_path, backbone, tasks):
    def drift(anchor):
        stage = {BASE: {"updates": 30, "rate": 0.01, "anchor": anchor, "splits": 3}}
        model, _ = trained_model(
            tmp_path / str(anchor), backbone, tasks, stage, validation=NO_VALIDATION
        )
        texts = tiny.texts(model)
        return torch.dist(model.encoder(BASE)(texts), at_start(model, BASE).encoder(BASE)(texts))

    assert drift(100) < drift(0) / 2


def test_the_anchor_holds_a_continued_run_near_its_parent(tmp_path, backbone, tasks):
    parent, stage = tiny.shaken(tiny.new_model(backbone, precision=torch.float32)), {"anchor": 100}
    parent.checkpoint().save(tmp_path / "parent")
    stages = {BASE: stage | {"updates": 30, "rate": 0.003}}
    config = load_config(write_config(tmp_path, backbone, tasks, stages, validation=NO_VALIDATION))
    folder = train(config.model_copy(update={"parent": str(tmp_path / "parent")}))
    models = Model.load(Checkpoint.load(folder)), parent, at_start(parent, BASE)
    continued, before, bare = (x.encoder(BASE)(tiny.texts(parent)) for x in models)
    assert torch.dist(continued, before) < torch.dist(continued, bare) / 2


def test_mixed_precision_follows_fp32(tmp_path, backbone, tasks):
    exact, quick = (
        trained_model(tmp_path / x, backbone, tasks, validation=NO_VALIDATION, precision=x)[0]
        for x in ("fp32", "bf16")
    )
    name = "layer.2.adapter.1.up.weight"
    moves = [model.parts[BASE][name].flatten() for model in (exact, quick)]
    assert 0.9 < torch.cosine_similarity(*moves, dim=0) < 1


def test_validation_tasks_and_rows_are_kept_from_training(tmp_path, backbone, tasks):
    validation = {"tasks": ["task[34]"], "share": 0.3, "shots": 2}
    config = load_config(write_config(tmp_path, backbone, tasks, validation=validation))
    corpus = load_corpus(config.tasks, config.validation)
    assert [task.name for task in corpus.training] == ["task0", "task1", "task2"]
    assert len(corpus.validation) == 5
    trained_on = {id(example) for task in corpus.training for example in task.examples}
    for splits in corpus.validation:
        supports = {id(x) for support in splits.supports.values() for x in support}
        assert not trained_on & (supports | set(map(id, splits.test)))
        assert not supports & set(map(id, splits.test))


@pytest.mark.parametrize("term", ["names_alone", "scope"])
def test_each_of_the_first_stages_terms_lowers_its_own_loss(tmp_path, backbone, tasks, term):
    episode = EPISODE | {"off_topic": 4}
    corpus = [
        replace(read_task(x.stem, x), about=About(kind=x.stem)) for x in sorted(tasks.iterdir())
    ]

    def own_loss(weight):
        stage = {"updates": 20, "rate": 0.01, "episode": episode, "fewer_shots": 0.5, "splits": 2}
        stages, folder = {BASE: stage | {term: weight}}, tmp_path / str(weight)
        config = load_config(
            write_config(folder, backbone, tasks, stages, validation=NO_VALIDATION)
        )
        config = config.model_copy(update={"tasks": TasksConfig()})
        model, stage = Model.load(Checkpoint.load(train(config, given=corpus))), config.stages[BASE]
        sampler = Sampler(corpus, config.tasks, stage.episode, model.backbone.tokenizer, 32)

        @torch.no_grad()
        def loss(weight):
            trials = [(sampler.episode(x), Run(x)) for x in map(Random, range(1000, 1020))]
            return prototype_loss(model, model, trials, stage.model_copy(update={term: weight}))

        return loss(1) - loss(0)

    assert 0 < own_loss(10) < 0.97 * own_loss(0)


def test_episodes_encoded_together_lose_as_much_as_apart(tmp_path, backbone, tasks):
    terms = {"anchor": 1, "names_alone": 1, "splits": 3, "fewer_shots": 0.5}
    config = load_config(write_config(tmp_path, backbone, tasks, {BASE: terms}))
    model, stage = tiny.shaken(tiny.new_model(backbone)), config.stages[BASE]
    corpus = load_corpus(config.tasks, config.validation).training
    sampler = Sampler(corpus, config.tasks, stage.episode, model.backbone.tokenizer, 32)

    def loss(*seeds):
        trials = [(sampler.episode(x), Run(x)) for x in map(Random, seeds)]
        return float(prototype_loss(model, tiny.shaken(model), trials, stage))

    assert loss(0, 1, 2) == pytest.approx(loss(0) + loss(1) + loss(2))


def test_grad2tasks_centre_is_measured_once_and_takes_away_what_tasks_share(
    tmp_path, backbone, tasks
):
    stages, spec = {"grad2task": {}}, {"grad2task": {"centred": True}}
    model, config = trained_model(tmp_path, backbone, tasks, stages, model=spec)
    method, centre = METHODS["grad2task"], model.parts["grad2task"][CENTRE]
    features = method.features(model, tiny.support(model), Run())
    plain = factor(features, model.spec.encoder.adapter_width)
    assert method.network_input(model, features).norm() < 0.9 * plain.norm()

    further = {"parent": str(config.output / "checkpoint"), "output": tmp_path / "further"}
    continued = Checkpoint.load(train(config.model_copy(update=further | {"seed": 1})))
    assert continued.read()[1]["grad2task"][CENTRE].equal(centre)
