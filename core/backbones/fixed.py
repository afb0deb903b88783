"""An encoder as a function of one vector, its adapters, so that one batch can mix classifiers.

A vector holds F values, and B texts pool to [B, P].
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import adapter_shapes, bottleneck
from handful.core.backbones.batch import Batch, in_order
from handful.core.backbones.encoder import NO_DROPOUT, TOKEN_BUDGETS, Encoder
from handful.core.backbones.graphs import Graphs, Work
from handful.core.backbones.grid import Grid, by_shape, fixed_shape, table_of
from handful.core.data.tokens import Tokens
from handful.core.weights import Weights, gradients, leaves

# Each row of a mixed batch is given a copy of its classifier's adapters, a megabyte or two.
MOST_MIXED_ROWS = 128


class FixedEncoder:
    def __init__(self, bare: Encoder) -> None:
        """`bare` holds the backbone's weights and no others."""
        self._bare, self._budget = bare, TOKEN_BUDGETS[bare.device.type]
        self._shapes = adapter_shapes(bare.backbone.architecture, bare.spec)
        # A processor pays for all padding, and gains nothing from a fixed shape.
        self.rounds_shapes = bare.device.type != "cpu"
        self.replays = self.rounds_shapes and bare.backbone.recordable
        self.graphs = Graphs(bare.device) if self.replays else None

    def vector(self, encoder: Encoder) -> Tensor | None:
        """The encoder's adapters [F], if they are all that sets it apart."""
        bare, weights = self._bare, encoder.weights
        alike = (encoder.spec, encoder.precision) == (bare.spec, bare.precision)
        frozen = all(weights[name] is x for name, x in bare.weights.items())
        quiet = encoder.noise is None or encoder.spec.dropout == NO_DROPOUT
        plain = encoder.adapter in (bottleneck, None)
        if not (self._shapes and alike and frozen and quiet and plain):
            return None
        vector = torch.cat([weights[name].flatten() for name in self._shapes])
        return vector if encoder.adapter else torch.zeros_like(vector)

    def shortcut(self, encoder: Encoder, chunks: Sequence[Tokens]) -> Tensor | None:
        """`encoder.pool`, gradient and all, if the chunks fit one fixed shape."""
        rows, length = fixed_shape(len(chunks), max(map(len, chunks), default=0))
        if not chunks or rows * length > self._budget or (vector := self.vector(encoder)) is None:
            return None
        if encoder.watch:
            encoder.watch(sum(map(len, chunks)))
        pooled: Tensor = _Pooling.apply(self, vector, self._table(chunks))  # type: ignore[no-untyped-call]
        return pooled[: len(chunks)]

    def mixed(self, vectors: Sequence[Tensor], chunks: Sequence[Tokens]) -> Tensor:
        """Each chunk pooled under its own vector."""
        shared = all(vector is vectors[0] for vector in vectors)
        groups = list(by_shape(chunks, self._budget, self._budget if shared else MOST_MIXED_ROWS))
        parts = []
        for group in groups:
            table = self._table([chunks[index] for index in group])
            rows = chain(group, [0] * (len(table) - len(group)))
            adapters = vectors[0] if shared else torch.stack([vectors[row] for row in rows])
            parts.append(self.pool(adapters, table)[: len(group)])
        return in_order(parts, groups)

    def _table(self, texts: Sequence[Tokens]) -> Tensor:
        rows, longest = len(texts), max(len(text.ids) for text in texts)
        return table_of(
            texts, fixed_shape(rows, longest) if self.rounds_shapes else (rows, longest)
        )

    def pool(self, adapters: Tensor, table: Tensor) -> Tensor:
        """Under one vector [F], or one for each row [B, F]."""
        return self._run(self._pool, adapters, table)

    def pull(self, adapters: Tensor, table: Tensor, towards: Tensor) -> Tensor:
        """The gradient [F] of `pool`'s product with `towards` [B, P]."""
        return self._run(self._pull, adapters, table, towards)

    def _run(self, work: Work, *inputs: Tensor) -> Tensor:
        return self.graphs(work, *inputs) if self.graphs else work(*inputs)

    def _pull(self, adapters: Tensor, table: Tensor, towards: Tensor) -> Tensor:
        with torch.enable_grad():
            free = leaves({"adapters": adapters})
            product = (self._pool(free["adapters"], table) * towards).sum()
            return gradients(product, free)["adapters"]

    def _pool(self, adapters: Tensor, table: Tensor) -> Tensor:
        bare, shapes = self._bare, self._shapes
        adapters = adapters.to(bare.precision)
        parts = adapters.split([shape.numel() for shape in shapes.values()], dim=-1)
        named = {name: x.unflatten(-1, shapes[name]) for name, x in zip(shapes, parts, strict=True)}
        adapter = bottleneck if adapters.dim() == 1 else _row_by_row
        grid = Grid.read(
            table.to(bare.device, non_blocking=True), bare.backbone.architecture.max_tokens
        )
        return replace(bare.overlaid(named), adapter=adapter).pool_batch(grid)


class _Pooling(torch.autograd.Function):
    """The backward pass encodes again, so that no graph's memory is held between the two."""

    @staticmethod
    def forward(ctx: Any, fixed: FixedEncoder, adapters: Tensor, table: Tensor) -> Tensor:
        ctx.fixed = fixed
        ctx.save_for_backward(adapters, table)
        return fixed.pool(adapters, table)

    @staticmethod
    def backward(ctx: Any, *towards: Tensor) -> tuple[None, Tensor, None]:
        return None, ctx.fixed.pull(*ctx.saved_tensors, *towards), None


def _row_by_row(weights: Weights, name: str, inputs: Tensor, batch: Batch) -> Tensor:
    """`bottleneck`, where each weight has a first dimension of B."""

    def layer(side: str, values: Tensor) -> Tensor:
        weight, bias = (weights[f"{name}.{side}.{kind}"] for kind in ("weight", "bias"))
        return torch.baddbmm(bias[:, None], values.to(weight.dtype), weight.mT)

    return batch.pack(layer("up", F.gelu(layer("down", batch.pad(inputs)))))
