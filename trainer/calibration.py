"""Fit LEOPARD's rate factor and the corrections, on validation tasks that training never saw."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.trust.correction import PART, CalibrationEvidence, Correction
from handful.core.trust.quality import balanced_means
from handful.core.trust.scope import Closeness
from handful.trainer.scoring import FittedDraw, Reading, fitted_draws
from handful.trainer.splits import Splits

logger = logging.getLogger(__name__)

TURNED_AWAY = 0.03
"""The share of the validation tasks' good texts that the default threshold calls out of scope.
Other tasks lose about half as many again."""
LEAST_MARGIN = 1.75
"""A floor for tasks whose texts resemble general text, where a smaller margin rejects many."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a classifier's held-out examples forecast, and what it did on T test rows."""

    evidence: CalibrationEvidence
    expected: Closeness
    promised: tuple[float, float]
    """Held-out accuracy and confidence."""
    logits: Tensor  # [T, N]
    truth: Tensor  # [T, N]
    closeness: Tensor  # [T]
    accuracy: float

    @classmethod
    def of(cls, trial: FittedDraw) -> "Outcome | None":
        if not ((built := trial.built) and (evidence := built.fit.evidence) and evidence.count):
            return None
        hits, confidence, _ = balanced_means(built.chances, built.held_out.truth)
        near = built.classifier.scope.region.closeness(trial.features[: len(trial.truth)])
        accuracy = balanced_means(trial.logits, trial.truth)[0]
        return cls(
            evidence,
            built.fit.closeness,
            (hits, confidence),
            trial.logits,
            trial.truth,
            near,
            accuracy,
        )


class Validator:
    """Tries models on tasks, each pair once, since the best rates' trials also calibrate."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._tried = cache(self._try)

    def with_best_rates(
        self, model: Model, tasks: Sequence[Splits], factors: Sequence[float]
    ) -> Model:
        """Rates are learned on tasks that the first stage already knows, so come out too small."""
        part, found = model.parts["leopard"], []
        for factor in factors:
            rates = factor * part["step_rates"]
            scaled = model.with_parts({"leopard": {**part, "step_rates": rates}})
            accuracy = fmean(x for task in tasks for x, _ in self._tried("leopard", scaled, task))
            found.append((accuracy, scaled))
            logger.info("leopard, rates × %g: validation accuracy %.2f", factor, 100 * accuracy)
        return max(found, key=lambda pair: pair[0])[1]

    def calibrated(self, model: Model, tasks: Sequence[Splits]) -> Model:
        """With each method's `Correction`."""
        weights: dict[str, Tensor] = {}
        for name in (name for name in METHODS if name in model.parts):
            if outcomes := [x for task in tasks for _, x in self._tried(name, model, task) if x]:
                correction = learn_correction(outcomes)
                logger.info("%s: %s", name, correction)
                weights |= correction.weights(name)
        return model.with_parts({PART: weights})

    def _try(self, method: str, model: Model, task: Splits) -> list[tuple[float, Outcome | None]]:
        """Each draw's accuracy, and its outcome if any example could be held out."""
        return [
            (balanced_means(trial.logits, trial.truth)[0], Outcome.of(trial))
            for trial in fitted_draws(METHODS[method], model, task, self._reading)
        ]


def learn_correction(outcomes: Sequence[Outcome]) -> Correction:
    """A search over a grid: there are few constants, and few outcomes to learn them from."""

    def best(
        start: Correction, loss: Callable[[Correction, Outcome], float], **grid: Sequence[float]
    ) -> Correction:
        points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        candidates = (replace(start, **point) for point in points)
        return min(candidates, key=lambda x: fmean(loss(x, outcome) for outcome in outcomes))

    found = best(
        Correction(),
        lambda c, x: float(F.cross_entropy(c.scale(x.evidence) * x.logits, x.truth)),
        # The first of equals wins, and with no prior examples all are equal on these tasks.
        log_scale=sorted(_steps(-0.6, 0.9, 16), key=abs),
        prior_examples=(0, 8, 16, 32, 64, 128),
        sharpening_distrust=_steps(0, 1, 5),
    )
    found = best(
        found,
        lambda c, x: (c.accuracy(*x.promised, x.evidence.count) - x.accuracy) ** 2,
        smoothing=_steps(0, 1, 11),
        gain=_steps(-0.2, 0.4, 31),
    )
    for margin in _steps(LEAST_MARGIN, 4, 46):
        found = replace(found, scope_margin=margin)
        refused = ((x.closeness < x.expected.edge(margin)).float().mean() for x in outcomes)
        if fmean(map(float, refused)) <= TURNED_AWAY:
            break
    return found


def _steps(low: float, high: float, count: int) -> list[float]:
    return [round(value, 4) for value in torch.linspace(low, high, count).tolist()]
