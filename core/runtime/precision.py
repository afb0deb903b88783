"""Where new classifiers take the quickest precision without being asked. See docs/speed.md."""

from dataclasses import replace

import torch

from handful.core.learning.build import Built
from handful.core.learning.model import Model

MEASURED_BACKBONES = {
    "a2cc212f0beb8afd8e6b3f5288359727706ea9c0df572ac115a683d0fa4d48cb",  # e5-small-v2
    "6a7b35dcfb881901089d2343e15331562cad6964fc19d457bed901cbc2b98f1a",  # multilingual MiniLM
}
"""By fingerprint, those that lose neither accuracy nor calibration. Another's activations may be
too uneven for 8 bits."""
# With these, ONNX Runtime multiplies bytes at least twice as fast as floats.
QUICK_AT_INT8 = ("AVX2", "AVX512")


def quick_by_default(model: Model) -> bool:
    return (
        model.device.type == "cpu"
        and model.spec.backbone.fingerprint in MEASURED_BACKBONES
        and torch.backends.cpu.get_cpu_capability() in QUICK_AT_INT8
    )


def in_int8(built: Built) -> Built:
    """One without adapters of its own stays in fp32, since it answers for stored texts from their
    stored embeddings, and so need not encode them at all."""
    classifier = built.classifier
    return replace(built, classifier=replace(classifier, int8=bool(classifier.adapters)))
