"""One pass through an engine for a batch of calls, and from there to each call's outputs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from handful.core.classifier.answers import Outputs
from handful.core.classifier.parts import as_array
from handful.core.runtime.base import CompiledEncoder
from handful.core.runtime.few import FEW, unit_features
from handful.core.runtime.readout import read
from handful.service.serving.fair_queue import Call
from handful.service.serving.sharing import apart


def run_small(calls: Sequence[Call]) -> list[tuple[Call, Outputs]]:
    by_encoder: dict[CompiledEncoder, list[Call]] = {}
    for call in calls:
        by_encoder.setdefault(call.encoder, []).append(call)
    shares = {encoder: [c for x in own for c in x.chunks] for encoder, own in by_encoder.items()}
    calls = [call for own in by_encoder.values() for call in own]
    return finish(calls, calls[0].encoder.engine.pool(shares))


def finish(calls: Sequence[Call], pooled: Tensor) -> list[tuple[Call, Outputs]]:
    """From the calls' pooled chunks, in order."""
    calls, pooled = apart(calls, pooled)
    first = calls[0].encoder
    if _are_few(calls, pooled):
        rows, found = unit_features(first.encoder.spec, as_array(pooled)), []
        for call in calls:
            assert call.readout
            found.append((call, call.readout.on_host(rows[: len(call.texts)])))
            rows = rows[len(call.texts) :]
        return found
    if first.encoder.spec.features_are_learned:
        parts = zip(calls, pooled.split([len(call.chunks) for call in calls]), strict=True)
        features = torch.cat([call.encoder.features(part, call.texts) for call, part in parts])
    else:
        features = first.features(pooled, [text for call in calls for text in call.texts])
    outputs = read([call.readout for call in calls], features, [len(call.texts) for call in calls])
    return list(zip(calls, outputs, strict=True))


def _are_few(calls: Sequence[Call], pooled: Tensor) -> bool:
    """Whether numpy is the quicker way. A card applies many classifiers' heads at once."""
    spec = calls[0].encoder.encoder.spec
    return (
        spec.has_views
        and not spec.output_widths
        and all(x.readout and len(x.chunks) == len(x.texts) <= FEW for x in calls)
        and (len(calls) == 1 or pooled.device.type == "cpu")
    )
