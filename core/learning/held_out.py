"""Cross-validate the first stage's head. h examples, N labels."""

from dataclasses import dataclass

from torch import Tensor

from handful.core.classifier.parts import Calibration
from handful.core.learning.first_stage import first_head
from handful.core.learning.inputs import Inputs
from handful.core.learning.model import Model
from handful.core.trust import confidence
from handful.core.trust.folds import folds


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each example as judged by a head that was made without it, before any adaptation."""

    rows: list[int]
    logits: Tensor  # [h, N]
    truth: Tensor  # [h, N]
    calibration: Calibration
    multi_label: bool

    @property
    def chances(self) -> Tensor:
        """[h, N]"""
        return self.calibration(self.logits, self.multi_label)


def hold_out(model: Model, inputs: Inputs) -> HeldOut:
    support, embedded, splits = inputs.support, inputs.embedded, list(folds(inputs.support))
    rows = [row for _, held in splits for row in held]
    logits = embedded.features.new_empty(len(rows), len(support.labels))
    start = 0
    for kept, held in splits:
        inputs.watch(0)
        head = first_head(model, inputs, embedded.take(kept))
        logits[start : start + len(held)] = head(embedded.features[held])
        start += len(held)
    counts = support.truth(logits).sum(0)
    truth = support.truth(logits)[rows]
    if support.multi_label:
        calibration = confidence.tag_calibration(logits, truth, counts)
    else:
        scale = confidence.held_out_scale(logits, truth, truth.sum(0))
        calibration = confidence.scaled(scale, counts)
    return HeldOut(rows, logits, truth, calibration, support.multi_label)
