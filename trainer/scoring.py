"""Fit on a task's support sets and score its test rows."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from torch import Tensor

from handful.core.classifier.answers import Outputs, Rules, score
from handful.core.classifier.shares import Shares
from handful.core.learning.build import Built, build
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.runtime.engines import Engines
from handful.core.trust.quality import balanced_means, decide
from handful.trainer.measures import scope_measures, shares_measures, trust_measures
from handful.trainer.splits import Splits


@dataclass(frozen=True)
class Reading:
    """How a task's texts are read."""

    max_tokens: int = 128
    label_names: bool = True
    int8: bool = False
    quickest_builds: bool = False


@dataclass(frozen=True)
class Score:
    """In points, from 0 to 100. On a multi-label task, `accuracy` is micro-F1."""

    draw: int
    accuracy: float
    macro_f1: float
    measures: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FittedDraw:
    """One classifier on a task's T test rows, and then its out-of-scope ones."""

    draw: int
    labels: tuple[str, ...]
    built: Built | None
    """None for a baseline, which has neither confidence nor scope."""
    features: Tensor  # [T + out of scope, D]
    logits: Tensor  # [T, N]
    truth: Tensor  # [T, N]
    seconds: float
    """Of processor time, to create it."""


def fitted_draws(
    method: Method, model: Model, splits: Splits, reading: Reading
) -> Iterator[FittedDraw]:
    """Classifiers are built and run just as the service does it."""
    exact = Engines(threads := torch.get_num_threads())
    engines = Engines(threads, int8=True) if reading.int8 else exact
    building = model.quickest() if reading.quickest_builds else model
    plan = Plan(
        method,
        reading.max_tokens,
        multi_label=splits.multi_label,
        descriptions=splits.about.descriptions,
        label_names=reading.label_names,
    )
    served = method.name in METHODS and model.spec.head.metric == "whitened"
    texts = plan.tokenise(model, [x.input for x in (*splits.test, *splits.out_of_scope)])
    quick = exact.base(model) if method.name in METHODS else None
    rough = engines.compiler(model, method) if quick and reading.int8 else None
    features = None
    for draw, examples in splits.supports.items():
        started, whole = time.process_time(), served or splits.multi_label
        built = build(building, plan, examples, encode=quick, compile=rough) if whole else None
        support = built.support if built else plan.support(model, examples)
        fitted = built.classifier if built else method.fit(building, support)
        seconds = time.process_time() - started
        with torch.no_grad():
            # Prototypes leave the encoder alone, so every draw can share the test features.
            if features is None or method.name != BASE:
                features = engines.compile(model, method.encoder(model, fitted.adapters))(texts)
            logits = fitted.head(features[: len(splits.test)])
        labels = support.labels
        truth = logits.new_tensor([[x in row.labels for x in labels] for row in splits.test])
        yield FittedDraw(draw, labels, built, features, logits, truth, seconds)


def score_draws(method: Method, model: Model, splits: Splits, reading: Reading) -> Iterator[Score]:
    truth = [example.labels for example in splits.test]
    for trial in fitted_draws(method, model, splits, reading):
        chances, measures = _measure(trial, splits)
        predicted = [
            [label for label, given in zip(trial.labels, row, strict=True) if given]
            for row in decide(chances, splits.multi_label).tolist()
        ]
        yield Score(trial.draw, *f1_scores(truth, predicted), measures)


def _measure(trial: FittedDraw, splits: Splits) -> tuple[Tensor, dict[str, float]]:
    """What ranks each test row's labels [T, N], and the measures that apply."""
    built, chances, truth = trial.built, trial.logits, trial.truth
    texts = [example.input for example in (*splits.test, *splits.out_of_scope)]
    measures = {"seconds": trial.seconds}
    if built:
        outputs = Outputs.of(built.classifier, trial.features)
        scores = score(built.classifier, outputs, texts=texts)
        chances = scores.chances[: len(truth)]
        measures |= scope_measures(*scores.in_scope.tensor_split([len(truth)]))
    if splits.multi_label:
        return chances, measures
    measures["balanced_accuracy"] = 100 * balanced_means(chances, truth)[0]
    if built:
        measures |= trust_measures(built.quality, trial.logits, chances, truth)
        counts = (built.support.truth(truth) if splits.natural else truth).sum(0).int().tolist()
        shares = Shares.of(counts, counts, multi_label=False)
        shifted = score(built.classifier, outputs, Rules(shares=shares), texts).chances
        quality = built.tested.quality(trial.labels, shares)
        measures |= shares_measures(quality, shifted[: len(truth)], truth)
    elif splits.natural:  # A baseline has learned the shares from its examples.
        measures["shares_accuracy"] = 100 * float((decide(chances, False) * truth).sum(1).mean())
    return chances, measures


def f1_scores(
    truth: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]
) -> tuple[float, float]:
    """Micro, which with one label a row is accuracy, and macro over the labels that occur."""
    columns = MultiLabelBinarizer().fit([*truth, *predicted])
    wanted, given = columns.transform(truth), columns.transform(predicted)
    every = list(range(len(columns.classes_))) if len(columns.classes_) > 1 else [1]
    micro, macro = (f1_score(wanted, given, labels=every, average=x) for x in ("micro", "macro"))
    return 100 * float(micro), 100 * float(macro)
