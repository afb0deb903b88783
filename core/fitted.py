"""What fitting returns, and its stored form."""

import json
from dataclasses import dataclass
from types import MappingProxyType

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from handful.core.errors import CheckpointError
from handful.core.weights import Weights

FORMAT_VERSION = 1
ABOUT = "about.json"


@dataclass(frozen=True, eq=False)
class Fitted:
    """One classifier: a head, and whatever its method changes in the encoder."""

    method: str
    labels: tuple[str, ...]
    """In the order of the head's rows."""
    weights: Weights
    multi_label: bool = False
    support_features: Tensor | None = None
    """[n, D], as this classifier's encoder sees its examples. Never stored."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", MappingProxyType(dict(self.weights)))

    def to_bytes(self) -> bytes:
        """One safetensors file: fp16 weights, and a JSON description as a tensor of bytes."""
        about = {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "labels": self.labels,
            "multi_label": self.multi_label,
        }
        tensors = {name: x.half().cpu().contiguous() for name, x in self.weights.items()}
        tensors[ABOUT] = torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, content: bytes, device: torch.device | None = None) -> "Fitted":
        try:
            tensors = safetensors.torch.load(content)
            about = json.loads(tensors.pop(ABOUT).numpy().tobytes())
        except (KeyError, ValueError, SafetensorError) as error:
            raise CheckpointError(f"The fitted weights are damaged: {error!r}") from error
        if about["format_version"] != FORMAT_VERSION:
            raise CheckpointError(
                f"The fitted weights have format {about['format_version']!r} and this Handful "
                f"reads format {FORMAT_VERSION}. Upgrade Handful."
            )
        weights = {name: x.to(device, torch.float32) for name, x in tensors.items()}
        return cls(about["method"], tuple(about["labels"]), weights, about["multi_label"])
