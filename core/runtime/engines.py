"""The two ways to run the encoder for prediction: ONNX Runtime on a CPU, and torch anywhere."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import onnxruntime
import torch
from torch import Tensor

from handful.core.batch import by_length, in_order
from handful.core.encoder import TOKEN_BUDGETS, Encoder, bottleneck
from handful.core.model import BASE, Model
from handful.core.runtime.feeds import feeds
from handful.core.runtime.graph import Array, Graph, adapter_inputs
from handful.core.tokens import Tokens

# Protocol buffers hold 2 GB at most, and copy what they hold.
EMBEDDED_BYTES = 1024


@dataclass(frozen=True, eq=False)
class Bound:
    """A classifier's encoder, in the form that its engine runs."""

    engine: "Engine"
    encoder: Encoder
    """For an ONNX engine, it only turns pooled chunks into features."""
    adapters: Tensor | None
    size: int
    """The bytes that it does not share with its model."""

    @torch.no_grad()
    def __call__(
        self, texts: Sequence[Tokens], interrupt: Callable[[], None] | None = None
    ) -> Tensor:
        """Features [len(texts), D], encoded on the caller's thread."""
        chunks = [chunk for text in texts for chunk in text.chunks]
        groups = list(by_length(chunks, self.engine.token_budget))
        pooled = []
        for group in groups:
            if interrupt:
                interrupt()
            pooled.append(self.engine.pool({self: [chunks[i] for i in group]}))
        return self.encoder.features(in_order(pooled, groups), texts)


class Engine(ABC):
    name: str
    token_budget: int

    @abstractmethod
    def pool(self, shares: Mapping[Bound, Sequence[Tokens]]) -> Tensor:
        """`Encoder.pool` of every classifier's chunks, one classifier after another."""


class TorchEngine(Engine):
    name = "torch"

    def __init__(self, device: torch.device) -> None:
        self.token_budget = TOKEN_BUDGETS[device.type]

    @torch.no_grad()
    def pool(self, shares: Mapping[Bound, Sequence[Tokens]]) -> Tensor:
        return torch.cat([_pool_or_halve(x.encoder, chunks) for x, chunks in shares.items()])


def _pool_or_halve(encoder: Encoder, chunks: Sequence[Tokens]) -> Tensor:
    """A card may be shared with a worker, so a batch that fitted before may not fit now."""
    try:
        return encoder.pool(chunks)
    except torch.OutOfMemoryError:
        if len(chunks) == 1:
            raise
    # Outside the handler, whose traceback keeps the failed batch's memory.
    half = len(chunks) // 2
    return torch.cat([_pool_or_halve(encoder, part) for part in (chunks[:half], chunks[half:])])


class Stack(threading.local):
    """Some classifiers' adapters as the graph's inputs, kept for each thread's next batch."""

    def __init__(self, shapes: Mapping[str, tuple[int, int]]) -> None:
        self._shapes, self._buffer = shapes, torch.empty(0)
        self._bounds: list[Bound] = []
        self._inputs: dict[str, Array] = {}

    def of(self, bounds: list[Bound]) -> dict[str, Array]:
        if self._shapes and bounds != self._bounds:
            packs = [bound.adapters for bound in bounds if bound.adapters is not None]
            self._bounds, self._inputs = bounds, self._fill(packs)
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

    def __init__(self, model: Model, threads: int, *, int8: bool) -> None:
        self.name = "onnx-int8" if int8 else "onnx-fp32"
        architecture, spec = model.backbone.architecture, model.spec.encoder
        graph = Graph(architecture, spec, model.frozen, int8=int8)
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
        self._shapes = adapter_inputs(architecture, spec)
        self._means = spec.pooling == "means"
        self._segment_types = len(model.frozen["embeddings.types"])
        self._stack = Stack(self._shapes)

    def pack(self, encoder: Encoder) -> Tensor:
        """[adapters, the values of one], in fp16 where that loses nothing."""
        if not self._shapes:
            return torch.empty(0)
        packed = torch.cat([encoder.weights[name].t().flatten() for name in self._shapes])
        packed = packed.view(len(self._shapes) // 4, -1)
        return packed.half() if packed.half().float().equal(packed) else packed

    def pool(self, shares: Mapping[Bound, Sequence[Tokens]]) -> Tensor:
        chunks = [chunk for share in shares.values() for chunk in share]
        inputs = feeds(
            [chunk.ids for chunk in chunks],
            [chunk.second_start for chunk in chunks],
            [len(share) for share in shares.values()],
            means=self._means,
            segment_types=self._segment_types,
        )
        inputs = {name: x for name, x in inputs.items() if name in self._inputs}
        [pooled] = self._session.run(None, inputs | self._stack.of(list(shares)))
        return (
            torch.from_numpy(pooled).view(len(pooled), len(chunks), -1).transpose(0, 1).flatten(1)
        )


class Engines:
    """Gives each classifier an engine. All that share a backbone share one graph, built once."""

    def __init__(self, device: torch.device, threads: int, *, int8: bool = False) -> None:
        self._threads, self.int8 = threads, int8
        self._torch = TorchEngine(device)
        self._graphs: dict[object, OnnxEngine] = {}
        self._bases: dict[Model, Bound] = {}
        self._lock = threading.RLock()

    def base(self, model: Model) -> Bound:
        """The first stage's encoder, which every prototype classifier shares."""
        if model not in self._bases:
            with self._lock:
                self._bases.setdefault(
                    model, replace(self._bind(model, model.encoder(BASE)), size=0)
                )
        return self._bases[model]

    def bind(self, model: Model, encoder: Encoder) -> Bound:
        same = _plain(model, encoder) and not _own(encoder, model.encoder(BASE).weights)
        return self.base(model) if same else self._bind(model, encoder)

    def _bind(self, model: Model, encoder: Encoder) -> Bound:
        changed = _own(encoder, model.frozen)
        # The graph holds the backbone as constants.
        suits = _plain(model, encoder) and all(".adapter." in name for name in changed)
        if not (suits and model.device.type == "cpu" and model.precision == torch.float32):
            own = _own(encoder, model.encoder(BASE).weights)
            return Bound(self._torch, encoder, None, sum(x.nbytes for x in own.values()))
        key = (model.spec.backbone.fingerprint, model.spec.encoder)
        if key not in self._graphs:
            with self._lock:
                if key not in self._graphs:
                    self._graphs[key] = OnnxEngine(model, self._threads, int8=self.int8)
        adapters = self._graphs[key].pack(encoder)
        last = {k: x for k, x in encoder.weights.items() if k.startswith(("pooler.", "output."))}
        return Bound(self._graphs[key], replace(encoder, weights=last), adapters, adapters.nbytes)


def _plain(model: Model, encoder: Encoder) -> bool:
    return encoder.adapter is bottleneck and encoder.spec == model.spec.encoder


def _own(encoder: Encoder, shared: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The encoder's transformer weights that are not the shared ones."""
    return {
        name: tensor
        for name, tensor in encoder.weights.items()
        if name.startswith(("embeddings.", "layer.")) and shared.get(name) is not tensor
    }
