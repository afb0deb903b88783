"""What a stage trains, and its loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.learning.methods.base import Method
from handful.core.learning.methods.grad2task import CENTRE, Grad2Task
from handful.core.learning.model import Model
from handful.core.learning.run import Run
from handful.core.weights import Weights
from handful.trainer.config import StageConfig
from handful.trainer.episodes import Episode, Sampler

CENTRE_EPISODES = 64

Trial = tuple[Episode, Run]
EpisodeLoss = Callable[[Model, Episode, StageConfig, Run], Tensor]
Loss = Callable[[Model, Model, Sequence[Trial], StageConfig], Tensor]
"""(the model that learns, the same at the stage's start, some episodes, …) -> their sum."""


@dataclass(frozen=True, eq=False)
class Objective:
    name: str
    """Of the stage, and of the checkpoint's part that it makes."""
    new_weights: Callable[[Model, torch.Generator], dict[str, Tensor]]
    loss: Loss
    method: Method | None
    """What validation scores, if the stage makes classifiers."""
    shares_encoder: bool = False
    """Whether all its episodes are encoded with the same weights, and so may be together."""
    measure: Callable[[Model], Weights] = lambda _: {}
    """The weights that are measured before the first update, and not learned."""


def summed(loss: EpisodeLoss) -> Loss:
    return lambda model, _, trials, config: torch.stack(
        [loss(model, episode, config, run) for episode, run in trials]
    ).sum()


def query_loss(method: Method, model: Model, episode: Episode, _: StageConfig, run: Run) -> Tensor:
    """Build a classifier just as the service does, and score it on the queries."""
    adapted = method.adapt(model, episode.support, run)
    features = method.encoder(model, adapted.adapters, run)(episode.queries)
    answers = torch.tensor(episode.answers, device=model.device)
    return F.cross_entropy(adapted.head(features), answers)


def feature_centre(method: Grad2Task, sampler: Sampler, model: Model) -> Weights:
    """The mean of the training tasks' gradient features. A parent's stands, as its network's."""
    if (centre := model.parts[method.name].get(CENTRE)) is None or centre.any():
        return {}
    supports = (sampler.episode(Random(seed)).support for seed in range(CENTRE_EPISODES))
    found = [method.network_input(model, method.features(model, x, Run())) for x in supports]
    return {CENTRE: torch.stack(found).mean(0)}
