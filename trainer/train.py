"""Run a config's stages and write the checkpoint."""

import json
import logging
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from handful.core.backbones.loading import load_backbone
from handful.core.devices import choose_precision
from handful.core.errors import InputError
from handful.core.files import write_atomically
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods.prototype import Prototype
from handful.core.learning.model import BASE, Model
from handful.trainer import questions
from handful.trainer.calibration import Validator
from handful.trainer.catalogue import find_objective
from handful.trainer.config import TrainConfig
from handful.trainer.corpus import Corpus, load_corpus, load_validation
from handful.trainer.episodes import Sampler
from handful.trainer.evaluation.parent import compare_with_parent
from handful.trainer.learner import StageState
from handful.trainer.processes import join_processes
from handful.trainer.scoring import Reading
from handful.trainer.splits import Splits
from handful.trainer.stage import Stage
from handful.trainer.tasks import Task

logger = logging.getLogger(__name__)


def train(config: TrainConfig, only: Collection[str] = (), given: Sequence[Task] = ()) -> Path:
    """Train or resume the stages, and return the folder of the checkpoint.

    With `only`, other stages do not run; the checkpoint still takes those that have finished.
    The tasks that are `given` join those of the config.
    """
    if unknown := set(only) - set(config.stages):
        raise InputError(f"The config has no stage {', '.join(sorted(unknown))}.")
    corpus = load_corpus(config.tasks, config.validation, given)
    validates = corpus.validation or config.validation.choose
    if (config.calibrate or config.rate_factors) and not validates:
        raise InputError("calibrate and rate_factors need validation tasks. Set validation.tasks.")
    parent = Checkpoint.find(config.parent) if config.parent else None
    inherited = parent.read()[1] if parent else {}
    if config.rate_factors and "leopard" not in {*config.stages, *inherited}:
        raise InputError("rate_factors: there is no [stages.leopard] for them to apply to.")
    with join_processes(config.device) as processes:
        backbone = load_backbone(config.model.backbone)
        precision = choose_precision(config.precision, processes.device)
        model = Model.of(config.model, backbone, processes.device, precision)
        generator = torch.Generator().manual_seed(config.seed)
        model = model.with_parts({BASE: Prototype().new_weights(model, generator), **inherited})

        if config.tasks.ask:
            made = questions.question_tasks(corpus.training, config.tasks.questions, model.device)
            corpus = replace(corpus, training=[*corpus.training, *made])

        stages = []
        planned = model
        for name in sorted(config.stages, key=lambda name: name != BASE):
            shape = config.stages[name].episode
            sampler = Sampler(
                corpus.training, config.tasks, shape, backbone.tokenizer, config.max_tokens
            )
            objective = find_objective(name, corpus.training, sampler)
            stages.append(Stage(objective, config, corpus, sampler, processes))
            stages[-1].check(planned)
            planned = planned.with_parts({name: planned.parts.get(name, {})})

        folder = config.output / "checkpoint"
        history: dict[str, StageState] = {}
        for stage in stages:
            name = stage.objective.name
            learner = stage.resume(model)
            if learner.progress.updates < stage.config.updates:
                if not only or name in only:
                    stage.train(model, learner)
                elif name == BASE:
                    raise InputError(f"The other stages build on {BASE}. Finish that one first.")
                else:
                    continue
            model = model.with_parts({name: learner.best})
            history[name] = learner.progress
            if processes.leads:
                model.checkpoint().save(folder)
                _write_record(folder / "training.json", config, corpus, history, parent)
        if len(history) == len(stages) and processes.leads:
            model = _finished(model, config, corpus.validation, given)
            model.checkpoint().save(folder)
            if parent:
                compare_with_parent(model, parent, config, corpus.validation)
        return folder


def _finished(
    model: Model, config: TrainConfig, tasks: Sequence[Splits], given: Sequence[Task]
) -> Model:
    """With the rates and corrections that validation teaches, if there is enough of it."""
    if not (config.rate_factors or config.calibrate):
        return model
    rows, asked = sum(len(task.test) for task in tasks), config.validation
    if len(tasks) < asked.least_tasks or rows < asked.least_rows:
        logger.warning(
            "The rates' factor and the corrections need %d validation tasks (least_tasks) and %d "
            "test rows (least_rows), and there are %d and %d. The checkpoint keeps %s.",
            *(asked.least_tasks, asked.least_rows, len(tasks), rows),
            "its parent's" if config.parent else "the defaults, which suit no model exactly",
        )
        return model
    validator = Validator(Reading(config.max_tokens))
    if config.rate_factors:
        model = validator.with_best_rates(model, tasks, config.rate_factors)
    return (
        validator.calibrated(model, [*tasks, *_uncut(config, given)]) if config.calibrate else model
    )


def _uncut(config: TrainConfig, given: Sequence[Task]) -> list[Splits]:
    """The validation tasks that have more labels than validation keeps, with them all.

    Corrections learned on a few labels alone are far off on many.
    """
    rows, kept = 2 * config.validation.test_rows, config.validation.max_labels
    tasks = load_validation(config, given, max_labels=sys.maxsize, draws=1, test_rows=rows)
    return [task for task in tasks if len({x.labels for x in task.test}) > kept]


def _write_record(
    path: Path,
    config: TrainConfig,
    corpus: Corpus,
    history: Mapping[str, StageState],
    parent: Checkpoint | None,
) -> None:
    """What a model card needs. It names no local path, so it can be published."""
    paths: dict[str, Any] = {"folders": True, "questions": {"file", "scores"}}
    record = {
        "config": config.model_dump(
            mode="json", exclude={"output": True, "parent": True, "tasks": paths}
        ),
        "parent": parent and parent.hash,
        "stages": {name: asdict(progress) for name, progress in history.items()},
        "training_tasks": {
            task.name: {"rows": len(task.examples)}
            | task.about.model_dump(include={"kind", "source", "credit", "licence"})
            for task in corpus.training
            if task.about.kind != questions.KIND
        },
        "question_tasks": sum(x.about.kind == questions.KIND for x in corpus.training),
        "validation_tasks": [splits.name for splits in corpus.validation],
    }
    write_atomically(path, json.dumps(record, indent=1).encode() + b"\n")
