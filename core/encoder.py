"""The transformer with adapters, as a function of its weights.

Methods overlay weights per classifier and differentiate through them from several threads, which
a module that owns its parameters cannot do. Tests hold the result to Hugging Face's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbone import Architecture
from handful.core.batch import Batch, by_length, filler, in_order
from handful.core.specs import EncoderSpec
from handful.core.tokens import Tokens
from handful.core.weights import INITIAL_DEVIATION, Weights, linear, new_linear

# A CPU is fastest while a batch's activations stay in its cache; a GPU wants to be filled.
TOKEN_BUDGETS = {"cpu": 1536, "cuda": 32768}

Adapter = Callable[[Weights, str, Tensor, Batch], Tensor]
"""(weights, the adapter's name, its input [T, H], the batch) -> what it adds [T, H]."""


def bottleneck(weights: Weights, name: str, inputs: Tensor, _: Batch) -> Tensor:
    return linear(weights, f"{name}.up", F.gelu(linear(weights, f"{name}.down", inputs)))


def adapter_names(architecture: Architecture) -> list[str]:
    """Bottom to top, attention before feed-forward."""
    return [f"layer.{i}.adapter.{j}" for i in range(architecture.layers) for j in (0, 1)]


def feature_widths(architecture: Architecture, spec: EncoderSpec) -> list[int]:
    """The width after pooling, then after each output layer."""
    blocks = 2 * len(spec.views) if spec.pooling == "means" else 1
    return [blocks * architecture.width, *spec.output_widths]


def new_encoder_weights(
    architecture: Architecture, spec: EncoderSpec, generator: torch.Generator
) -> dict[str, Tensor]:
    """What the encoder needs beyond the backbone: adapters and output layers."""
    weights: dict[str, Tensor] = {}
    wide, narrow = architecture.width, spec.adapter_width
    up_deviation = 0.0 if spec.adapter_start == "identity" else INITIAL_DEVIATION
    for name in adapter_names(architecture) if narrow else []:
        weights |= new_linear(f"{name}.down", wide, narrow, generator)
        weights |= new_linear(f"{name}.up", narrow, wide, generator, up_deviation)
    for index, (inputs, outputs) in enumerate(pairwise(feature_widths(architecture, spec))):
        weights |= new_linear(f"output.{index}", inputs, outputs, generator)
    return weights


@dataclass(frozen=True, eq=False)
class Encoder:
    architecture: Architecture
    spec: EncoderSpec
    weights: Weights
    precision: torch.dtype
    """Of the matrix products; sums, norms and features keep the embeddings' type."""
    adapter: Adapter | None = bottleneck
    noise: torch.Generator | None = None
    """Turns dropout on."""
    interrupt: Callable[[], None] | None = None

    def overlaid(self, weights: Weights) -> "Encoder":
        return replace(self, weights={**self.weights, **weights})

    def __call__(self, texts: Sequence[Tokens]) -> Tensor:
        """Features [len(texts), D]."""
        return self.features(self.pool([x for text in texts for x in text.chunks]), texts)

    def pool(self, chunks: Sequence[Tokens]) -> Tensor:
        """[len(chunks), P]: the state of [CLS], or each view's sums over the tokens."""
        device = self.weights["embeddings.words"].device
        groups = list(by_length(chunks, TOKEN_BUDGETS[device.type]))
        pooled = [self._pool([chunks[i] for i in group], device) for group in groups]
        return in_order(pooled, groups)

    def features(self, pooled: Tensor, texts: Sequence[Tokens]) -> Tensor:
        """The pooled chunks of the texts, in order -> [len(texts), D]."""
        if len(pooled) > len(texts):
            parts = pooled.split([1 + len(text.rest) for text in texts])
            pooled = torch.stack([part.mean(0) for part in parts])
        if self.spec.pooling == "means":
            # Scaling to unit length makes dividing by the counts needless.
            blocks = F.normalize(pooled.unflatten(1, (len(self.spec.views), 2, -1)), dim=3)
            scales = blocks.new_tensor([view.weight for view in self.spec.views])
            pooled = (blocks * scales[:, None, None]).flatten(1)
        elif self.spec.pooling == "pooler":
            pooled = linear(self.weights, "pooler", pooled).tanh()
        features = self._drop(pooled, self.spec.dropout.output)
        for index in range(len(self.spec.output_widths)):
            features = features.tanh() if index else features
            features = linear(self.weights, f"output.{index}", features)
        return features

    def states(self, batch: Batch) -> list[Tensor]:
        """The embeddings and each layer's output, [T, H] each."""
        types = self.weights["embeddings.types"]
        state = (
            F.embedding(batch.ids, self.weights["embeddings.words"])
            + F.embedding(batch.positions, self.weights["embeddings.positions"])
            + F.embedding(batch.second.long().clamp(max=len(types) - 1), types)
        )
        state = self._drop(self._norm("embeddings.input_norm", state), self.spec.dropout.hidden)
        states = [state]
        for index in range(self.architecture.layers):
            layer = f"layer.{index}"
            update = self._attend(layer, state.to(self.precision), batch)
            update = self._adapt(f"{layer}.adapter.0", update, batch)
            state = self._norm(f"{layer}.attention_norm", state + update)
            update = F.gelu(linear(self.weights, f"{layer}.expand", state.to(self.precision)))
            update = linear(self.weights, f"{layer}.contract", update)
            update = self._adapt(f"{layer}.adapter.1", update, batch)
            state = self._norm(f"{layer}.output_norm", state + update)
            states.append(state)
        return states

    def _pool(self, texts: list[Tokens], device: torch.device) -> Tensor:
        if self.interrupt:
            self.interrupt()
        # oneDNN compiles a bf16 kernel for each new shape: a third of the time, if sizes vary.
        compiles = device.type == "cpu" and self.precision == torch.bfloat16
        batch = Batch.of(texts + filler(texts, multiple=64) if compiles else texts, device)
        states = self.states(batch)
        if self.spec.pooling != "means":
            return states[-1][batch.starts[: len(texts)]]
        blocks = []
        for view in self.spec.views:
            first, *rest = (states[depth] for depth in view.depths(self.architecture.layers))
            state = sum(rest, first)
            zeros = state.new_zeros(len(batch.starts), state.shape[1])
            blocks.append(zeros.index_add(0, batch.rows, state))
            blocks.append(zeros.index_add(0, batch.rows[batch.second], state[batch.second]))
        return torch.cat(blocks, dim=1)[: len(texts)]

    def _attend(self, layer: str, state: Tensor, batch: Batch) -> Tensor:
        rows, length = batch.mask.shape
        packed = linear(self.weights, f"{layer}.qkv", state)  # [T, 3H]
        if packed.is_cpu and packed.dtype == torch.bfloat16:
            packed = packed.float()  # The CPU's bf16 kernel is four times slower backwards.
        padded = packed.new_zeros(rows * length, packed.shape[1])
        padded = padded.index_copy_(0, batch.slots, packed)
        split = padded.view(rows, length, 3, self.architecture.heads, -1)
        query, key, value = (x.transpose(1, 2) for x in split.unbind(2))  # [B, heads, L, H/heads]
        mask = batch.mask[:, None, None, :]
        if self.noise is not None and self.spec.dropout.attention:
            # The fused kernel would draw its dropout from the global random state.
            scores = (query @ key.mT * query.shape[-1] ** -0.5).masked_fill(~mask, -torch.inf)
            mixed = self._drop(scores.softmax(-1), self.spec.dropout.attention) @ value
        else:
            mixed = F.scaled_dot_product_attention(query, key, value, mask)
        mixed = mixed.transpose(1, 2).reshape(rows * length, -1).index_select(0, batch.slots)
        return linear(self.weights, f"{layer}.attention_out", mixed.to(self.precision))

    def _adapt(self, name: str, update: Tensor, batch: Batch) -> Tensor:
        update = self._drop(update, self.spec.dropout.hidden)
        if self.adapter is None or not self.spec.adapter_width:
            return update
        return update + self.adapter(self.weights, name, update, batch)

    def _norm(self, name: str, state: Tensor) -> Tensor:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(state, scale.shape, scale, shift, self.architecture.norm_epsilon)

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        if self.noise is None or not rate:
            return values
        kept = torch.rand(values.shape, generator=self.noise, device=values.device) >= rate
        return values * kept / (1 - rate)
