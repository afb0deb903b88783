"""Two ways to adapt and then learn how far the result can be trusted. N labels, D features.

A small support set needs every example, so its figures are forecast from the first stage's
cross-validation. A large one keeps some examples in reserve, and is tested on them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Calibration, Region
from handful.core.data.embedded import Embedded
from handful.core.data.tokens import Tokens
from handful.core.learning.heads import prototype_head
from handful.core.learning.held_out import HeldOut
from handful.core.learning.inputs import Inputs
from handful.core.learning.methods.base import Adapted, FirstStage, Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.core.trust import confidence
from handful.core.trust.correction import CalibrationEvidence, Correction
from handful.core.trust.folds import folds, reserved
from handful.core.trust.scope import Closeness, held_out_closeness, region_of
from handful.core.trust.tested import Tested

Basis = Literal["held_out_heads", "held_out_examples"]

# Only this many of the general texts are encoded again. The rest are shifted by their mean change.
PROBES = 12
# The scope is fitted on the reserve, topped up to this many examples of each class.
REGION_EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Fit:
    adapted: Adapted
    calibration: Calibration
    region: Region
    closeness: Closeness
    tested: Tested
    rows: Sequence[int]
    """The examples that were tested, in order."""
    basis: Basis
    evidence: CalibrationEvidence | None = None
    """What a forecast was made from."""


def forecast_fit(
    model: Model, method: Method, inputs: Inputs, held: HeldOut, correction: Correction, run: Run
) -> Fit:
    support, embedded = inputs.support, inputs.embedded
    multi_label, general, negatives = support.multi_label, inputs.general, inputs.negatives
    adapted = method.fit(model, support, run, FirstStage(embedded, held.calibration))
    held = held.unpicked(support)

    encoder = method.embedder(model, adapted.adapters, run)
    features = encoder(support.texts) if adapted.features is None else adapted.features
    others = general.features, negatives.features
    if method.name != BASE:
        moved = encoder([*general.tokens[:PROBES], *negatives.tokens])
        shift = (moved[:PROBES] - general.features[:PROBES]).mean(0)
        others = general.features + shift, moved[PROBES:]
    region = region_of(replace(embedded, features=features), *others)
    splits = list(folds(support))
    closeness = held_out_closeness(embedded, general.features, negatives.features, splits)

    before = prototype_head(embedded, model.spec.head, model.learned(BASE))(embedded.features)
    after = adapted.head(features)
    evidence = CalibrationEvidence(
        count=held.count,
        scale=1 if multi_label else float(held.calibration.scale[0]),
        sharpening=confidence.sharpness(after) / confidence.sharpness(before),
    )
    calibration = held.calibration
    if not multi_label:
        calibration = confidence.debiased(
            correction.scale(evidence), after, embedded.counts, adapted.majority_bias
        )
    tested = Tested(held.chances, held.truth, multi_label, correction)
    return Fit(
        adapted, calibration, region, closeness, tested, held.rows, "held_out_heads", evidence
    )


def tested_fit(
    model: Model, method: Method, inputs: Inputs, held: HeldOut, run: Run, *, undo_harm: bool
) -> Fit | None:
    """With `undo_harm`, None if the reserve shows that adapting did harm."""
    support, reserve = inputs.support, reserved(inputs.support)
    held = held.unpicked(support)
    kept = sorted(set(range(len(support.texts))) - set(reserve))
    reserve = support.distinct(reserve)  # Copies are no further evidence.
    known = FirstStage(inputs.embedded.take(kept), held.calibration)
    adapted = method.fit(model, support.take(kept), run, known)

    encoder = method.embedder(model, adapted.adapters, run)
    features = encoder([support.texts[row] for row in reserve])
    every_truth = support.truth(features)
    truth, counts = every_truth[reserve], every_truth.sum(0)
    logits, start = (
        adapted.head(features),
        prototype_head(known.embedded, model.spec.head, model.learned(BASE)),
    )
    calibration, loss = _calibrated(
        logits, truth, counts, support.multi_label, adapted.majority_bias
    )
    unadapted = start(inputs.embedded.features[reserve])
    harm = loss - _calibrated(unadapted, truth, counts, support.multi_label)[1]
    # Tuning usually helps a single-label classifier, so only harm of over one standard error undoes
    # it. A multi-label classifier must gain by as much.
    error = harm.std() / len(harm) ** 0.5
    if undo_harm and harm.mean() > (-error if support.multi_label else error):
        return None

    region, closeness = _scope_from_reserve(encoder, inputs, reserve, features)
    # Leaving out the classes that are too small to spare an example would flatter the report.
    spared = {support.targets[row] for row in reserve}
    small = [i for i, row in enumerate(held.rows) if support.targets[row] not in spared]
    chances = [
        calibration(logits, support.multi_label),
        held.calibration(held.logits[small], support.multi_label),
    ]
    tested = Tested(torch.cat(chances), torch.cat([truth, held.truth[small]]), support.multi_label)
    rows = [*reserve, *(held.rows[index] for index in small)]
    return Fit(adapted, calibration, region, closeness, tested, rows, "held_out_examples")


def _calibrated(
    logits: Tensor, truth: Tensor, counts: Tensor, multi_label: bool, majority_bias: float = 0
) -> tuple[Calibration, Tensor]:
    """For held-out logits and truth [h, N]: their calibration, and each one's loss under it [h]."""
    if multi_label:
        # Calibrating a label that no held-out row has would set its probability to 0.
        calibration = confidence.tag_calibration(logits, truth, counts, truth.any(0))
        losses = F.binary_cross_entropy(calibration(logits, True), truth, reduction="none")
        return calibration, losses.sum(1)
    scale = confidence.held_out_scale(logits, truth, counts ** (1 - majority_bias))
    calibration = confidence.debiased(scale, logits, counts, majority_bias)
    with_shares = scale * logits + calibration.shift + counts.log()
    return calibration, F.cross_entropy(with_shares, truth, reduction="none")


def _scope_from_reserve(
    encoder: Callable[[Sequence[Tokens]], Tensor],
    inputs: Inputs,
    reserve: list[int],
    features: Tensor,
) -> tuple[Region, Closeness]:
    """Tuning has pulled its own examples close together, so the reserve, whose `features` these
    are, shows better where new texts will lie."""
    support, reserved, extra = inputs.support, set(reserve), []
    for rows in support.by_class():
        others = [row for row in rows if row not in reserved]
        extra += others[: max(0, REGION_EXAMPLES - (len(rows) - len(others)))]
    texts = [support.texts[row] for row in extra], inputs.general.tokens, inputs.negatives.tokens
    more, general, negatives = encoder([x for part in texts for x in part]).split(
        [len(part) for part in texts]
    )
    sample = support.take([*reserve, *extra])
    embedded = Embedded.split(torch.cat([features, more]), sample, named=[])
    splits = [(kept, [x for x in rows if x < len(reserve)]) for kept, rows in folds(sample)]
    closeness = held_out_closeness(embedded, general, negatives, splits)
    return region_of(embedded, general, negatives), closeness
