"""Write a classifier as a zip archive that needs nothing of Handful's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from onnx import numpy_helper

from handful.core.answers import Rules
from handful.core.encoder import bottleneck
from handful.core.errors import InputError
from handful.core.fitted import Fitted
from handful.core.methods import METHODS
from handful.core.model import Model
from handful.core.runtime.graph import Graph, adapter_inputs

FORMAT_VERSION = 1
MAX_GRAPH_BYTES = 2**31
CORE = Path(__file__).parent.parent
# The bundle tokenises and lays out texts with the very code that the service uses.
SOURCES = {
    "classify.py": "export/classify.py",
    "handful_feeds.py": "runtime/feeds.py",
    "handful_tokens.py": "tokens.py",
}
IMPORTS = {
    "from handful.core.runtime.feeds ": "from handful_feeds ",
    "from handful.core.tokens ": "from handful_tokens ",
    "from handful.core.errors import BackboneError, InputError": (
        "BackboneError = InputError = ValueError"
    ),
}


def write_bundle(
    file: IO[bytes], model: Model, fitted: Fitted, rules: Rules, about: Mapping[str, object]
) -> None:
    """`about` has the classifier's name and version, `max_tokens` and `long_text`."""
    encoder = METHODS[fitted.method].encoder(model, fitted.weights)
    spec, weights = encoder.spec, encoder.weights
    large = sum(tensor.nbytes for tensor in model.frozen.values()) > 0.95 * MAX_GRAPH_BYTES
    if encoder.adapter is not bottleneck or spec.pooling != "means" or spec.output_widths or large:
        raise InputError(
            "This classifier's model cannot be exported: that needs mean pooling, plain adapters "
            "and a backbone under 2 GB. Use the default model."
        )
    graph = Graph(encoder.architecture, spec, weights).model()
    adapters = adapter_inputs(encoder.architecture, spec)
    for given in [x for x in graph.graph.input if x.name in adapters]:
        graph.graph.input.remove(given)
        array = weights[given.name].t().cpu().numpy().reshape(1, *adapters[given.name])
        graph.graph.initializer.append(numpy_helper.from_array(array, given.name))
    description = {
        "format_version": FORMAT_VERSION,
        **about,
        "method": fitted.method,
        "labels": fitted.labels,
        "multi_label": fitted.multi_label,
        "min_confidence": rules.threshold(fitted.multi_label),
        "min_in_scope": rules.min_in_scope,
        "backbone": model.spec.backbone.name,
        "prefix": model.spec.backbone.prefix,
        "view_weights": [view.weight for view in spec.views],
        "segment_types": len(weights["embeddings.types"]),
    }
    head = {k: x.cpu().numpy() for k, x in fitted.weights.items() if not k.startswith("layer.")}
    with ZipFile(file, "w") as archive:  # Weights hardly compress, so nothing is.
        archive.writestr("classifier.json", json.dumps(description, indent=1))
        archive.writestr("encoder.onnx", graph.SerializeToString())
        archive.writestr("tokenizer.json", model.backbone.tokenizer.file.read_bytes())
        with archive.open("head.npz", "w") as member:
            np.savez(member, allow_pickle=False, **head)
        for name, path in SOURCES.items():
            source = (CORE / path).read_text("utf-8")
            for ours, theirs in IMPORTS.items():
                source = source.replace(ours, theirs)
            archive.writestr(name, source)
