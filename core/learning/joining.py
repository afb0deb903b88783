"""Add label names and unlabelled texts to a fit. N labels, of which K have examples; D features.

A method adapts to the examples alone, so no step learns from a pseudo-label. Its head is then moved
by as much as names and texts move the first stage's head.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Adapters, Calibration, Head, Linear, Region, rounded
from handful.core.learning.first_stage import first_head
from handful.core.learning.fits import Fit
from handful.core.learning.held_out import HeldOut
from handful.core.learning.inputs import Inputs
from handful.core.learning.methods.base import Adapted, Method
from handful.core.learning.model import Model
from handful.core.trust import confidence
from handful.core.trust.correction import CalibrationEvidence, Correction
from handful.core.trust.quality import decide, row_weights
from handful.core.trust.scope import ACCEPT_ALL
from handful.core.trust.tested import Tested

# The examples on which adapted features are lined up with the first stage's.
PROBES = 48
# In standard errors of the held-out hits: a loss that shows the texts to be unlike the examples.
CLEAR_HARM = 2.0
# Adaptation and self-training partly fix the same errors, so adaptation then counts this much.
GAIN_KEPT = 0.5
# The weight of a tag's name against its examples is exp(-examples / TAG_FADE).
TAG_FADE = 2.0
# Beside texts, a tag's odds go with this power of its number of examples.
RATE_POWER = 2.5
# A tag without examples is counted as the rarest that has some, less this much.
UNSEEN_SHORT = 0.25


@dataclass(frozen=True, eq=False)
class Supervised:
    """The classifier of the K labels, from their examples alone."""

    inputs: Inputs
    held_out: HeldOut
    fit: Fit


def texts_do_harm(with_texts: HeldOut, without: HeldOut) -> bool:
    """Whether the texts make a single-label classifier's held-out answers clearly worse."""
    if without.multi_label or len(without.rows) < 2:
        return False
    after, before = ((decide(x.logits, False) * x.truth).sum(1) for x in (with_texts, without))
    loss = (before - after) * row_weights(without.truth, [1] * without.truth.shape[1])
    return bool(loss.mean() > CLEAR_HARM * loss.std() / len(loss) ** 0.5)


def rate_shifts(counts: Tensor) -> Tensor:
    """Each tag's examples [N] -> what to add to logits that take all tags to be as common [N].

    Otherwise a long tail of rare tags, whose few examples cannot overrule the texts, is given as
    often as the common ones.
    """
    if not counts.any():
        return torch.zeros_like(counts)
    # Among tags that all have many examples, one that has none is more likely new than rare.
    least = counts[counts > 0].min() - UNSEEN_SHORT
    # The largest count is capped at the second, since the user may have concentrated on one tag.
    counts = counts.clamp(max=counts.topk(2).values[1]).clamp(min=least)
    usual = counts.square().sum() / counts.sum()  # For the tag of a typical example.
    return RATE_POWER * (counts / usual).log()


def with_names_and_texts(
    model: Model,
    method: Method,
    inputs: Inputs,
    held: HeldOut,
    supervised: Supervised | None,
    correction: Correction,
) -> Fit:
    """`held` cross-validates the first stage's head with the names and texts."""
    support, head = inputs.support, first_head(model, inputs)
    ones = confidence.scaled(1, head.output.bias)
    if not support.multi_label:  # The correction was learned where every label has examples.
        head = _calibrated(
            head, held.calibration if support.untaught else _forecast(held, correction)
        )
    elif inputs.unlabelled:
        head = _calibrated(head, replace(ones, shift=rate_shifts(inputs.embedded.members.sum(0))))
    tested = Tested(held.chances, held.truth, support.multi_label, correction)
    adapted = Adapted(Adapters(), head)
    if supervised:
        adapted = _joined(model, method, inputs, head, supervised, correction)
    adapted = replace(adapted, head=rounded(adapted.head))
    if supervised and not support.untaught:
        tested = supervised.fit.tested if support.multi_label else tested
        return replace(supervised.fit, adapted=adapted, calibration=ones, tested=tested)
    # Nothing shows where the texts of a label without examples lie, so none is turned away.
    centre = inputs.general.features.mean(0)
    region = Region(centre, F.normalize(inputs.embedded.names - centre, dim=1))
    return Fit(adapted, ones, region, ACCEPT_ALL, tested, held.rows, "held_out_heads")


def _joined(
    model: Model,
    method: Method,
    inputs: Inputs,
    whole: Head,
    supervised: Supervised,
    correction: Correction,
) -> Adapted:
    """`whole` is the first stage's calibrated head for all N labels."""
    adapted, known = supervised.fit.adapted, supervised.inputs
    own = _calibrated(adapted.head, supervised.fit.calibration)
    if adapted.features is None:
        seen = inputs.embedder(model, method, adapted.adapters)(known.support.texts[:PROBES])
    else:
        seen = adapted.features[:PROBES]
    before, after = known.embedded.features[:PROBES], own.prepared(seen)

    def rows(head: Head) -> Tensor:
        """A first-stage head's [weight, bias], for the features that `own` reads."""
        weight = head.output.weight * _spread(own) / _spread(head)
        return torch.cat([weight, (head(before).mean(0) - weight @ after.mean(0))[:, None]], 1)

    output, kept = rows(whole), torch.cat([own.output.weight, own.output.bias[:, None]], 1)
    columns = [inputs.support.labels.index(label) for label in known.support.labels]
    if known.embedded.truth is None:
        plain = first_head(model, known)
        plain = _calibrated(plain, _forecast(supervised.held_out, correction))
        gained = kept - rows(plain)
        output[columns] += (GAIN_KEPT if inputs.unlabelled else 1) * (gained - gained.mean(0))
    else:
        name_weight = (-known.embedded.truth.sum(0) / TAG_FADE).exp()
        output[columns] = kept.lerp(output[columns], name_weight[:, None])
    return replace(adapted, head=replace(own, output=Linear(output[:, :-1], output[:, -1])))


def _forecast(held: HeldOut, correction: Correction) -> Calibration:
    scales = held.calibration.scale
    evidence = CalibrationEvidence(held.count, float(scales[0]), sharpening=1)
    return confidence.scaled(correction.scale(evidence), scales)


def _calibrated(head: Head, by: Calibration) -> Head:
    return replace(head, output=by.folded_into(head.output))


def _spread(head: Head) -> Tensor | float:
    return head.frame.spread if head.frame else 1
