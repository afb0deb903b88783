"""Weights are plain mappings from names to tensors, so overlaying them changes nothing shared."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

Weights = Mapping[str, Tensor]

INITIAL_DEVIATION = 0.02


def new_linear(
    name: str,
    inputs: int,
    outputs: int,
    generator: torch.Generator,
    deviation: float = INITIAL_DEVIATION,
) -> dict[str, Tensor]:
    """A layer with truncated normal weights [outputs, inputs] and a zero bias."""
    weight = torch.zeros(outputs, inputs)
    if deviation:
        bound = 2 * deviation
        torch.nn.init.trunc_normal_(weight, 0, deviation, -bound, bound, generator=generator)
    return {f"{name}.weight": weight, f"{name}.bias": torch.zeros(outputs)}


def linear(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return F.linear(inputs, weight.to(inputs.dtype), bias.to(inputs.dtype))


def under(weights: Weights, *prefixes: str) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in weights.items() if name.startswith(prefixes)}


def leaves(weights: Weights) -> dict[str, Tensor]:
    """The same values cut from their history, to differentiate against without side effects."""
    return {name: tensor.detach().requires_grad_() for name, tensor in weights.items()}


def gradients(loss: Tensor, weights: Weights, *, keep_graph: bool = False) -> dict[str, Tensor]:
    # On the caller's thread: all of a GPU's users would otherwise share one of autograd's.
    with torch.autograd.set_multithreading_enabled(False):
        found = torch.autograd.grad(
            loss, list(weights.values()), retain_graph=keep_graph, materialize_grads=True
        )
    return dict(zip(weights, found, strict=True))
