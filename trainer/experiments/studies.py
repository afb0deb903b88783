"""Studies that train a config several times, or score something other than accuracy."""

import shutil
from collections.abc import Iterator, Sequence
from glob import escape
from pathlib import Path
from statistics import fmean

from handful.core.devices import choose_device, choose_precision
from handful.core.errors import InputError
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, Model
from handful.trainer.config import TrainConfig
from handful.trainer.corpus import load_corpus, load_validation
from handful.trainer.experiments import same_different
from handful.trainer.scoring import Reading, score_draws
from handful.trainer.splits import Splits
from handful.trainer.train import train

Finding = tuple[str, float]


def nu_study(config: TrainConfig, nus: Sequence[int]) -> Iterator[Finding]:
    """LEOPARD's validation accuracy for each lowest adapted layer."""
    config = _reduced(config, "leopard")
    validation = load_validation(config)
    first_stage = None
    for nu in nus:
        leopard = config.model.leopard.model_copy(update={"nu": nu})
        model = config.model.model_copy(update={"leopard": leopard})
        run = config.model_copy(update={"model": model, "output": config.output / f"nu-{nu}"})
        # ν plays no part in the first stage, so it is trained once.
        if first_stage and first_stage.exists() and not (run.output / BASE).exists():
            shutil.copytree(first_stage, run.output / BASE)
        yield f"ν = {nu}", _leopard_accuracy(run, validation)
        first_stage = run.output / BASE


def leave_one_out_study(config: TrainConfig) -> Iterator[Finding]:
    """LEOPARD's validation accuracy with every training task, then without each in turn."""
    config = _reduced(config, "leopard")
    validation = load_validation(config)
    whole = config.model_copy(update={"output": config.output / "all-tasks"})
    yield "all tasks", _leopard_accuracy(whole, validation)
    for task in load_corpus(config.tasks, config.validation).training:
        exclude = (*config.tasks.exclude, escape(task.name))
        tasks = config.tasks.model_copy(update={"exclude": exclude})
        output = config.output / f"without-{task.name}"
        run = config.model_copy(update={"tasks": tasks, "output": output})
        yield f"without {task.name}", _leopard_accuracy(run, validation)


def same_different_study(config: TrainConfig, shots: Sequence[int]) -> Iterator[Finding]:
    """ROC AUC, in points, on the validation tasks for each k."""
    config = _reduced(config, same_different.NAME)
    validations = {k: load_validation(config, shots=k) for k in shots}
    model = _load(config, train(config))
    for k, tasks in validations.items():
        yield f"k = {k}", 100 * same_different.same_different_auc(model, tasks, config.max_tokens)


def embedding_study(config: TrainConfig, shots: Sequence[int]) -> Iterator[Finding]:
    """The same for the parent's Grad2Task: do its features, and its embedding, know the task?"""
    model = _load(config, config.parent or train(_reduced(config, "grad2task")))
    if "grad2task" not in model.parts:
        raise InputError("This study needs a parent that has Grad2Task.")
    steps = {"features": same_different.own_features, "embedding": same_different.own_embedding}
    for k in shots:
        tasks = load_validation(config, shots=k)
        for name, embed in steps.items():
            area = same_different.same_different_auc(model, tasks, config.max_tokens, embed)
            yield f"{name}, k = {k}", 100 * area


def _reduced(config: TrainConfig, stage: str) -> TrainConfig:
    if stage not in config.stages:
        raise InputError(f"This study needs a config with [stages.{stage}].")
    stages = {name: config.stages[name] for name in (BASE, stage) if name in config.stages}
    return config.model_copy(update={"stages": stages})


def _load(config: TrainConfig, source: str | Path) -> Model:
    device = choose_device(config.device)
    return Model.load(Checkpoint.find(source), device, choose_precision(config.precision, device))


def _leopard_accuracy(config: TrainConfig, tasks: Sequence[Splits]) -> float:
    model = _load(config, train(config))
    return fmean(
        score.accuracy
        for task in tasks
        for score in score_draws(METHODS["leopard"], model, task, Reading(config.max_tokens))
    )
