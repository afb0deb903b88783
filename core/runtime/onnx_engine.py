"""Run a batch that mixes classifiers through one ONNX graph, on a CPU."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import cast

import torch
from torch import Tensor

from handful.core.backbones.bert import Bert
from handful.core.backbones.encoder import Encoder
from handful.core.data.tokens import Tokens
from handful.core.learning.model import Model
from handful.core.runtime.base import CompiledEncoder, Engine, compact
from handful.core.runtime.feeds import feeds
from handful.core.runtime.graph import Array, adapter_inputs, graph_refusal
from handful.core.runtime.sessions import Sessions, open_session

SHORT_TOKENS_A_THREAD = 32


class Stack(threading.local):
    """Some classifiers' adapters as the graph's inputs, kept for each thread's next batch."""

    def __init__(self, shapes: Mapping[str, tuple[int, int]]) -> None:
        self._shapes, self._buffer = shapes, torch.empty(0)
        self._encoders: list[CompiledEncoder] = []
        self._inputs: dict[str, Array] = {}

    def of(self, encoders: list[CompiledEncoder]) -> dict[str, Array]:
        if self._shapes and encoders != self._encoders:
            packs = [x.adapters for x in encoders if x.adapters is not None]
            self._encoders, self._inputs = encoders, self._fill(packs)
        return self._inputs

    def _fill(self, packs: Sequence[Tensor]) -> dict[str, Array]:
        if len(self._buffer) < (needed := len(packs) * packs[0].numel()):
            self._buffer = torch.empty(needed)
        names, count = list(self._shapes), len(packs[0])
        sizes = [prod(self._shapes[name]) for name in names[:4]]
        areas = self._buffer[:needed].split([count * len(packs) * size for size in sizes])
        inputs: dict[str, Array] = {}
        for part, area in enumerate(areas):
            table = area.view(count, len(packs), -1)
            for index, pack in enumerate(packs):
                table[:, index] = pack.narrow(1, sum(sizes[:part]), sizes[part])
            arrays = table.numpy().reshape(count, len(packs), *self._shapes[names[part]])
            inputs |= zip(names[part::4], arrays, strict=True)
        return inputs


class OnnxEngine(Engine):
    # A larger batch is barely faster, and a single text may have to wait for it.
    token_budget = 512
    frees_lock = True

    @staticmethod
    def supports(model: Model, encoder: Encoder) -> bool:
        plain_cpu = model.device.type == "cpu" and model.precision == torch.float32
        # The graph holds the backbone as constants.
        _, backbone_changes = encoder.changes(model.frozen)
        return plain_cpu and not backbone_changes and not graph_refusal(model, encoder)

    def __init__(self, model: Model, threads: int, *, int8: bool) -> None:
        self.name = "onnx-int8" if int8 else "onnx-fp32"
        bert, spec = cast(Bert, model.backbone), model.spec.encoder
        self.sessions = Sessions(partial(open_session, model, int8=int8), threads)
        self.short_budget = min(self.token_budget, SHORT_TOKENS_A_THREAD * self.sessions.half)
        self._inputs = {x.name for x in self.sessions.wide.get_inputs()}
        self._shapes = adapter_inputs(bert.architecture, spec)
        self._pooling, self._segment_types = spec.pooling, bert.segment_types
        self._stack = Stack(self._shapes)

    def expect_sharing(self) -> None:
        self.sessions.narrow()

    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        adapters = self._pack(encoder)
        return CompiledEncoder(self, encoder.without_transformer(), adapters, adapters.nbytes)

    def _pack(self, encoder: Encoder) -> Tensor:
        """[adapters, the values of one]."""
        if not self._shapes:
            return torch.empty(0)
        packed = torch.cat([encoder.weights[name].t().flatten() for name in self._shapes])
        return compact(packed.view(len(self._shapes) // 4, -1))

    def pool(self, shares: Mapping[CompiledEncoder, Sequence[Tokens]]) -> Tensor:
        chunks = [chunk for share in shares.values() for chunk in share]
        inputs = feeds(
            [chunk.ids for chunk in chunks],
            [chunk.second_start for chunk in chunks],
            [len(share) for share in shares.values()],
            pooling=self._pooling,
            segment_types=self._segment_types,
        )
        inputs = {name: x for name, x in inputs.items() if name in self._inputs}
        [pooled] = self.sessions.current().run(None, inputs | self._stack.of(list(shares)))
        return (
            torch.from_numpy(pooled).view(len(pooled), len(chunks), -1).transpose(0, 1).flatten(1)
        )
