"""Run a batch that mixes classifiers through one ONNX graph, on a CPU."""

import threading
from collections.abc import Mapping, Sequence
from math import prod
from typing import cast

import onnxruntime
import torch
from torch import Tensor

from handful.core.backbones.bert import Bert
from handful.core.backbones.encoder import Encoder
from handful.core.data.tokens import Tokens
from handful.core.learning.model import Model
from handful.core.runtime.base import CompiledEncoder, Engine, compact
from handful.core.runtime.feeds import feeds
from handful.core.runtime.graph import Array, Graph, adapter_inputs, graph_refusal

# Protocol buffers hold 2 GB at most, and copy what they hold.
EMBEDDED_BYTES = 1024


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

    @staticmethod
    def supports(model: Model, encoder: Encoder) -> bool:
        plain_cpu = model.device.type == "cpu" and model.precision == torch.float32
        # The graph holds the backbone as constants.
        _, backbone_changes = encoder.changes(model.frozen)
        return plain_cpu and not backbone_changes and not graph_refusal(model, encoder)

    def __init__(self, model: Model, threads: int, *, int8: bool) -> None:
        self.name = "onnx-int8" if int8 else "onnx-fp32"
        bert, spec = cast(Bert, model.backbone), model.spec.encoder
        graph = Graph(bert, spec, model.frozen, int8=int8)
        large = {name: x for name, x in graph.constants.items() if x.nbytes > EMBEDDED_BYTES}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in large.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(large), values)
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
        options.log_severity_level = 3
        # Between batches the cores belong to the event loop and to adaptation.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        content = graph.model(embed_above=EMBEDDED_BYTES).SerializeToString()
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._inputs = {x.name for x in self._session.get_inputs()}
        self._shapes = adapter_inputs(bert.architecture, spec)
        self._pooling, self._segment_types = spec.pooling, bert.segment_types
        self._stack = Stack(self._shapes)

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
        [pooled] = self._session.run(None, inputs | self._stack.of(list(shares)))
        return (
            torch.from_numpy(pooled).view(len(pooled), len(chunks), -1).transpose(0, 1).flatten(1)
        )
