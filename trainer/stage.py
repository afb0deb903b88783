"""Meta-train one method's weights."""

import hashlib
import math
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean

import safetensors.torch
import torch
from torch import Tensor

from handful.core.backbones.adapters import adapter_weights
from handful.core.errors import InputError
from handful.core.files import write_atomically
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.trainer.config import StageConfig, TrainConfig
from handful.trainer.corpus import Corpus
from handful.trainer.episodes import Sampler
from handful.trainer.learner import Learner
from handful.trainer.monitor import Report, monitor
from handful.trainer.objectives import Objective
from handful.trainer.processes import Processes
from handful.trainer.scoring import Reading, score_draws


@dataclass(frozen=True, eq=False)
class Stage:
    objective: Objective
    run: TrainConfig
    corpus: Corpus
    sampler: Sampler
    processes: Processes

    @cached_property
    def config(self) -> StageConfig:
        stage = self.run.stages[self.objective.name]
        if stage.max_passes is None:
            return stage
        rows = sum(len(task.examples) for task in self.sampler.tasks)
        episodes = [self.sampler.episode(Random(seed)) for seed in range(20)]
        texts = fmean(len(x.support.texts) + len(x.queries) for x in episodes)
        enough = math.ceil(stage.max_passes * rows / (texts * stage.episodes_per_update))
        return stage.model_copy(update={"updates": min(stage.updates, enough)})

    @property
    def state_file(self) -> Path:
        return self.run.output / self.objective.name / "state.safetensors"

    def check(self, model: Model) -> None:
        """Refuse settings that do not suit the model, before any stage has spent time."""
        model.backbone.tokenizer.check(self.run.max_tokens)
        Learner(self._initial_weights(model), self.config, recipe="")

    def resume(self, model: Model) -> Learner:
        """The stage as it was last saved, or at its start."""
        learner = Learner(self._initial_weights(model), self.config, self._recipe(model))
        saved = self.processes.leads and self.state_file.exists()
        state = self.processes.from_leader(self.state_file.read_bytes() if saved else b"")
        if state and not learner.restore(state):
            raise InputError(
                f"{self.state_file.parent} holds a run with other settings, tasks or starting "
                "weights. Choose another --output, or delete that folder to start it again."
            )
        return learner

    def train(self, model: Model, learner: Learner) -> None:
        """Train to the end. `learner.best` is then what validated best, or else the last."""
        config, progress, leads = self.config, learner.progress, self.processes.leads
        name, folder = self.objective.name, self.state_file.parent
        method = self.objective.method if self.corpus.validation else None
        if not progress.updates:
            learner.assign(self.objective.measure(model.with_parts({name: learner.best})))
        with monitor(name, folder, progress.updates, config.updates, leads=leads) as report:
            if method and config.validate_at_start and not progress.updates:
                self._validate(method, model, learner, report)
            while progress.updates < config.updates:
                started = time.monotonic()
                figures = self._update(model, learner)
                report(progress.updates, figures)
                progress.seconds += time.monotonic() - started
                last = progress.updates == config.updates
                validates = last or progress.updates % config.validate_every == 0
                if validates and method:
                    self._validate(method, model, learner, report)
                elif last:
                    learner.keep_as_best()
                if leads and (validates or progress.updates % config.save_every == 0):
                    write_atomically(self.state_file, learner.state())

    def _update(self, model: Model, learner: Learner) -> dict[str, float]:
        count, name = self.config.episodes_per_update, self.objective.name
        # Seeded by its place alone, an episode is the same after a resume and on any process.
        seeds = [f"{self.run.seed}/{name}/{learner.progress.updates}/{x}" for x in range(count)]
        randoms = map(Random, self.processes.share(seeds))
        trials = [(self.sampler.episode(x), Run(x, dropout=True)) for x in randoms]
        # One episode would leave a card idle, and several would fill a processor's memory.
        together = trials and self.objective.shares_encoder and model.device.type != "cpu"
        totals = torch.zeros(2, device=model.device)  # loss, texts
        for some in [trials] if together else [[trial] for trial in trials]:
            learning = model.with_parts({name: learner.weights()})
            loss = self.objective.loss(learning, model, some, self.config) / count
            loss.backward()
            totals[0] += loss.detach()
        totals[1] += sum(len(x.support.texts) + len(x.queries) for x, _ in trials)
        self.processes.add_up([totals, *learner.gradients()])
        learner.progress.texts += int(totals[1])
        return {"train/loss": float(totals[0]), "train/gradient_norm": learner.step()}

    def _validate(self, method: Method, model: Model, learner: Learner, report: Report) -> None:
        weights = {name: tensor.detach() for name, tensor in learner.weights().items()}
        model = model.with_parts({self.objective.name: weights})
        tasks, progress = self.corpus.validation, learner.progress
        accuracies = torch.zeros(len(tasks), device=model.device)
        for index in self.processes.share(range(len(tasks))):
            scores = score_draws(method, model, tasks[index], Reading(self.run.max_tokens))
            accuracies[index] = fmean(score.accuracy for score in scores)
        self.processes.add_up([accuracies])
        mean = float(accuracies.mean())
        figures = {f"validation/tasks/{x.name}": float(accuracies[i]) for i, x in enumerate(tasks)}
        report(progress.updates, figures | {"validation/mean": mean})
        # The start is scored to show what training adds, but a stage's result is a trained one.
        if progress.updates and all(mean >= old for update, old in progress.validation if update):
            learner.keep_as_best()
        progress.validation.append((progress.updates, mean))

    def _initial_weights(self, model: Model) -> dict[str, Tensor]:
        inherited = {**model.backbone.weights, **model.parts[BASE]}
        backbone = model.backbone
        kinds = {
            "adapters": chain(*adapter_weights(backbone.architecture, model.spec.encoder).values()),
            "norms": backbone.norms(),
            "backbone": backbone.weights,
        }
        copied = {name: inherited[name] for x in self.config.also_trains for name in kinds[x]}
        generator = torch.Generator().manual_seed(self.run.seed)
        continued = model.parts.get(self.objective.name, {})
        return model.place({**copied, **self.objective.new_weights(model, generator), **continued})

    def _recipe(self, model: Model) -> str:
        unused = {"leopard", "grad2task"} - {self.objective.name.partition("-")[0]}
        settings = (
            self.run.model_dump_json(include={"seed", "max_tokens"}),
            self.run.tasks.model_dump_json(include={"label_pairs", "balance_kinds", "shares"}),
            self.config.model_dump_json(exclude={"save_every", "validate_at_start", "max_passes"}),
            model.spec.model_dump_json(exclude=unused),
            self.corpus.digest,
        )
        start = {name: tensor.cpu() for name, tensor in model.learned(self.objective.name).items()}
        return hashlib.sha256(
            "".join(settings).encode() + safetensors.torch.save(start)
        ).hexdigest()
