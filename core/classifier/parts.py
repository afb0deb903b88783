"""The parts of a classifier, as immutable values. B texts, D features, N labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.memory import Memory
from handful.core.data.embedded import Frame
from handful.core.data.records import Test, passes
from handful.core.weights import Weights

Part = TypeVar("Part")
Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Adapters:
    """What a classifier changes in its model's encoder."""

    tuned: Weights = field(default_factory=dict)
    """Weights that take the place of the model's, under the encoder's names."""
    task_embedding: Tensor | None = None
    """Grad2Task's, [adapters, E], from which the model derives them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "tuned", MappingProxyType(dict(self.tuned)))

    def __bool__(self) -> bool:
        """Whether it changes anything."""
        return bool(self.tuned) or self.task_embedding is not None


@dataclass(frozen=True, eq=False)
class Linear:
    weight: Tensor  # [outputs, inputs]
    bias: Tensor  # [outputs]

    @classmethod
    def of(cls, weights: Weights, name: str) -> "Linear":
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def named(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.weight": self.weight, f"{name}.bias": self.bias}

    def towards(self, other: "Linear", share: float) -> "Linear":
        return Linear(self.weight.lerp(other.weight, share), self.bias.lerp(other.bias, share))

    def __call__(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias)


@dataclass(frozen=True, eq=False)
class Network:
    """Two layers, as LEOPARD's g and h are."""

    hidden: Linear
    output: Linear
    residual: bool = False

    @classmethod
    def of(cls, weights: Weights, name: str, *, residual: bool = False) -> "Network":
        return cls(Linear.of(weights, f"{name}.0"), Linear.of(weights, f"{name}.1"), residual)

    def named(self, name: str) -> dict[str, Tensor]:
        return self.hidden.named(f"{name}.0") | self.output.named(f"{name}.1")

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = self.output(self.hidden(inputs).tanh())
        return inputs + outputs if self.residual else outputs


@dataclass(frozen=True, eq=False)
class Head:
    output: Linear
    frame: Frame | None = None
    projection: Network | None = None
    """LEOPARD's h, between the frame and the output."""

    def __call__(self, features: Tensor) -> Tensor:
        """[B, D] -> logits [B, N]."""
        return self.output(self.prepared(features))

    def prepared(self, features: Tensor) -> Tensor:
        """[B, D] -> what the output layer reads."""
        features = self.frame(features) if self.frame else features
        return self.projection(features) if self.projection else features


@dataclass(frozen=True, eq=False)
class Calibration:
    scale: Tensor  # [N]
    shift: Tensor  # [N]

    def __call__(self, logits: Tensor, multi_label: bool) -> Tensor:
        """[B, N] -> probabilities [B, N]."""
        logits = logits * self.scale + self.shift
        return logits.sigmoid() if multi_label else logits.softmax(1)

    @cached_property
    def arrays(self) -> tuple[Array, Array]:
        return as_array(self.scale), as_array(self.shift)

    def folded_into(self, layer: Linear) -> Linear:
        return Linear(self.scale[:, None] * layer.weight, self.scale * layer.bias + self.shift)


@dataclass(frozen=True, eq=False)
class Region:
    """Where a classifier's examples lie among texts."""

    origin: Tensor  # [D]
    directions: Tensor  # [classes, D]
    negative: Tensor | None = None
    """[D], towards the examples that are marked out of scope."""

    def closeness(self, features: Tensor) -> Tensor:
        """[B, D] -> [B]."""
        offsets = F.normalize(features - self.origin, dim=1)
        nearest = (offsets @ self.directions.T).amax(1)
        return nearest if self.negative is None else nearest - offsets @ self.negative


@dataclass(frozen=True, eq=False)
class Scope:
    region: Region
    edge: Tensor
    softness: Tensor
    scripts: frozenset[str] | None = None
    """Writing systems. A text mostly in another is out of scope. Weights of format 1 have none."""

    def __call__(self, features: Tensor) -> Tensor:
        """[B, D] -> [B], from 0 to 1, and 0.5 at the edge."""
        return torch.sigmoid((self.region.closeness(features) - self.edge) / self.softness)


