"""Grad2Task's question: do gradients reveal which data set a support set came from?"""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import adapter_names
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.methods.grad2task import Grad2Task
from handful.core.learning.methods.gradient_features import gradient_features, halves, sampler
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.core.weights import linear, new_linear
from handful.trainer.config import StageConfig
from handful.trainer.episodes import Episode, Sampler
from handful.trainer.measures import auroc
from handful.trainer.splits import Splits

NAME = "same-different"
WIDTH = 24
TASKS, SETS = 5, 4


def new_map(episodes: Sampler, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
    architecture, narrow = model.backbone.architecture, model.spec.encoder.adapter_width
    if len(episodes.tasks) < 2 or not narrow:
        raise InputError(f"The stage {NAME} needs adapters, and at least two training tasks.")
    inputs = len(adapter_names(architecture)) * 2 * narrow * architecture.width
    return new_linear("map", inputs, WIDTH, generator)


def embed_task(model: Model, support: Support, random: Random) -> Tensor:
    """[WIDTH], of unit length, from one round of squared gradients with dropout off."""
    features = gradient_features(
        model, model.encoder(BASE), *halves(support), "sampled_fisher", 1, sampler(random)
    )
    # Only directions are compared, and raw squares would vanish beside the map's bias.
    direction = features.flatten() / features.max().clamp(min=torch.finfo(features.dtype).tiny)
    return F.normalize(linear(model.parts[NAME], "map", F.normalize(direction, dim=0)), dim=0)


def same_different_loss(
    episodes: Sampler, model: Model, episode: Episode, _: StageConfig, run: Run
) -> Tensor:
    """Each set must pick a set of its own task over one from each other task."""
    random = run.random
    others = [task for task in episodes.tasks if task is not episode.task]
    tasks = [episode.task, *random.sample(others, min(TASKS - 1, len(others)))]
    supports = [episodes.episode(random, task).support for task in tasks for _ in range(SETS)]
    embeddings = torch.stack([embed_task(model, support, random) for support in supports])
    cosines = (embeddings @ embeddings.T).view(len(tasks), SETS, len(tasks), SETS)
    # [pairs, tasks, tasks]: set `a` of each task against set `b` of every task.
    logits = torch.stack([cosines[:, a, :, b] for a, b in permutations(range(SETS), 2)])
    return -logits.log_softmax(2).diagonal(dim1=1, dim2=2).mean()


def own_embedding(model: Model, support: Support, random: Random) -> Tensor:
    """Grad2Task's own, in one vector."""
    return F.normalize(Grad2Task().task_embedding(model, support, Run(random)).flatten(), dim=0)


def own_features(model: Model, support: Support, random: Random) -> Tensor:
    """What Grad2Task's task network reads, in one vector."""
    method = Grad2Task()
    features = method.network_input(model, method.features(model, support, Run(random)))
    return F.normalize(features.flatten(), dim=0)


@torch.no_grad()
def same_different_auc(
    model: Model,
    tasks: Sequence[Splits],
    max_tokens: int,
    embed: Callable[[Model, Support, Random], Tensor] = embed_task,
) -> float:
    """The chance that two sets of one task are more alike than two sets of different tasks."""
    if len(tasks) < 2 or len(tasks[0].supports) < 2:
        raise InputError("The same/different study needs two validation tasks and two draws.")
    random = Random(0)
    embedded = [
        (task, embed(model, Support.of(x, model.backbone.tokenizer, max_tokens), random))
        for task in tasks
        for x in task.supports.values()
    ]
    cosines: dict[bool, list[float]] = {True: [], False: []}
    for (task, first), (other, second) in combinations(embedded, 2):
        cosines[task is other].append(float(first @ second))
    return auroc(cosines[True], cosines[False])
