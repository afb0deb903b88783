"""Prototypical networks (Snell et al. 2017): one forward pass."""

from random import Random

import torch
from torch import Tensor

from handful.core.encoder import new_encoder_weights
from handful.core.head import Embedded, new_metric, prototype_head
from handful.core.methods.base import Method
from handful.core.model import BASE, Model
from handful.core.support import Support
from handful.core.weights import Weights


class Prototype(Method):
    name = BASE

    @property
    def adapts(self) -> bool:
        return False

    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        weights = new_encoder_weights(model.backbone.architecture, model.spec.encoder, generator)
        return weights | new_metric(model.spec.head)

    def build(self, model: Model, support: Support, random: Random) -> Weights:
        encoder = model.encoder(self.name, random)
        embedded = Embedded.of(support, encoder, model.spec.head, support.features)
        return prototype_head(embedded, model.spec.head, model.learned(self.name))
