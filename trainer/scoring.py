"""Fit on a task's support sets and score its test rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import torch

from handful.core.methods.base import Method
from handful.core.methods.prototype import Prototype
from handful.core.model import Model
from handful.core.support import Support
from handful.trainer.splits import Splits


@dataclass(frozen=True)
class Score:
    """In points, from 0 to 100."""

    draw: int
    accuracy: float
    macro_f1: float


def score_draws(
    method: Method, model: Model, splits: Splits, max_tokens: int, label_names: bool = True
) -> Iterator[Score]:
    tokenizer = model.backbone.tokenizer
    texts = tokenizer([example.input for example in splits.test], max_tokens)
    truth = [example.label for example in splits.test]
    features = None
    for draw, examples in splits.supports.items():
        support = Support.of(examples, tokenizer, max_tokens, splits.about.descriptions)
        fitted = method.fit(model, support if label_names else replace(support, names={}))
        with torch.no_grad():
            # Prototypes leave the encoder alone, so every draw can share the test features.
            if features is None or not isinstance(method, Prototype):
                features = method.encoder(model, fitted.weights)(texts)
            best = method.score(model, fitted.weights, features).argmax(1)
        predicted = [fitted.labels[index] for index in best.tolist()]
        yield Score(draw, accuracy(truth, predicted), macro_f1(truth, predicted))


def accuracy(truth: Sequence[str], predicted: Sequence[str]) -> float:
    return 100 * fmean(a == b for a, b in zip(truth, predicted, strict=True))


def macro_f1(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """Over the labels that are true or predicted at least once."""
    hits = Counter(a for a, b in zip(truth, predicted, strict=True) if a == b)
    mentions = Counter([*truth, *predicted])
    return 100 * fmean(2 * hits[label] / count for label, count in mentions.items())