@dataclass(frozen=True, eq=False)
class Focus:
    """What a classifier needs to tell which passages of a text bear on its labels."""

    small_talk: Tensor
    """[D], from the region's origin towards greetings, thanks and asides."""
    whole_up_to: int
    """A text of at most this many tokens is like the examples, and is read as they were."""

    def relevance(self, region: Region, features: Tensor) -> Tensor:
        """[B, D] -> [B]."""
        offsets = F.normalize(features - region.origin, dim=1)
        return region.closeness(features) - offsets @ self.small_talk


class Term(NamedTuple):
    """What one test of a field's value adds to one label's calibrated logit."""

    field: str
    test: Test
    against: str | float | None
    label: int
    passed: float
    failed: float
    usual: float
    """The mean of those two over the examples."""


@dataclass(frozen=True, eq=False)
class Fields:
    """What a classifier makes of a record."""

    read: tuple[str, ...]
    """The text fields that are joined into the text which its head reads."""
    terms: tuple[Term, ...] = ()
    apart: tuple[str, ...] = ()
    """The K text fields that also have a head of their own."""
    heads: Linear | None = None
    """[K × N, D]. They too give calibrated logits."""

    def added(self, values: Mapping[str, str], features: Tensor, labels: int) -> dict[str, Tensor]:
        """`features` [K, D] are of the fields `apart`. It gives [N] for each field that counts."""
        sums: dict[str, list[float]] = {}
        for x in self.terms:
            weight = x.passed if passes(values.get(x.field), x.test, x.against) else x.failed
            sums.setdefault(x.field, [0] * labels)[x.label] += weight
        found = {name: features.new_tensor(row) for name, row in sums.items()}
        if self.heads:
            for index, name in enumerate(self.apart):
                logits = self.heads(features[index]).view(-1, labels)[index]
                found[name] = logits + found.get(name, 0)
        return found


@dataclass(frozen=True, eq=False)
class Classifier:
    """With its model, all that answering needs."""

    method: str
    labels: tuple[str, ...]
    """In the order of the head's rows."""
    multi_label: bool
    adapters: Adapters
    head: Head
    calibration: Calibration
    scope: Scope
    memory: Memory | None = None
    """The examples' own answers. Weights of format 1 have none."""
    focus: Focus | None = None
    """Only with `long_text: "auto"`."""
    levels: tuple[int, ...] = ()
    """When the labels are a scale, each one's place on it, from 0."""
    hierarchy: bool = False
    """Whether it reads its labels as paths. Weights before format 3 do not, whatever the names."""
    fields: Fields | None = None
    int8: bool = False
    """Whether its encoder runs in 8 bits wherever a CPU runs it."""

    @property
    def whole_up_to(self) -> int | None:
        return self.focus.whole_up_to if self.focus else None


def as_array(tensor: Tensor) -> Array:
    """Over the tensor's own memory, if that is the CPU's."""
    return (tensor.detach() if tensor.requires_grad else tensor).cpu().numpy()


def mapped(part: Part, function: Callable[[Tensor], Tensor]) -> Part:
    """A copy of any part, with the function applied to each of its tensors."""
    value: Any = part
    if isinstance(part, Tensor):
        value = function(part)
    elif isinstance(part, MappingProxyType):
        value = {name: function(tensor) for name, tensor in part.items()}
    elif is_dataclass(value):
        changes = {x.name: mapped(getattr(part, x.name), function) for x in fields(value)}
        value = replace(value, **changes)  # type: ignore[type-var]
    result: Part = value
    return result


def tensors_of(part: object) -> list[Tensor]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    mapped(part, note)
    return found


def rounded(part: Part) -> Part:
    """A copy that holds exactly what fp16 storage will give back."""
    return mapped(part, lambda tensor: tensor.detach().half().to(tensor.dtype))
