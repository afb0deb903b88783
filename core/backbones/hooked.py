"""Any encoder that transformers loads, with adapters attached by hooks."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding

from handful.core.backbones.adapters import adapter_name
from handful.core.backbones.base import Architecture, Backbone, CheckedTokenizer, Pass
from handful.core.backbones.folders import Folder
from handful.core.codes import CoreCode
from handful.core.errors import BackboneError
from handful.core.specs import EncoderSpec
from handful.core.weights import Weights

PREFIX = "network."
"""Keeps the network's names apart from ours, such as `output.0.weight`."""
PROBE_SHAPE = (2, 5)
USUAL_MAX_TOKENS = 512


class Skeleton(threading.local):
    """The network without its weights. A call lends it weights and hooks, so each thread has its
    own."""

    def __init__(self, template: nn.Module) -> None:
        self.network = deepcopy(template)


@dataclass(frozen=True, eq=False)
class Hooked(Backbone):
    skeleton: Skeleton
    sites: Mapping[str, Sequence[str]]
    """For each module that adapters follow, their names, in the order of its calls."""
    padding_id: int
    reads_segments: bool

    @classmethod
    def load(cls, folder: Folder) -> "Hooked":
        # Only the folder is read, and nothing in it is run or unpickled.
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        config = AutoConfig.from_pretrained(folder.path, **safely)
        kind = AutoModelForTextEncoding if config.is_encoder_decoder else AutoModel
        network = kind.from_pretrained(
            folder.path, use_safetensors=True, dtype=torch.float32, **safely
        )
        network.eval().requires_grad_(False)
        shape = Architecture(config.num_hidden_layers, config.hidden_size, _max_tokens(network))
        sites = _adapter_sites(network, shape)
        weights = {
            PREFIX + name: tensor.detach()
            for name, tensor in (*network.named_parameters(), *network.named_buffers())
        }
        return cls(
            folder.spec,
            shape,
            weights,
            CheckedTokenizer(folder.path / "tokenizer.json", folder.spec.prefix, shape.max_tokens),
            folder.pools_first_token,
            Skeleton(_emptied(network)),
            sites,
            getattr(config, "pad_token_id", None) or 0,
            getattr(config, "type_vocab_size", 0) > 1,
        )

    def check(self, spec: EncoderSpec) -> None:
        if spec.pooling == "pooler" or spec.dropout.attention:
            raise BackboneError(CoreCode.backbone_options_unsupported(backbone=self.spec.name))

    def placed(self, device: torch.device, precision: torch.dtype) -> Weights:
        full = torch.promote_types(precision, torch.float32)
        return {
            name: x.to(device, full if x.is_floating_point() else x.dtype)
            for name, x in self.weights.items()
        }

    def norms(self) -> list[str]:
        return [name for name in self.weights if "norm" in name.lower()]

    def states(self, given: Pass) -> list[Tensor]:
        network, batch = self.skeleton.network, given.batch
        inputs = {
            "input_ids": batch.pad(batch.ids).masked_fill(~batch.mask, self.padding_id),
            "attention_mask": batch.mask.long(),
            "output_hidden_states": True,
        }
        if self.reads_segments:
            inputs["token_type_ids"] = batch.pad(batch.second.long())
        weights = {name.removeprefix(PREFIX): given.weights[name] for name in self.weights}
        halved = given.precision == torch.bfloat16
        with ExitStack() as hooks, torch.autocast(batch.ids.device.type, torch.bfloat16, halved):
            for module, adapters in self.sites.items():
                hook = partial(_adapted, given, iter(adapters))
                hooks.enter_context(network.get_submodule(module).register_forward_hook(hook))
            output = torch.func.functional_call(network, weights, (), inputs)
        # A network that norms before each block has a final norm, which only the last has met.
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        full = torch.promote_types(given.precision, torch.float32)
        return [batch.pack(state).to(full) for state in states]


def _adapted(given: Pass, adapters: Iterator[str], _: nn.Module, __: Any, output: Tensor) -> Tensor:
    return given.batch.pad(given.adapt(next(adapters), given.batch.pack(output)))


def _emptied(network: nn.Module) -> nn.Module:
    """A copy whose tensors are on the meta device."""
    empty: dict[int, Any] = {id(x): x.to("meta") for x in network.buffers()}
    empty |= {id(x): nn.Parameter(x.to("meta"), False) for x in network.parameters()}
    return deepcopy(network, empty)


def _max_tokens(network: Any) -> int:
    positions: int = getattr(network.config, "max_position_embeddings", USUAL_MAX_TOKENS)
    for name, module in network.named_modules():
        # The RoBERTa family numbers positions from just past its padding id.
        if "position" in name and isinstance(module, nn.Embedding) and module.padding_idx:
            return positions - module.padding_idx - 1
    return positions


def _adapter_sites(network: nn.Module, shape: Architecture) -> dict[str, list[str]]:
    """Families name their modules differently, but in each layer the last two linear maps into
    the width end attention and the feed-forward block. A trial pass finds them."""
    calls: list[str] = []

    def note(name: str, _: nn.Module, __: Any, output: Tensor) -> None:
        if output.shape == (*PROBE_SHAPE, shape.width):
            calls.append(name)

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        ones = torch.ones(PROBE_SHAPE, dtype=torch.long)
        network(input_ids=4 * ones, attention_mask=ones)
    each = len(calls) // shape.layers
    sites: dict[str, list[str]] = {}
    for layer in range(shape.layers if each >= 2 else 0):
        end = len(calls) - each * (shape.layers - 1 - layer)
        for place, name in enumerate(calls[end - 2 : end]):
            sites.setdefault(name, []).append(adapter_name(layer, place))
    counts = Counter(calls)
    if not sites or any(counts[name] != len(adapters) for name, adapters in sites.items()):
        raise BackboneError(CoreCode.backbone_lacks_adapter_points(backbone=type(network).__name__))
    return sites
