"""A backbone and a checkpoint's weights, together on one device."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import torch
from torch import Tensor

from handful.core.backbone import Backbone, load_backbone
from handful.core.checkpoint import Checkpoint
from handful.core.encoder import Encoder, feature_widths
from handful.core.errors import BackboneError
from handful.core.specs import ModelSpec
from handful.core.tokens import Tokens
from handful.core.weights import Weights

BASE = "prototype"
"""The part that every method builds on: the weights of the first training stage."""
CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    backbone: Backbone
    parts: Mapping[str, Weights]
    """Each method's meta-learned weights, which overlay the base part and the backbone."""
    frozen: Weights
    """The backbone's weights on the device, the layers' matrices already in `precision`."""
    precision: torch.dtype
    dropout: bool = False
    """On during meta-training."""
    interrupt: Callable[[], None] | None = None
    """Called before each batch is encoded; it raises to abandon a long fit."""
    quick_base: Callable[[Sequence[Tokens]], Tensor] | None = None
    """The first stage's features from a faster runtime, where no gradient is needed."""
    remembered: dict[Hashable, Tensor] = field(default_factory=dict)
    """Features that depend on the weights alone."""

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        backbone: Backbone,
        device: torch.device = CPU,
        precision: torch.dtype = torch.float32,
    ) -> "Model":
        """A model with no parts yet. float64, for checking gradients, applies throughout."""
        if spec.encoder.pooling == "pooler" and "pooler.weight" not in backbone.weights:
            raise BackboneError(f"{backbone.spec.name} has no pooler; pool by cls or means.")
        full = torch.promote_types(precision, torch.float32)
        frozen = {
            name: tensor.to(
                device, precision if name.startswith("layer.") and "_norm." not in name else full
            )
            for name, tensor in backbone.weights.items()
        }
        pinned = spec.model_copy(update={"backbone": backbone.spec})
        return cls(pinned, backbone, {}, frozen, precision)

    @classmethod
    def load(
        cls,
        checkpoint: Checkpoint,
        device: torch.device = CPU,
        precision: torch.dtype = torch.float32,
    ) -> "Model":
        spec, parts = checkpoint.read()
        backbone = load_backbone(spec.backbone)
        return cls.of(spec, backbone, device, precision).with_parts(parts)

    @property
    def device(self) -> torch.device:
        return self.frozen["embeddings.words"].device

    @property
    def feature_width(self) -> int:
        return feature_widths(self.backbone.architecture, self.spec.encoder)[-1]

    def place(self, weights: Weights) -> dict[str, Tensor]:
        """On this model's device, at full precision."""
        like = self.frozen["embeddings.words"]
        return {name: tensor.to(like) for name, tensor in weights.items()}

    def with_parts(self, parts: Mapping[str, Weights]) -> "Model":
        placed = {method: self.place(weights) for method, weights in parts.items()}
        return replace(self, parts={**self.parts, **placed}, quick_base=None, remembered={})

    def learned(self, method: str) -> dict[str, Tensor]:
        return {**self.parts.get(BASE, {}), **self.parts.get(method, {})}

    def starts_from_base(self, method: str) -> bool:
        """Whether the method's encoder, before it meets a task, is the first stage's."""
        own = {} if method == BASE else self.parts[method]
        return not any(name.startswith(("embeddings.", "layer.", "pooler.")) for name in own)

    def encoder(self, method: str, random: Random | None = None) -> Encoder:
        """The encoder as a method starts from it. Dropout, where it is on, draws from `random`."""
        noise = None
        if self.dropout and random is not None:
            noise = torch.Generator(self.device).manual_seed(random.getrandbits(63))
        weights = {**self.frozen, **self.learned(method)}
        return Encoder(
            self.backbone.architecture,
            self.spec.encoder,
            weights,
            self.precision,
            noise=noise,
            interrupt=self.interrupt,
        )

    def checkpoint(self) -> Checkpoint:
        return Checkpoint.of(self.spec, self.parts)
