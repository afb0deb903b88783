"""Our own BERT and XLM-R, as a function of their weights. Tests hold it to Hugging Face's.

Texts are packed end to end, so only attention sees padding, and ONNX Runtime can run the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import adapter_name, layer_name
from handful.core.backbones.base import Architecture, Backbone, CheckedTokenizer, Pass
from handful.core.backbones.folders import Folder
from handful.core.codes import CoreCode
from handful.core.errors import BackboneError
from handful.core.specs import EncoderSpec
from handful.core.weights import Weights, linear

FAMILIES = ("bert", "roberta", "xlm-roberta")
LAYER_PARTS = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


@dataclass(frozen=True, eq=False)
class Bert(Backbone):
    heads: int
    norm_epsilon: float
    recordable = True

    @staticmethod
    def runs(config: Mapping[str, Any]) -> bool:
        return (
            config["model_type"] in FAMILIES
            and config["hidden_act"] == "gelu"
            and "auto_map" not in config  # It names code of the model's own.
        )

    @classmethod
    def load(cls, folder: Folder, config: Mapping[str, Any]) -> "Bert":
        # The RoBERTa family numbers positions from just past its padding id.
        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        layers, max_tokens = config["num_hidden_layers"], config["max_position_embeddings"]
        max_tokens -= first_position
        return cls(
            folder.spec,
            Architecture(layers, config["hidden_size"], max_tokens),
            _rename(load_file(folder.path / "model.safetensors"), layers, first_position),
            CheckedTokenizer(folder.path / "tokenizer.json", folder.spec.prefix, max_tokens),
            folder.pools_first_token,
            config["num_attention_heads"],
            config["layer_norm_eps"],
        )

    @property
    def has_pooler(self) -> bool:
        return "pooler.weight" in self.weights

    @property
    def segment_types(self) -> int:
        return len(self.weights["embeddings.types"])

    def check(self, spec: EncoderSpec) -> None:
        if spec.pooling == "pooler" and not self.has_pooler:
            raise BackboneError(CoreCode.backbone_lacks_pooler(backbone=self.spec.name))

    def placed(self, device: torch.device, precision: torch.dtype) -> Weights:
        full = torch.promote_types(precision, torch.float32)
        return {
            name: tensor.to(
                device, precision if name.startswith("layer.") and "_norm." not in name else full
            )
            for name, tensor in self.weights.items()
        }

    def norms(self) -> list[str]:
        return [name for name in self.weights if "_norm." in name]

    def tunable(self, lowest: int, *, pooler: bool) -> dict[str, list[str]]:
        def block(prefix: str, whole: bool) -> list[str]:
            return [x for x in (self.weights if whole else self.norms()) if x.startswith(prefix)]

        blocks = {"embeddings": block("embeddings.", lowest == 0)}
        for index in range(self.architecture.layers):
            blocks[layer_name(index)] = block(f"{layer_name(index)}.", index >= lowest)
        return blocks | ({"pooler": block("pooler.", True)} if pooler else {})

    def states(self, given: Pass) -> list[Tensor]:
        weights, batch = given.weights, given.batch
        types = batch.second.long().clamp(max=self.segment_types - 1)
        state = (
            F.embedding(batch.ids, weights["embeddings.words"])
            + F.embedding(batch.positions, weights["embeddings.positions"])
            + F.embedding(types, weights["embeddings.types"])
        )
        state = self._norm(weights, "embeddings.input_norm", state)
        states = [state := given.drop(state, given.dropout.hidden)]
        for index in range(self.architecture.layers):
            layer = layer_name(index)
            update = self._attend(given, layer, state.to(given.precision))
            update = given.adapt(adapter_name(index, 0), update)
            state = self._norm(weights, f"{layer}.attention_norm", state + update)
            update = F.gelu(linear(weights, f"{layer}.expand", state.to(given.precision)))
            update = linear(weights, f"{layer}.contract", update)
            update = given.adapt(adapter_name(index, 1), update)
            state = self._norm(weights, f"{layer}.output_norm", state + update)
            states.append(state)
        return states

    def _attend(self, given: Pass, layer: str, state: Tensor) -> Tensor:
        batch = given.batch
        packed = linear(given.weights, f"{layer}.qkv", state)  # [T, 3H]
        if packed.is_cpu and packed.dtype == torch.bfloat16:
            packed = packed.float()  # The CPU's bf16 kernel is four times slower backwards.
        split = batch.pad(packed).unflatten(2, (3, self.heads, -1))
        query, key, value = (x.transpose(1, 2) for x in split.unbind(2))  # [B, heads, L, H/heads]
        mask = batch.mask[:, None, None, :]
        if given.dropout.attention:
            # The fused kernel would draw its dropout from the global random state.
            scores = (query @ key.mT * query.shape[-1] ** -0.5).masked_fill(~mask, -torch.inf)
            mixed = given.drop(scores.softmax(-1), given.dropout.attention) @ value
        else:
            mixed = F.scaled_dot_product_attention(query, key, value, mask)
        mixed = batch.pack(mixed.transpose(1, 2).flatten(2))
        return linear(given.weights, f"{layer}.attention_out", mixed.to(given.precision))

    def _norm(self, weights: Weights, name: str, state: Tensor) -> Tensor:
        scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return F.layer_norm(state, scale.shape, scale, shift, self.norm_epsilon)


def _rename(stored: Weights, layers: int, first_position: int) -> dict[str, Tensor]:
    """Translate Hugging Face's names, old and new, and fuse query, key and value."""
    source = {
        name.removeprefix("bert.")
        .removeprefix("roberta.")
        .replace(".gamma", ".weight")
        .replace(".beta", ".bias"): tensor
        for name, tensor in stored.items()
    }
    weights = {
        "embeddings.words": source["embeddings.word_embeddings.weight"],
        "embeddings.positions": source["embeddings.position_embeddings.weight"][first_position:],
        "embeddings.types": source["embeddings.token_type_embeddings.weight"],
    }
    for kind in ("weight", "bias"):
        weights[f"embeddings.input_norm.{kind}"] = source[f"embeddings.LayerNorm.{kind}"]
        if f"pooler.dense.{kind}" in source:
            weights[f"pooler.{kind}"] = source[f"pooler.dense.{kind}"]
        for layer in range(layers):
            theirs = f"encoder.layer.{layer}"
            weights[f"layer.{layer}.qkv.{kind}"] = torch.cat(
                [source[f"{theirs}.attention.self.{x}.{kind}"] for x in ("query", "key", "value")]
            )
            for ours, part in LAYER_PARTS.items():
                weights[f"layer.{layer}.{ours}.{kind}"] = source[f"{theirs}.{part}.{kind}"]
    return {name: tensor.float() for name, tensor in weights.items()}
