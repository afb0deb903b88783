"""Run a batch that mixes classifiers in torch: on a GPU, and wherever ONNX Runtime cannot."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from handful.core.backbones.encoder import TOKEN_BUDGETS, Encoder
from handful.core.data.tokens import Tokens
from handful.core.devices import is_out_of_memory
from handful.core.learning.model import BASE, Model
from handful.core.runtime.base import CompiledEncoder, Engine, compact


class TorchEngine(Engine):
    """For classifiers that differ in their adapters' weights alone. They share one pass."""

    def __init__(self, model: Model) -> None:
        self.name = "torch-bf16" if model.precision == torch.bfloat16 else "torch"
        self.token_budget, self._fixed = TOKEN_BUDGETS[model.device.type], model.fixed
        self.short_budget = self.token_budget

    @staticmethod
    def supports(model: Model, encoder: Encoder) -> bool:
        return model.fixed.vector(encoder) is not None

    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        vector = self._fixed.vector(encoder)
        assert vector is not None
        vector = compact(vector.detach().to(model.precision))
        return CompiledEncoder(self, encoder.without_transformer(), vector, vector.nbytes)

    @torch.no_grad()
    def pool(self, shares: Mapping[CompiledEncoder, Sequence[Tokens]]) -> Tensor:
        vectors = [x.adapters for x, own in shares.items() for _ in own if x.adapters is not None]
        chunks = [chunk for own in shares.values() for chunk in own]
        return _halving(lambda x: self._fixed.mixed(vectors[x], chunks[x]), 0, len(chunks))


class SerialEngine(TorchEngine):
    """For any other encoder, such as the papers' own forms: one classifier after another."""

    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        own = encoder.changes(model.encoder(BASE).weights)
        return CompiledEncoder(self, encoder, None, sum(x.nbytes for y in own for x in y.values()))

    @torch.no_grad()
    def pool(self, shares: Mapping[CompiledEncoder, Sequence[Tokens]]) -> Tensor:
        def part(encoder: Encoder, chunks: Sequence[Tokens], rows: slice) -> Tensor:
            return encoder.pool(chunks[rows])

        return torch.cat(
            [_halving(partial(part, x.encoder, own), 0, len(own)) for x, own in shares.items()]
        )


def _halving(pool: Callable[[slice], Tensor], start: int, stop: int) -> Tensor:
    """A card may be shared with a worker, so a batch that fitted before may not fit now."""
    try:
        return pool(slice(start, stop))
    except RuntimeError as error:
        if stop - start == 1 or not is_out_of_memory(error):
            raise
    # Outside the handler, whose traceback keeps the failed batch's memory.
    middle = (start + stop) // 2
    return torch.cat([_halving(pool, start, middle), _halving(pool, middle, stop)])
