"""What an engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from handful.core.backbones.batch import by_length, in_order
from handful.core.backbones.encoder import Encoder, Watch
from handful.core.data.tokens import Tokens
from handful.core.learning.model import Model


@dataclass(frozen=True, eq=False)
class CompiledEncoder:
    """A classifier's encoder, in the form that its engine runs."""

    engine: "Engine"
    encoder: Encoder
    """Where there are `adapters`, it only turns pooled chunks into features."""
    adapters: Tensor | None
    size: int
    """The bytes that it does not share with its model."""

    @torch.no_grad()
    def __call__(self, texts: Sequence[Tokens], watch: Watch | None = None) -> Tensor:
        """Features [len(texts), D], encoded on the caller's thread."""
        chunks = [chunk for text in texts for chunk in text.chunks]
        groups = list(by_length(chunks, self.engine.token_budget))
        pooled = []
        for group in groups:
            if watch:
                watch(sum(len(chunks[i]) for i in group))
            pooled.append(self.engine.pool({self: [chunks[i] for i in group]}))
        return self.features(in_order(pooled, groups), texts)

    def features(self, pooled: Tensor, texts: Sequence[Tokens]) -> Tensor:
        return self.encoder.features(pooled, texts)


class Engine(ABC):
    name: str
    token_budget: int
    short_budget: int
    """Of a batch of small calls at low priority, since their replies are written in one burst."""
    half_lanes = 0
    """How many cores a batch has when two run side by side, if they can."""
    frees_lock = False
    """Whether `pool` leaves the interpreter's lock free, and so may run at a low priority."""

    @abstractmethod
    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        """The encoder in the form that `pool` takes."""

    @abstractmethod
    def pool(self, shares: Mapping[CompiledEncoder, Sequence[Tokens]]) -> Tensor:
        """`Encoder.pool` of every classifier's chunks, one classifier after another."""


def compact(weights: Tensor) -> Tensor:
    """In fp16 where that loses nothing."""
    lossless = weights.dtype == torch.float32 and weights.half().float().equal(weights)
    return weights.half() if lossless else weights
