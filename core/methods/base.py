"""The interface that the trainer and the service share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import torch
from torch import Tensor

from handful.core.encoder import Encoder
from handful.core.errors import InputError
from handful.core.fitted import Fitted
from handful.core.head import SUPPORT_FEATURES, head_logits
from handful.core.model import Model
from handful.core.support import Support
from handful.core.tokens import Tokens
from handful.core.weights import Weights, rounded


class Method(ABC):
    """Turns a support set into a classifier. Holds no state, so one serves every thread."""

    name: str

    @property
    def adapts(self) -> bool:
        """Whether a classifier's encoder depends on its examples."""
        return True

    @abstractmethod
    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        """This method's part of a checkpoint, before meta-training."""

    @abstractmethod
    def build(self, model: Model, support: Support, random: Random) -> Weights:
        """A classifier's weights, differentiable with respect to the method's part."""

    def encoder(self, model: Model, weights: Weights, random: Random | None = None) -> Encoder:
        """The encoder as the classifier with these weights sees it."""
        return model.encoder(self.name, random).overlaid(weights)

    def score(self, model: Model, weights: Weights, features: Tensor) -> Tensor:
        """Features [B, D] -> logits [B, N]."""
        return head_logits(weights, features)

    def with_steps(self, steps: int) -> "Method":
        raise InputError(f"steps: only leopard takes steps, and the method is {self.name}.")

    def fit(self, model: Model, support: Support, seed: int = 0) -> Fitted:
        with torch.no_grad():
            weights = dict(self.build(replace(model, dropout=False), support, Random(seed)))
        features, multi_label = weights.pop(SUPPORT_FEATURES, None), support.label_sets is not None
        return Fitted(self.name, support.labels, rounded(weights), multi_label, features)

    def logits(self, model: Model, fitted: Fitted, texts: Sequence[Tokens]) -> Tensor:
        """[len(texts), N], in the order of `fitted.labels`."""
        with torch.no_grad():
            return self.score(model, fitted.weights, self.encoder(model, fitted.weights)(texts))
