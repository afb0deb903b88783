"""From the outputs of a text and of its passages to one answer for the text.

P passages, N labels. docs/methods.md has the reasons, and `classify.py` does the same in a bundle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from handful.core.classifier.answers import Outputs, PassageOutputs
from handful.core.classifier.parts import Classifier, Scope
from handful.core.data.tokens import Tokens

# A passage's weight is its length times exp(SHARPNESS × relevance). The text itself competes with
# a head start, so a review whose sentences all bear on the labels is read as a whole.
SHARPNESS, HEAD_START = 20, 0.15
# This far above the floor, passages are equally relevant: two requests share the confidence.
CEILING = 0.5
# When multi-label, what a logit loses for each 1 by which its passage is under the floor.
PENALTY = 15
# A classifier that turns no text away has no edge to take as its floor.
LOWEST_FLOOR = -0.1
PARTS_AT_ONCE = 2_048


def parts_of(texts: Sequence[Tokens]) -> list[Tokens]:
    """What is encoded for these texts: each one, its passages, and any fields that are apart."""
    return [part for text in texts for part in (text, *text.passages, *text.apart)]


def in_groups(texts: Sequence[Tokens]) -> Iterator[slice]:
    """Every part's features take memory, so many long texts are encoded a few at a time."""
    start, parts = 0, 0
    for row, text in enumerate(texts):
        if parts >= PARTS_AT_ONCE:
            yield slice(start, row)
            start, parts = row, 0
        parts += len(text.passages) + len(text.apart)
    yield slice(start, len(texts))


def outputs_of(
    classifier: Classifier, encode: Callable[[Sequence[Tokens]], Tensor], texts: Sequence[Tokens]
) -> Outputs:
    """For a caller that encodes on its own thread."""
    groups = (texts[rows] for rows in in_groups(texts))
    return Outputs.joined(
        [merged(classifier, x, Outputs.of(classifier, encode(parts_of(x)))) for x in groups]
    )


def merged(classifier: Classifier, texts: Sequence[Tokens], parts: Outputs) -> Outputs:
    """From the outputs of `parts_of(texts)` to one row for each text."""
    if parts.logits.shape[0] == len(texts) and not classifier.fields:
        return parts
    return _each_merged(classifier, texts, parts)


@torch.no_grad()
def _each_merged(classifier: Classifier, texts: Sequence[Tokens], parts: Outputs) -> Outputs:
    rows, start = [], 0
    for text in texts:
        own = parts.take(slice(start, start := start + 1 + len(text.passages)))
        own = _merged(classifier, text, own) if text.passages else own
        if fields := classifier.fields:
            apart = parts.features[start : (start := start + len(text.apart))]
            added = fields.added(text.values or {}, apart, len(classifier.labels))
            logits = own.logits + sum(added.values()) / classifier.calibration.scale
            own = replace(own, logits=logits, added=[added])
        rows.append(own)
    return Outputs.joined(rows)


def floor_of(scope: Scope) -> Tensor:
    """The relevance from which a passage bears on the labels."""
    return scope.edge.clamp(min=LOWEST_FLOOR)


def _merged(classifier: Classifier, text: Tokens, parts: Outputs) -> Outputs:
    """The first of the parts is the whole."""
    focus, scope, calibration = classifier.focus, classifier.scope, classifier.calibration
    region, features = scope.region, parts.features
    relevance = focus.relevance(region, features) if focus else region.closeness(features)
    floor = floor_of(scope)
    lengths = relevance.new_tensor([x.total for x in text.passages])
    weights = (SHARPNESS * relevance[1:].minimum(floor + CEILING) + lengths.log()).softmax(0)
    counted = bool(focus and text.exceeds(focus.whole_up_to) and not text.paired)

    logits, whole, decisive = parts.logits, parts.take(slice(1)), False
    if classifier.multi_label:
        logits = logits - PENALTY * (floor - relevance).clamp(min=0)[:, None] / calibration.scale
        if counted:
            whole = Outputs(
                whole.features, logits.amax(0, keepdim=True), parts.in_scope.amax(0, keepdim=True)
            )
    elif counted:
        rivals = (SHARPNESS * relevance[1:] + lengths.log()).logsumexp(0)
        own = SHARPNESS * (relevance[0] + HEAD_START) + lengths.sum().log()
        share, decisive = (own - rivals).sigmoid(), bool(own < rivals)
        shares = torch.cat([share[None], (1 - share) * weights])[None]
        # Probabilities are mixed, so passages that disagree lower the confidence.
        chances = (shares @ calibration(logits, False)).clamp(min=1e-30)
        mixed = (chances.log() - calibration.shift) / calibration.scale
        whole = Outputs(shares @ features, mixed, shares @ parts.in_scope)
    shown = PassageOutputs(
        logits[1:], parts.in_scope[1:], weights, relevance[1:] >= floor, decisive
    )
    return Outputs(whole.features, whole.logits, whole.in_scope, [shown if text.spans else None])
