"""Fit on a task's support sets and score its test rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import torch
from torch import Tensor

from handful.core.fitted import Fitted
from handful.core.making import Made, Plan, make
from handful.core.methods import METHODS
from handful.core.methods.base import Method
from handful.core.model import BASE, Model
from handful.core.runtime.engines import Engines
from handful.core.trust.confidence import probabilities
from handful.core.trust.quality import decide
from handful.trainer.measures import scope_measures, trust_measures
from handful.trainer.splits import Splits


@dataclass(frozen=True)
class Reading:
    """How a task's texts are read."""

    max_tokens: int = 128
    label_names: bool = True
    int8: bool = False


@dataclass(frozen=True)
class Score:
    """In points, from 0 to 100. On a multi-label task, `accuracy` is micro-F1."""

    draw: int
    accuracy: float
    macro_f1: float
    measures: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Trial:
    """One classifier on a task's T test rows, and then its out-of-scope ones."""

    draw: int
    fitted: Fitted
    made: Made | None
    """None for a baseline, which has neither confidence nor scope."""
    features: Tensor  # [T + out of scope, D]
    logits: Tensor  # [T, N]
    truth: Tensor  # [T, N]


def trials(method: Method, model: Model, splits: Splits, reading: Reading) -> Iterator[Trial]:
    """Classifiers are made and run just as the service does it."""
    engines = Engines(model.device, torch.get_num_threads(), int8=reading.int8)
    plan = Plan(
        method,
        reading.max_tokens,
        multi_label=splits.multi_label,
        descriptions=splits.about.descriptions,
        label_names=reading.label_names,
    )
    served = method.name in METHODS and model.spec.head.metric == "whitened"
    texts = plan.tokenise(model, [x.input for x in (*splits.test, *splits.out_of_scope)])
    features = None
    for draw, examples in splits.supports.items():
        made = make(model, plan, examples) if served or splits.multi_label else None
        fitted = made.fitted if made else method.fit(model, plan.support(model, examples))
        with torch.no_grad():
            # Prototypes leave the encoder alone, so every draw can share the test features.
            if features is None or method.name != BASE:
                features = engines.bind(model, method.encoder(model, fitted.weights))(texts)
            logits = method.score(model, fitted.weights, features[: len(splits.test)])
        truth = logits.new_tensor([[x in row.labels for x in fitted.labels] for row in splits.test])
        yield Trial(draw, fitted, made, features, logits, truth)


def score_draws(method: Method, model: Model, splits: Splits, reading: Reading) -> Iterator[Score]:
    truth = [example.labels for example in splits.test]
    for trial in trials(method, model, splits, reading):
        fitted, chances, measures = trial.fitted, trial.logits, {}
        if trial.made:
            chances = probabilities(fitted.weights, trial.logits, splits.multi_label)
            measures = scope_measures(fitted, *trial.features.tensor_split([len(truth)]))
            if not splits.multi_label:
                measures |= trust_measures(trial.made.quality, trial.logits, chances, trial.truth)
        predicted = [
            [label for label, given in zip(fitted.labels, row, strict=True) if given]
            for row in decide(chances, splits.multi_label).tolist()
        ]
        yield Score(trial.draw, *f1_scores(truth, predicted), measures)


def f1_scores(
    truth: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]
) -> tuple[float, float]:
    """Micro, which with one label a row is accuracy, and macro over the labels that occur."""
    pairs = list(zip(truth, predicted, strict=True))
    hits = Counter(label for a, b in pairs for label in a if label in b)
    mentions = Counter(label for a, b in pairs for label in (*a, *b))
    macro = fmean(2 * hits[label] / count for label, count in mentions.items())
    return 200 * hits.total() / mentions.total(), 100 * macro
