"""Choose the implementation that runs a backbone."""

import json

from safetensors import SafetensorError

from handful.core.backbones.base import Backbone
from handful.core.backbones.bert import Bert
from handful.core.backbones.folders import find_folder
from handful.core.codes import CoreCode
from handful.core.errors import BackboneError
from handful.core.specs import BackboneSpec

UNREADABLE = (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def load_backbone(spec: BackboneSpec) -> Backbone:
    try:
        folder = find_folder(spec)
        config = json.loads((folder.path / "config.json").read_bytes())
        if Bert.runs(config):
            return Bert.load(folder, config)
        from handful.core.backbones.hooked import Hooked  # transformers takes seconds to import.

        return Hooked.load(folder)
    except (*UNREADABLE, SafetensorError) as error:
        raise BackboneError(
            CoreCode.backbone_unreadable(backbone=spec.name, reason=repr(error))
        ) from error
