"""Run a batch that mixes classifiers through one ONNX graph, on a CPU."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod
from typing import cast

import numpy as np
import torch
from torch import Tensor

from handful.core.backbones import adapters
from handful.core.backbones.bert import Bert
from handful.core.backbones.encoder import Encoder
from handful.core.data.tokens import Tokens
from handful.core.learning.model import Model
from handful.core.runtime.base import CompiledEncoder, Engine, compact
from handful.core.runtime.feeds import feeds
from handful.core.runtime.graph import WORDS, Graph, Layout, adapter_inputs, graph_refusal
from handful.core.runtime.int8 import Int8Graph, measure_peaks
from handful.core.runtime.nodes import Array
from handful.core.runtime.sessions import Arrays, Inputs, Sessions

# More in a lane is no faster, and a single text may have to wait for it.
TOKENS_A_LANE, SHORT_TOKENS_A_LANE = 256, 32
PARTS = len(adapters.PARTS)

Rows = Sequence[tuple[CompiledEncoder, Tokens]]


class Stack(threading.local):
    """Some classifiers' adapters as the graph's inputs. The arrays are written over for each of a
    caller's batches, so that a session is seldom handed new ones."""

    def __init__(self, shapes: Mapping[str, tuple[int, int]], words: Arrays) -> None:
        self._shapes, self._words, self._buffer = shapes, words, torch.empty(0)
        self._sizes = [prod(shape) for shape in list(shapes.values())[:PARTS]]
        self._held: list[CompiledEncoder] = []
        self._views: dict[tuple[int, bool], tuple[list[Tensor], Arrays]] = {}

    def of(self, encoders: list[CompiledEncoder], *, mixed: bool) -> Arrays:
        if not self._shapes:
            return self._words
        if (key := (len(encoders), mixed)) not in self._views:
            views = self._laid_out(*key)  # It may drop the others.
            self._views[key] = views
        slots, arrays = self._views[key]
        if encoders != self._held:
            self._held = []
            packs = (x.adapters.split(self._sizes, 1) for x in encoders if x.adapters is not None)
            torch._foreach_copy_(slots, [part for parts in packs for part in parts])
            self._held = encoders
        return arrays

    def _laid_out(self, classifiers: int, mixed: bool) -> tuple[list[Tensor], Arrays]:
        """Where each classifier's parts go, [adapters, size] each, and the inputs over them."""
        names, count = list(self._shapes), len(self._shapes) // PARTS
        areas = [count * classifiers * size for size in self._sizes]
        if len(self._buffer) < sum(areas):
            self._buffer, self._held, self._views = torch.empty(sum(areas)), [], {}
        tables = [x.view(count, classifiers, -1) for x in self._buffer[: sum(areas)].split(areas)]
        arrays = dict(self._words)
        for part, table in enumerate(tables):
            shape = (*[classifiers] * mixed, *self._shapes[names[part]])
            arrays |= zip(names[part::PARTS], table.numpy().reshape(count, *shape), strict=True)
        return [table[:, index] for index in range(classifiers) for table in tables], arrays


class OnnxEngine(Engine):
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
        frozen = model.frozen
        graph: Callable[[Layout], Graph] = partial(Graph, bert, spec, frozen)
        if int8:
            peaks = measure_peaks(bert, frozen, threads)
            graph = partial(Int8Graph, bert, spec, frozen, peaks=peaks)
        self._sessions = Sessions(graph, threads)
        self.token_budget = TOKENS_A_LANE * threads
        self.short_budget = SHORT_TOKENS_A_LANE * self._sessions.half
        self.half_lanes = 0 if threads % 2 else threads // 2
        self._shapes = adapter_inputs(bert.architecture, spec)
        self._pooling, self._segment_types = spec.pooling, bert.segment_types
        self._stacks = [Stack(self._shapes, {WORDS: frozen[WORDS].numpy()}) for _ in range(threads)]

    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        packed = self._pack(encoder)
        return CompiledEncoder(self, encoder.without_transformer(), packed, packed.nbytes)

    def _pack(self, encoder: Encoder) -> Tensor:
        """[adapters, the values of one]."""
        if not self._shapes:
            return torch.empty(0)
        packed = torch.cat([encoder.weights[name].t().flatten() for name in self._shapes])
        return compact(packed.view(len(self._shapes) // PARTS, -1))

    def pool(self, shares: Mapping[CompiledEncoder, Sequence[Tokens]]) -> Tensor:
        rows = [(encoder, chunk) for encoder, own in shares.items() for chunk in own]
        if len(rows) == 1 and not self._sessions.prefers_lanes(1):
            return torch.from_numpy(self._alone(rows[0]))
        lengths = [len(chunk.ids) for _, chunk in rows]
        lanes = dealt(lengths, self._sessions.lanes())
        fullest = max(sum(lengths[row] for row in lane) for lane in lanes)
        if not self._sessions.prefers_lanes(fullest / sum(lengths)):
            return torch.from_numpy(np.concatenate(list(map(self._alone, rows))))
        parts = map(self._inputs, ([rows[x] for x in lane] for lane in lanes), self._stacks)
        pooled = map(_by_text, self._sessions.side_by_side(parts, len(lanes)), map(len, lanes))
        return torch.from_numpy(np.concatenate(list(pooled))[np.concatenate(lanes).argsort()])

    def _alone(self, row: tuple[CompiledEncoder, Tokens]) -> Array:
        encoder, chunk = row
        text = {"ids": np.array(chunk.ids), "second_start": np.array([chunk.second_start])}
        weights = self._stacks[0].of([encoder], mixed=False)
        return self._sessions.run(Inputs("single", text, weights)).reshape(1, -1)

    def _inputs(self, rows: Rows, stack: Stack) -> Inputs:
        """Each classifier's rows must stand together."""
        sizes, chunks = Counter(encoder for encoder, _ in rows), [chunk for _, chunk in rows]
        packed = feeds(
            [x.ids for x in chunks],
            [x.second_start for x in chunks],
            list(sizes.values()),
            pooling=self._pooling,
            segment_types=self._segment_types,
        )
        mixed = len(sizes) > 1
        return Inputs("mixed" if mixed else "shared", packed, stack.of(list(sizes), mixed=mixed))


def dealt(lengths: Sequence[int], most_lanes: int) -> list[list[int]]:
    """Each lane's rows, in order. Lanes have about as many tokens, and rows of similar length,
    since attention pads to the longest."""
    order = np.argsort(lengths, kind="stable")
    sizes = np.array(lengths)[order]
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    lanes = (middles * most_lanes).astype(int)
    return [sorted(order[lanes == lane].tolist()) for lane in sorted(set(lanes.tolist()))]


def _by_text(pooled: Array, count: int) -> Array:
    """The graph's output [views, P, H] -> one row for each of `count` texts."""
    return pooled.reshape(len(pooled), count, -1).swapaxes(0, 1).reshape(count, -1)
