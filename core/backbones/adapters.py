"""Small residual networks after each layer's attention and feed-forward blocks.

They are all that a classifier changes in the encoder. T tokens, width H, bottleneck width r.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.base import Architecture
from handful.core.backbones.batch import Batch
from handful.core.specs import EncoderSpec
from handful.core.weights import INITIAL_DEVIATION, Weights, linear, new_linear

Adapter = Callable[[Weights, str, Tensor, Batch], Tensor]
"""(weights, the adapter's name, its input [T, H], the batch) -> what it adds [T, H]."""

PARTS = ("down.weight", "down.bias", "up.weight", "up.bias")


def bottleneck(weights: Weights, name: str, inputs: Tensor, _: Batch) -> Tensor:
    return linear(weights, f"{name}.up", F.gelu(linear(weights, f"{name}.down", inputs)))


def layer_name(layer: int) -> str:
    return f"layer.{layer}"


def adapter_name(layer: int, place: int) -> str:
    """Place 0 follows attention, and place 1 the feed-forward block."""
    return f"{layer_name(layer)}.adapter.{place}"


def adapter_names(architecture: Architecture) -> list[str]:
    """Bottom to top."""
    return [adapter_name(i, j) for i in range(architecture.layers) for j in (0, 1)]


def adapter_weights(
    architecture: Architecture, spec: EncoderSpec, lowest: int = 0
) -> dict[str, list[str]]:
    """The names of the adapters' weights from layer `lowest` up, by layer."""
    return {
        layer_name(i): [f"{adapter_name(i, j)}.{part}" for j in (0, 1) for part in PARTS]
        for i in range(lowest, architecture.layers if spec.adapter_width else 0)
    }


def adapter_shapes(architecture: Architecture, spec: EncoderSpec) -> dict[str, torch.Size]:
    """Of every adapter's weights, bottom to top."""
    wide, narrow = architecture.width, spec.adapter_width
    shapes = ([narrow, wide], [narrow], [wide, narrow], [wide])
    return {
        f"{name}.{part}": torch.Size(shape)
        for name in (adapter_names(architecture) if narrow else [])
        for part, shape in zip(PARTS, shapes, strict=True)
    }


def new_adapters(
    architecture: Architecture, spec: EncoderSpec, generator: torch.Generator
) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    wide, narrow = architecture.width, spec.adapter_width
    up_deviation = 0.0 if spec.adapter_start == "identity" else INITIAL_DEVIATION
    for name in adapter_names(architecture) if narrow else []:
        weights |= new_linear(f"{name}.down", wide, narrow, generator)
        weights |= new_linear(f"{name}.up", narrow, wide, generator, up_deviation)
    return weights
