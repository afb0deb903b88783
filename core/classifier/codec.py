"""A classifier's stored form: one safetensors file of fp16 weights and a JSON description.

Only this module knows the keys. Any that it does not name is a tuned weight of the encoder's.
"""

import json
from typing import Any

import safetensors.torch
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import SafetensorError
from torch import Tensor

from handful.core.classifier.memory import Memory
from handful.core.classifier.parts import (
    Adapters,
    Calibration,
    Classifier,
    Fields,
    Focus,
    Head,
    Linear,
    Network,
    Region,
    Scope,
    Term,
)
from handful.core.codes import CoreCode
from handful.core.data.embedded import Frame
from handful.core.errors import CheckpointError

FORMAT_VERSION = 3
"""Format 2 added the memory and the scope's scripts, and format 3 the focus, levels, hierarchies,
fields and int8."""
ABOUT = "about.json"
"""The description, as a tensor of bytes."""


def to_bytes(classifier: Classifier) -> bytes:
    about = {
        "format_version": FORMAT_VERSION,
        "method": classifier.method,
        "labels": classifier.labels,
        "multi_label": classifier.multi_label,
        "scripts": scripts(classifier),
        "whole_up_to": classifier.whole_up_to,
        "fields": fields_about(classifier),
    }
    if classifier.levels:
        about["levels"] = classifier.levels
    if classifier.hierarchy:
        about["hierarchy"] = True
    if classifier.int8:
        about["int8"] = True
    if (projection := classifier.head.projection) and not projection.residual:
        about["residual"] = False
    named = {**classifier.adapters.tuned, **answering_weights(classifier)}
    if classifier.adapters.task_embedding is not None:
        named["task_embedding"] = classifier.adapters.task_embedding
    tensors = {name: x.half().cpu().contiguous() for name, x in named.items()}
    tensors |= {name: torch.from_numpy(x) for name, x in memory_arrays(classifier).items()}
    tensors[ABOUT] = torch.frombuffer(bytearray(json.dumps(about).encode()), dtype=torch.uint8)
    return safetensors.torch.save(tensors)


def answering_weights(classifier: Classifier) -> dict[str, Tensor]:
    """All that lies between features and an answer, by key."""
    head, scope = classifier.head, classifier.scope
    named = {
        **head.output.named("head"),
        **(head.projection.named("h") if head.projection else {}),
        "head.centre": head.frame.centre if head.frame else None,
        "head.spread": head.frame.spread if head.frame else None,
        "calibration.scale": classifier.calibration.scale,
        "calibration.shift": classifier.calibration.shift,
        "scope.origin": scope.region.origin,
        "scope.directions": scope.region.directions,
        "scope.negative": scope.region.negative,
        "scope.edge": scope.edge,
        "scope.softness": scope.softness,
        "focus.small_talk": classifier.focus.small_talk if classifier.focus else None,
        **(fields.heads.named("fields") if (fields := classifier.fields) and fields.heads else {}),
    }
    return {name: tensor for name, tensor in named.items() if tensor is not None}


def memory_arrays(classifier: Classifier) -> dict[str, NDArray[Any]]:
    memory = classifier.memory
    return {"memory.digests": memory.digests, "memory.answers": memory.answers} if memory else {}


def fields_about(classifier: Classifier) -> dict[str, Any] | None:
    if (fields := classifier.fields) is None:
        return None
    return {"read": fields.read, "terms": fields.terms, "apart": fields.apart}


def scripts(classifier: Classifier) -> list[str] | None:
    return None if classifier.scope.scripts is None else sorted(classifier.scope.scripts)


def from_bytes(content: bytes, device: torch.device | None = None) -> Classifier:
    try:
        tensors = safetensors.torch.load(content)
        about = json.loads(tensors.pop(ABOUT).numpy().tobytes())
        if about["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise CheckpointError(
                CoreCode.weights_format_unsupported(
                    found=about["format_version"], supported=FORMAT_VERSION
                )
            )
        memory = _take_memory(tensors)
        left = {name: x.to(device, torch.float32) for name, x in tensors.items()}
        head = _take_head(left, residual=about.get("residual", True))
        calibration = Calibration(left.pop("calibration.scale"), left.pop("calibration.shift"))
        scope, task_embedding = (
            _take_scope(left, about.get("scripts")),
            left.pop("task_embedding", None),
        )
        focus = None
        if "focus.small_talk" in left:
            focus = Focus(left.pop("focus.small_talk"), int(about["whole_up_to"]))
        fields = _take_fields(left, about["fields"]) if about.get("fields") else None
        return Classifier(
            about["method"],
            tuple(about["labels"]),
            about["multi_label"],
            Adapters(left, task_embedding),
            head,
            calibration,
            scope,
            memory,
            focus,
            tuple(about.get("levels", ())),
            bool(about.get("hierarchy")),
            fields=fields,
            int8=bool(about.get("int8")),
        )
    except (KeyError, ValueError, SafetensorError) as error:
        raise CheckpointError(CoreCode.weights_damaged(reason=repr(error))) from error


def _take_head(left: dict[str, Tensor], *, residual: bool) -> Head:
    def take(name: str) -> Linear:
        return Linear(left.pop(f"{name}.weight"), left.pop(f"{name}.bias"))

    return Head(
        take("head"),
        Frame(left.pop("head.centre"), left.pop("head.spread")) if "head.centre" in left else None,
        Network(take("h.0"), take("h.1"), residual) if "h.0.weight" in left else None,
    )


def _take_fields(left: dict[str, Tensor], about: dict[str, Any]) -> Fields:
    heads = Linear(left.pop("fields.weight"), left.pop("fields.bias")) if about["apart"] else None
    terms = TypeAdapter(tuple[Term, ...]).validate_python(about["terms"])
    return Fields(tuple(about["read"]), terms, tuple(about["apart"]), heads)


def _take_memory(left: dict[str, Tensor]) -> Memory | None:
    if "memory.digests" not in left:
        return None
    return Memory(left.pop("memory.digests").numpy(), left.pop("memory.answers").numpy())


def _take_scope(left: dict[str, Tensor], known: list[str] | None) -> Scope:
    region = Region(
        left.pop("scope.origin"), left.pop("scope.directions"), left.pop("scope.negative", None)
    )
    return Scope(
        region,
        left.pop("scope.edge"),
        left.pop("scope.softness"),
        None if known is None else frozenset(known),
    )
