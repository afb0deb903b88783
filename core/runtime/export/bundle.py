"""Write a classifier as a zip archive that needs nothing of Handful's."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import IO, cast
from zipfile import ZipFile

import numpy as np
from onnx import numpy_helper

from handful.core.backbones.bert import Bert
from handful.core.backbones.encoder import Encoder
from handful.core.classifier import focus
from handful.core.classifier.answers import Rules
from handful.core.classifier.codec import answering_weights, fields_about, memory_arrays, scripts
from handful.core.classifier.parts import Classifier
from handful.core.codes import CoreCode
from handful.core.data import cleaning, first_cleaning, passages, paths, records, tokens
from handful.core.data.paths import nodes_of
from handful.core.data.preparing import Preparation
from handful.core.errors import InputError
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.runtime import feeds
from handful.core.runtime.graph import WORDS, Graph, adapter_inputs, graph_refusal
from handful.core.runtime.int8 import Int8Graph, measure_peaks

FORMAT_VERSION = 3
MAX_GRAPH_BYTES = 2**31
NEEDS = ["numpy", "onnxruntime>=1.24", "tokenizers"]
PASSAGE_NEEDS = [f"sentencex=={version('sentencex')}"]
CLEANING_NEEDS = [f"{x}=={version(x)}" for x in ("mail-parser-reply", "selectolax")]
# The bundle tokenises and lays out texts with the very files that the service imports.
SOURCES = {
    "classify.py": Path(__file__).with_name("classify.py"),
    "handful_feeds.py": Path(feeds.__file__),
    "handful_passages.py": Path(passages.__file__),
    "handful_records.py": Path(records.__file__),
    "handful_paths.py": Path(paths.__file__),
    "handful_tokens.py": Path(tokens.__file__),
}


def write_bundle(
    file: IO[bytes], model: Model, classifier: Classifier, rules: Rules, about: Mapping[str, object]
) -> None:
    """`about` has the classifier's name and version, and the options for reading texts."""
    model = Model.of(model.spec, model.backbone).with_parts(model.parts)  # On the CPU, in fp32.
    encoder = METHODS[classifier.method].encoder(model, classifier.adapters)
    if reason := _refusal(model, encoder):
        raise InputError(CoreCode.export_unsupported(reason=reason))
    bert, spec, weights = cast(Bert, model.backbone), encoder.spec, encoder.weights
    if classifier.int8:
        graph = Int8Graph(bert, spec, weights, peaks=measure_peaks(bert, model.frozen, 1)).model()
    else:
        graph = Graph(bert, spec, weights).model()
    fixed = {WORDS: weights[WORDS].numpy()} | {
        name: weights[name].t().numpy().reshape(1, *shape)
        for name, shape in adapter_inputs(bert.architecture, spec).items()
    }
    for given in [x for x in graph.graph.input if x.name in fixed]:
        graph.graph.input.remove(given)
        graph.graph.initializer.append(numpy_helper.from_array(fixed[given.name], given.name))
    rest = rules.threshold(classifier.multi_label)
    thresholds = {
        x: rules.threshold(classifier.multi_label, x) for x in nodes_of(classifier.labels)
    }
    description = {
        "format_version": FORMAT_VERSION,
        **asdict(Preparation()),
        "fields": None,
        **about,
        "method": classifier.method,
        "labels": classifier.labels,
        "multi_label": classifier.multi_label,
        "levels": dict(zip(classifier.labels, classifier.levels, strict=False)),
        "hierarchy": classifier.hierarchy,
        "min_confidence": rest,
        "label_thresholds": {name: x for name, x in thresholds.items() if x != rest},
        "min_in_scope": rules.min_in_scope,
        "label_offsets": rules.shares.offsets if rules.shares else [0] * len(classifier.labels),
        "scripts": scripts(classifier),
        "record": fields_about(classifier),
        "focus": classifier.focus
        and {
            "whole_up_to": classifier.whole_up_to,
            "sharpness": focus.SHARPNESS,
            "head_start": focus.HEAD_START,
            "ceiling": focus.CEILING,
            "penalty": focus.PENALTY,
            "floor": float(focus.floor_of(classifier.scope)),
        },
        "backbone": model.spec.backbone.name,
        "prefix": model.spec.backbone.prefix,
        "view_weights": [view.weight for view in spec.views],
        "segment_types": bert.segment_types,
        "pooling": spec.pooling,
    }
    head = {k: x.numpy() for k, x in answering_weights(classifier).items()}
    head |= memory_arrays(classifier)
    with ZipFile(file, "w") as archive:  # Weights hardly compress, so nothing is.
        archive.writestr("classifier.json", json.dumps(description, indent=1))
        archive.writestr("encoder.onnx", graph.SerializeToString())
        archive.writestr("tokenizer.json", model.backbone.tokenizer.file.read_bytes())
        with archive.open("head.npz", "w") as member:
            np.savez(member, allow_pickle=False, **head)
        needs = NEEDS + (CLEANING_NEEDS if description["clean"] else [])
        needs += PASSAGE_NEEDS if description["long_text"] == "auto" else []
        archive.writestr("requirements.txt", "".join(f"{x}\n" for x in needs))
        cleaner = first_cleaning if description["first_cleaning"] else cleaning
        archive.writestr("handful_cleaning.py", Path(str(cleaner.__file__)).read_bytes())
        for name, path in SOURCES.items():
            archive.writestr(name, path.read_bytes())


def _refusal(model: Model, encoder: Encoder) -> str | None:
    if not encoder.spec.has_views or encoder.spec.output_widths:
        return "a bundle has neither its pooling nor output layers"
    if sum(tensor.nbytes for tensor in model.frozen.values()) > 0.95 * MAX_GRAPH_BYTES:
        return "an ONNX file holds at most 2 GB"
    return graph_refusal(model, encoder)
