"""A backbone with adapters and pooling: from tokens to features.

It is a function of its weights, because methods overlay them for each classifier and differentiate
through them from several threads, which a module that owns its parameters cannot do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import Adapter, adapter_weights, bottleneck, new_adapters
from handful.core.backbones.base import Architecture, Backbone, Pass
from handful.core.backbones.batch import Batch, by_length, filler, in_order
from handful.core.data.tokens import Tokens
from handful.core.specs import Dropout, EncoderSpec
from handful.core.weights import Weights, linear, new_linear

# A CPU is fastest while a batch's activations stay in its cache; a GPU wants to be filled.
TOKEN_BUDGETS = {"cpu": 1536, "cuda": 8192}
NO_DROPOUT = Dropout()

Watch = Callable[[int], None]
"""Is told each batch's tokens before they are encoded. It raises to abandon the work."""


def feature_widths(architecture: Architecture, spec: EncoderSpec) -> list[int]:
    """The width after pooling, then after each output layer."""
    blocks = 2 * len(spec.views) if spec.has_views else 1
    return [blocks * architecture.width, *spec.output_widths]


def new_encoder_weights(
    architecture: Architecture, spec: EncoderSpec, generator: torch.Generator
) -> dict[str, Tensor]:
    """What the encoder needs beyond the backbone: adapters and output layers."""
    weights = new_adapters(architecture, spec, generator)
    for index, (inputs, outputs) in enumerate(pairwise(feature_widths(architecture, spec))):
        weights |= new_linear(f"output.{index}", inputs, outputs, generator)
    return weights


@dataclass(frozen=True, eq=False)
class Encoder:
    backbone: Backbone
    spec: EncoderSpec
    weights: Weights
    device: torch.device
    precision: torch.dtype
    """Of the matrix products; sums, norms and features keep the embeddings' type."""
    adapter: Adapter | None = bottleneck
    noise: torch.Generator | None = None
    """Turns dropout on."""
    watch: Watch | None = None
    shortcut: Callable[["Encoder", Sequence[Tokens]], Tensor | None] | None = None
    """A quicker `pool`, which gives None where it does not apply."""

    def overlaid(self, weights: Weights) -> "Encoder":
        return replace(self, weights={**self.weights, **weights})

    def without_transformer(self) -> "Encoder":
        """Enough for `features`, so that the transformer's weights can be let go."""
        kept = {k: x for k, x in self.weights.items() if k.startswith(("pooler.", "output."))}
        return replace(self, weights=kept)

    def changes(self, other: Weights) -> tuple[Weights, Weights]:
        """The adapters' weights, and the backbone's, that are not the other's very tensors."""
        adapters = chain(*adapter_weights(self.backbone.architecture, self.spec).values())
        own = {name: x for name, x in self.weights.items() if other.get(name) is not x}
        return (
            {name: own[name] for name in adapters if name in own},
            {name: own[name] for name in self.backbone.weights if name in own},
        )

    def __call__(self, texts: Sequence[Tokens]) -> Tensor:
        """Features [len(texts), D]."""
        return self.features(self.pool([x for text in texts for x in text.chunks]), texts)

    def pool(self, chunks: Sequence[Tokens]) -> Tensor:
        """[len(chunks), P]: the state of [CLS], or each view's sums over the tokens."""
        if self.shortcut and (pooled := self.shortcut(self, chunks)) is not None:
            return pooled
        groups = list(by_length(chunks, TOKEN_BUDGETS[self.device.type]))
        return in_order([self._pool([chunks[i] for i in group]) for group in groups], groups)

    def features(self, pooled: Tensor, texts: Sequence[Tokens]) -> Tensor:
        """The pooled chunks of the texts, in order -> [len(texts), D]."""
        if len(pooled) > len(texts):
            parts = pooled.split([1 + len(text.rest) for text in texts])
            pooled = torch.stack([part.mean(0) for part in parts])
        if self.spec.has_views:
            # Scaling to unit length makes dividing by the counts needless.
            blocks = F.normalize(pooled.unflatten(1, (len(self.spec.views), 2, -1)), dim=3)
            views = zip(self.spec.views, blocks.unbind(1), strict=True)
            pooled = torch.cat([view.weight * block for view, block in views], dim=1).flatten(1)
        elif self.spec.pooling == "pooler":
            pooled = linear(self.weights, "pooler", pooled).tanh()
        features = self._drop(pooled, self.spec.dropout.output)
        for index in range(len(self.spec.output_widths)):
            features = features.tanh() if index else features
            features = linear(self.weights, f"output.{index}", features)
        return features

    def states(self, batch: Batch) -> list[Tensor]:
        """The embeddings and each layer's output, [T, H] each."""
        dropout = NO_DROPOUT if self.noise is None else self.spec.dropout
        adapt = partial(self._adapt, batch)
        return self.backbone.states(
            Pass(batch, self.weights, self.precision, adapt, dropout, self._drop)
        )

    def pool_batch(self, batch: Batch) -> Tensor:
        """[B, P]."""
        states = self.states(batch)
        if not self.spec.has_views:
            return states[-1][batch.starts]
        blocks = []
        for view in self.spec.views:
            first, *rest = (states[depth] for depth in view.depths(len(states) - 1))
            whole, second = batch.sums(state := sum(rest, first))
            blocks += [whole if self.spec.pooling == "means" else state[batch.starts], second]
        return torch.cat(blocks, dim=1)

    def _pool(self, texts: list[Tokens]) -> Tensor:
        if self.watch:
            self.watch(sum(map(len, texts)))
        # oneDNN compiles a bf16 kernel for each new shape: a third of the time, if sizes vary.
        compiles = self.device.type == "cpu" and self.precision == torch.bfloat16
        batch = Batch.of(texts + filler(texts, multiple=64) if compiles else texts, self.device)
        return self.pool_batch(batch)[: len(texts)]

    def _adapt(self, batch: Batch, name: str, update: Tensor) -> Tensor:
        update = self._drop(update, self.spec.dropout.hidden)
        if self.adapter is None or not self.spec.adapter_width:
            return update
        return update + self.adapter(self.weights, name, update, batch)

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        if self.noise is None or not rate:
            return values
        kept = torch.rand(values.shape, generator=self.noise, device=values.device) >= rate
        return values * kept / (1 - rate)
