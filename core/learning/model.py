"""A backbone and a checkpoint's weights, together on one device."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from handful.core.backbones.base import Backbone
from handful.core.backbones.encoder import Encoder, feature_widths
from handful.core.backbones.fixed import FixedEncoder
from handful.core.backbones.loading import load_backbone
from handful.core.devices import choose_precision
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.run import Run
from handful.core.specs import ModelSpec, View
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
    """The backbone's weights on the device, as it takes them for `precision`."""
    device: torch.device
    precision: torch.dtype
    fixed: FixedEncoder

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        backbone: Backbone,
        device: torch.device = CPU,
        precision: torch.dtype = torch.float32,
    ) -> "Model":
        """A model with no parts yet. float64, for checking gradients, applies throughout."""
        spec, frozen = _settled(spec, backbone), backbone.placed(device, precision)
        fixed = FixedEncoder(Encoder(backbone, spec.encoder, frozen, device, precision))
        return cls(spec, backbone, {}, frozen, device, precision, fixed)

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

    def beside(self, spec: ModelSpec) -> "Model":
        """Another model with no parts yet, which shares this one's backbone."""
        spec, fixed = _settled(spec, self.backbone), self.fixed
        if spec.encoder != self.spec.encoder:
            bare = Encoder(self.backbone, spec.encoder, self.frozen, self.device, self.precision)
            fixed = FixedEncoder(bare)
        return replace(self, spec=spec, parts={}, fixed=fixed)

    def quickest(self) -> "Model":
        """In bf16 where a processor has it. Steps do not need the precision that answers do."""
        precision = choose_precision("auto", self.device)
        if self.device != CPU or self.precision != torch.float32 or precision == torch.float32:
            return self
        return Model.of(self.spec, self.backbone, CPU, precision).with_parts(self.parts)

    @property
    def dtype(self) -> torch.dtype:
        """Of features and learned weights."""
        return torch.promote_types(self.precision, torch.float32)

    @property
    def feature_width(self) -> int:
        return feature_widths(self.backbone.architecture, self.spec.encoder)[-1]

    def place(self, weights: Weights) -> dict[str, Tensor]:
        """On this model's device, at full precision."""
        return {name: tensor.to(self.device, self.dtype) for name, tensor in weights.items()}

    def with_parts(self, parts: Mapping[str, Weights]) -> "Model":
        placed = {method: self.place(weights) for method, weights in parts.items()}
        return replace(self, parts={**self.parts, **placed})

    def learned(self, method: str) -> dict[str, Tensor]:
        return {**self.parts.get(BASE, {}), **self.parts.get(method, {})}

    def starts_from_base(self, method: str) -> bool:
        """Whether the method's encoder, before it meets a task, is the first stage's."""
        return not any(self.encoder(method).changes(self.encoder(BASE).weights))

    def rewrites_backbone(self) -> bool:
        """Whether some method has a whole backbone of its own, or makes one for each task."""
        whole = any(self.frozen.keys() <= weights.keys() for weights in self.parts.values())
        return whole or ("leopard" in self.parts and self.spec.leopard.form == "published")

    def encoder(self, method: str, run: Run | None = None) -> Encoder:
        """The encoder as a method starts from it."""
        return Encoder(
            self.backbone,
            self.spec.encoder,
            {**self.frozen, **self.learned(method)},
            self.device,
            self.precision,
            noise=run.noise(self.device) if run else None,
            watch=run.watch if run else None,
            shortcut=self.fixed.shortcut if self.fixed.replays else None,
        )

    def checkpoint(self) -> Checkpoint:
        return Checkpoint.of(self.spec, self.parts)


def _settled(spec: ModelSpec, backbone: Backbone) -> ModelSpec:
    """Pinned to the backbone, and with its pooling where the spec names none."""
    encoder = spec.encoder
    if backbone.pools_first_token and "pooling" not in encoder.model_fields_set:
        # Only the last layer was trained to sum a text up at [CLS].
        views = encoder.views if "views" in encoder.model_fields_set else (View(low=1, high=1),)
        encoder = encoder.model_copy(update={"pooling": "cls_and_means", "views": views})
    backbone.check(encoder)
    return spec.model_copy(update={"backbone": backbone.spec, "encoder": encoder})
