"""Apply many classifiers' heads and scopes at once, where their features lie.

G classifiers with M texts each, D features, N labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import torch
from torch import Tensor

from handful.core.classifier.answers import Outputs
from handful.core.classifier.parts import Classifier, Head, Linear, Scope, mapped, tensors_of
from handful.core.runtime.few import HostReadout

LEAST_ROWS = 8


@dataclass(frozen=True, eq=False)
class _Layers:
    head: Head
    scope: Scope

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(features), self.scope(features)

    def holding(self, values: Tensor) -> "_Layers":
        """The same shapes, as views of one vector."""
        parts = iter(values.split([x.numel() for x in tensors_of(self)]))
        return mapped(self, lambda x: next(parts).view(x.shape))


@dataclass(frozen=True, eq=False)
class Readout:
    """A classifier's head and scope as one vector on the device."""

    layers: _Layers
    values: Tensor
    form: str
    """Equal for those whose vectors can be stacked."""
    labels: int
    on_host: HostReadout

    @classmethod
    def of(cls, classifier: Classifier, device: torch.device) -> "Readout":
        head, scope = classifier.head, classifier.scope
        output = Linear(_padded(head.output.weight), _padded(head.output.bias))
        region = replace(scope.region, directions=_padded(scope.region.directions))
        layers = _Layers(replace(head, output=output), replace(scope, region=region))
        tensors = tensors_of(layers)
        values = torch.cat([x.flatten() for x in tensors]).to(device)
        form = str([head.projection and head.projection.residual, *(x.shape for x in tensors)])
        return cls(
            layers.holding(values), values, form, len(classifier.labels), HostReadout.of(classifier)
        )


def read(
    readouts: Sequence[Readout | None], features: Tensor, sizes: Sequence[int]
) -> list[Outputs]:
    """Each readout's outputs on the CPU, for its share of the rows of `features` [B, D].

    In place of None there are only features.
    """
    starts, groups = [0, *accumulate(sizes)], dict[tuple[str, int], dict[int, Readout]]()
    for index, (readout, size) in enumerate(zip(readouts, sizes, strict=True)):
        if readout:
            groups.setdefault((readout.form, size), {})[index] = readout
    launched = [
        _read_alike(list(members.values()), features, [starts[x] for x in members], size)
        for (_, size), members in groups.items()
    ]
    home, outputs = features.cpu().split(list(sizes)), {}
    for members, (logits, in_scope) in zip(groups.values(), launched, strict=True):
        for (index, x), own, scope in zip(
            members.items(), logits.cpu(), in_scope.cpu(), strict=True
        ):
            outputs[index] = Outputs(home[index], own[:, : x.labels], scope)
    return [outputs.get(i) or Outputs(x, x[:, :0], x[:0, 0]) for i, x in enumerate(home)]


def _read_alike(
    readouts: Sequence[Readout], features: Tensor, starts: Sequence[int], size: int
) -> tuple[Tensor, Tensor]:
    """Logits [G, M, N] and scope [G, M], with nothing read back."""
    layers = readouts[0].layers
    if len(readouts) == 1:
        logits, in_scope = layers(features[starts[0] : starts[0] + size])
        return logits[None], in_scope[None]
    rows = torch.tensor(starts)[:, None] + torch.arange(size)
    own = features[rows.to(features.device, non_blocking=True)]  # [G, M, D]
    together = torch.vmap(lambda values, x: layers.holding(values)(x))
    logits, in_scope = together(torch.stack([x.values for x in readouts]), own)
    return logits, in_scope


def _padded(rows: Tensor) -> Tensor:
    """With the first row repeated up to a power of two, so that there are few forms."""
    count = max(LEAST_ROWS, 1 << (len(rows) - 1).bit_length())
    return torch.cat([rows, rows[:1].expand(count - len(rows), *rows.shape[1:])])
