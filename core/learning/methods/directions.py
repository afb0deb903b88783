"""Turn the gradient of one of LEOPARD's steps into a direction of norm at most 1."""

from collections.abc import Callable, Mapping, Sequence

import torch

from handful.core.weights import Weights

Steer = Callable[[Weights], Weights]

MOMENTUM = 0.6


def clipped(gradient: Weights) -> Weights:
    """As published: the joint norm is limited, and a smaller gradient is left alone."""
    norm = torch.nn.utils.get_total_norm(gradient.values()).clamp(min=1)
    return {name: tensor / norm for name, tensor in gradient.items()}


class Normalised:
    """Steps of one length, scaled weight by weight as Adam does. Make one for each fit.

    The generated head already fits the support set, so raw gradients are too small to move it.
    """

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self._groups = list(groups.values())
        self._mean = self._squares = torch.zeros(())

    def __call__(self, gradient: Weights) -> Weights:
        # As one vector, since on a GPU each operation costs the same whatever its size.
        ordered = {name: gradient[name] for names in self._groups for name in names}
        whole = torch.cat([x.flatten() for x in ordered.values()])
        # Each step's gradient counts alike, however well the batch already fits.
        unit = whole / whole.norm().clamp(min=torch.finfo(whole.dtype).tiny)
        self._mean = MOMENTUM * self._mean + unit
        self._squares = self._squares + unit.square()
        scaled = self._mean / (self._squares.sqrt() + 1e-8)
        # Each rate group gets an equal share, so the number of classes does not dilute the rest.
        for share in scaled.split([sum(gradient[x].numel() for x in y) for y in self._groups]):
            share /= (share.norm() * len(self._groups) ** 0.5).clamp(min=1)
        parts = scaled.split([x.numel() for x in ordered.values()])
        return {
            name: part.view_as(x) for (name, x), part in zip(ordered.items(), parts, strict=True)
        }
