"""The models that classifiers in this process run on. Each is loaded once."""

import os
import threading
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import torch

from handful.core.backbones.loading import load_backbone
from handful.core.codes import CoreCode
from handful.core.devices import choose_device, usable_cores, use_threads
from handful.core.errors import InputError
from handful.core.learning.checkpoint import MANIFEST, OPTIONAL, SHIPPED, Checkpoint
from handful.core.learning.methods import untrained
from handful.core.learning.model import Model
from handful.core.options import DEFAULT_MODEL
from handful.core.runtime.engines import Engines
from handful.core.specs import BackboneSpec, ModelSpec

ModelName = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class LoadedModel:
    checkpoint: Checkpoint
    model: Model
    engines: Engines
    rough: Engines
    """For classifiers in int8."""

    @cached_property
    def quickest(self) -> Model:
        return self.model.quickest()


ENGINE_IN_USE = threading.Lock()
_LOADING = threading.Lock()
_LOADED: dict[tuple[str, torch.device], LoadedModel] = {}


def loaded_model(checkpoint: Checkpoint, device: str, backbone: Path | None = None) -> LoadedModel:
    """`backbone` is a copy of the checkpoint's, wherever that says it is."""
    key = checkpoint.hash, choose_device(device)
    with _LOADING:
        if key not in _LOADED:
            spec, parts = checkpoint.read()
            place = {"name": str(backbone)} if backbone else {}
            bare = Model.of(spec, load_backbone(spec.backbone.model_copy(update=place)), key[1])
            exact = Engines(threads := _threads())
            rough = Engines(threads, int8=True) if key[1].type == "cpu" else exact
            _LOADED[key] = LoadedModel(checkpoint, bare.with_parts(parts), exact, rough)
        return _LOADED[key]


def _threads() -> int:
    """At most OMP_NUM_THREADS, by which joblib shares the cores among its workers. ONNX Runtime
    does not read that variable."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if not limit.isdecimal() or not int(limit):
        return usable_cores()
    # joblib also sets MKL_NUM_THREADS, and torch prefers that even to a lower OMP_NUM_THREADS.
    if "MKL_NUM_THREADS" in os.environ:
        use_threads(min(torch.get_num_threads(), int(limit)))
    return min(usable_cores(), int(limit))


def checkpoint_named(model: ModelName) -> Checkpoint:
    """A name of the service's, a checkpoint's folder, or a backbone's folder or repository."""
    if model == DEFAULT_MODEL:
        return Checkpoint.load(SHIPPED)
    if isinstance(model, str) and model in OPTIONAL:
        return Checkpoint.load(OPTIONAL[model])
    if isinstance(model, str | os.PathLike):
        # A checkpoint names its backbone by path, which must hold from any working directory.
        if (folder := Path(model).resolve()).joinpath(MANIFEST).is_file():
            return Checkpoint.load(folder)
        if (folder / "config.json").is_file():
            return _untrained(BackboneSpec(name=str(folder)))
        if isinstance(model, str) and model.count("/") == 1 and model[0].isalnum():
            return _untrained(BackboneSpec(name=model))
    raise InputError(CoreCode.model_not_found(field="model", model=model))


@cache
def _untrained(backbone: BackboneSpec) -> Checkpoint:
    return untrained(Model.of(ModelSpec(backbone=backbone), load_backbone(backbone))).checkpoint()
