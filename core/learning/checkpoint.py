"""Meta-learned weights on disk: `checkpoint.json` and `weights.safetensors`."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import safetensors.torch
from pydantic import ValidationError
from safetensors import SafetensorError
from torch import Tensor

from handful.core.codes import CoreCode
from handful.core.errors import CheckpointError, explain
from handful.core.files import write_atomically
from handful.core.specs import ModelSpec
from handful.core.weights import Weights

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "shipped"
OPTIONAL = {name: SHIPPED / name for name in ("multilingual", "large")}
"""The other checkpoints in the package, by their models' names."""
MANIFEST, WEIGHTS = "checkpoint.json", "weights.safetensors"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The two files' bytes. Its hash is theirs, so it outlives any change in how we write them."""

    manifest: bytes
    weights: bytes

    @classmethod
    def of(cls, spec: ModelSpec, parts: Mapping[str, Weights]) -> "Checkpoint":
        manifest = {
            "format_version": FORMAT_VERSION,
            "methods": sorted(parts),
            "model": spec.model_dump(mode="json"),
        }
        tensors = {
            f"{method}/{name}": tensor.detach().float().cpu().clone().contiguous()
            for method, weights in parts.items()
            for name, tensor in weights.items()
        }
        return cls(json.dumps(manifest, indent=2).encode() + b"\n", safetensors.torch.save(tensors))

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> "Checkpoint":
        try:
            return cls((folder / MANIFEST).read_bytes(), (folder / WEIGHTS).read_bytes())
        except OSError as error:
            raise CheckpointError(
                CoreCode.checkpoint_not_found(
                    folder=folder, reason=error.strerror, file=error.filename
                )
            ) from error

    @classmethod
    def find(cls, source: str | Path) -> "Checkpoint":
        """A folder, or else a packaged checkpoint by name."""
        packaged = {"shipped": SHIPPED, "default": SHIPPED, **OPTIONAL}
        own = Path(source, MANIFEST).is_file()
        return cls.load(Path(source) if own else packaged.get(str(source), Path(source)))

    def save(self, folder: Path) -> None:
        write_atomically(folder / WEIGHTS, self.weights)
        write_atomically(folder / MANIFEST, self.manifest)

    @cached_property
    def hash(self) -> str:
        digests = (hashlib.sha256(content).digest() for content in (self.manifest, self.weights))
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def read(self) -> tuple[ModelSpec, dict[str, dict[str, Tensor]]]:
        """The model's settings and each method's weights."""
        try:
            manifest = json.loads(self.manifest)
            if manifest["format_version"] != FORMAT_VERSION:
                raise CheckpointError(
                    CoreCode.checkpoint_format_unsupported(
                        found=manifest["format_version"], supported=FORMAT_VERSION
                    )
                )
            parts: dict[str, dict[str, Tensor]] = {method: {} for method in manifest["methods"]}
            for key, tensor in sorted(safetensors.torch.load(self.weights).items()):
                method, name = key.split("/", 1)
                if not tensor.isfinite().all():
                    raise CheckpointError(CoreCode.checkpoint_not_finite(tensor=key))
                parts[method][name] = tensor
            return ModelSpec.model_validate(manifest["model"]), parts
        except ValidationError as error:
            raise CheckpointError(
                CoreCode.manifest_invalid(file=MANIFEST, reason=explain(error)[:500])
            ) from error
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise CheckpointError(CoreCode.checkpoint_damaged(reason=repr(error))) from error
