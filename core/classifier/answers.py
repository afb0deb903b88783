"""From a text's features to what a classifier says of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import expit
from torch import Tensor

from handful.core.classifier.memory import OUT_OF_SCOPE
from handful.core.classifier.parts import Array, Classifier, as_array
from handful.core.classifier.shares import Shares
from handful.core.classifier.thresholds import REST, PerLabel, value_for
from handful.core.data.paths import all_parents, choose_path
from handful.core.data.tokens import Text, Tokens, readable

DEFAULT_MIN_IN_SCOPE = 0.5
TAG_THRESHOLD = 0.4
"""A multi-label classifier's default. F1 peaks below 0.5, at half its own value."""
Abstention = Literal["out_of_scope", "low_confidence", "empty"]


class Step(BaseModel):
    """A parent or a label, and the chance that the text belongs there or beneath it."""

    label: str
    confidence: float


class Prediction(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    label: str
    """Always the best label, whatever `abstain` says. In a hierarchy it is a parent, where only
    that reaches its threshold."""
    labels: list[str] | None = Field(None, exclude_if=lambda value: value is None)
    """When multi-label: those that reach the threshold, which may be none."""
    confidence: float
    scores: dict[str, float]
    """From high to low."""
    score: float | None = Field(None, exclude_if=lambda value: value is None)
    """When `ordered`: the expected level, counted from 0."""
    path: list[Step] | None = Field(None, exclude_if=lambda value: value is None)
    """In a hierarchy: from the top, through `label`, down to the likeliest label beneath it."""
    in_scope: float
    """How like the examples the text is, from 0 to 1."""
    abstain: Abstention | None
    """Why not to act on `label`, if there is a reason."""
    truncated: bool


@dataclass(frozen=True)
class Rules:
    """What a classifier's owner and a caller may choose without a rebuild."""

    min_confidence: PerLabel | None = None
    """By the classifier's own names. When multi-label, a label is given from here up."""
    min_in_scope: float = DEFAULT_MIN_IN_SCOPE
    choices: Sequence[int] | None = None
    """The only labels that may be given, by index."""
    top_k: int | None = None
    shares: Shares | None = None
    """Without them, the labels are as common as the classifier takes them to be."""

    def threshold(self, multi_label: bool, label: str = REST) -> float:
        if (found := value_for(self.min_confidence, label)) is None:
            return TAG_THRESHOLD if multi_label else 0
        return found

    def thresholds(self, multi_label: bool, labels: Sequence[str]) -> list[float]:
        return [self.threshold(multi_label, label) for label in labels]


@dataclass(frozen=True, eq=False, slots=True)
class Outputs:
    """What a classifier's weights make of some texts, before any rule."""

    features: Tensor  # [B, D]
    logits: Tensor  # [B, N]
    in_scope: Tensor  # [B]
    passages: Sequence["PassageOutputs | None"] = ()
    """For each text, if any has passages that are to be shown."""
    added: Sequence[Mapping[str, Tensor] | None] = ()
    """For each record, what each field added to its calibrated logits."""

    @classmethod
    @torch.no_grad()
    def of(cls, classifier: Classifier, features: Tensor) -> "Outputs":
        return cls(features, classifier.head(features), classifier.scope(features))

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> "Outputs":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((x.features, x.logits, x.in_scope) for x in parts), strict=True)
        features, logits, in_scope = map(torch.cat, columns)
        passages = [y for x in parts for y in x.passages or [None] * len(x.logits)]
        added = [y for x in parts for y in x.added or [None] * len(x.logits)]
        return cls(features, logits, in_scope, passages * any(passages), added * any(added))

    def take(self, rows: list[int] | slice) -> "Outputs":
        def own(each: Sequence[Any]) -> Sequence[Any]:
            return each[rows] if isinstance(rows, slice) else [each[row] for row in rows if each]

        tensors = self.features[rows], self.logits[rows], self.in_scope[rows]
        return Outputs(*tensors, own(self.passages), own(self.added))


@dataclass(frozen=True, eq=False, slots=True)
class PassageOutputs:
    """Of one text's P passages."""

    logits: Tensor  # [P, N]
    in_scope: Tensor  # [P]
    weights: Tensor
    """[P], each one's share of the classifier's attention."""
    relevant: Tensor
    """[P], whether it bears on the labels at all."""
    decisive: bool
    """Whether they count for more in a single-label answer than the text as a whole does."""

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.logits[:, :0], self.logits, self.in_scope)


@dataclass(frozen=True, eq=False)
class Scores:
    chances: Tensor  # [B, N]
    in_scope: Tensor  # [B]


NO_RULES = Rules()


def score(
    classifier: Classifier, outputs: Outputs, rules: Rules = NO_RULES, texts: Sequence[Text] = ()
) -> Scores:
    """Labels beyond the rules' choices get a probability of 0.

    Where `texts` are given, one that the model cannot read is out of scope, and one that is an
    example gets that example's answer.
    """
    found = _scores(classifier, outputs, rules, texts)
    return Scores(*(torch.from_numpy(x).to(outputs.logits.device) for x in found))


def _scores(
    classifier: Classifier, outputs: Outputs, rules: Rules, texts: Sequence[Text]
) -> tuple[Array, Array]:
    """In numpy, since for one text torch's operators would take four times as long."""
    (scale, shift), multi_label = classifier.calibration.arrays, classifier.multi_label
    if rules.shares:
        shift = shift + np.array(rules.shares.offsets, shift.dtype)
    if rules.choices is not None:
        shift = shift + _only(rules.choices, shift)
    logits, in_scope = as_array(outputs.logits) * scale + shift, as_array(outputs.in_scope).copy()
    chances, scripts = expit(logits) if multi_label else _softmax(logits), classifier.scope.scripts
    for row, text in enumerate(texts):
        answers = classifier.memory.recall(text) if classifier.memory else set()
        if not answers and scripts is not None and not readable(text, scripts):
            answers = {OUT_OF_SCOPE}
        if not answers:
            continue
        in_scope[row] = answers != {OUT_OF_SCOPE}
        labels = [x for x in answers if x >= 0 and (rules.choices is None or x in rules.choices)]
        if multi_label and in_scope[row]:
            chances[row] = np.exp(_only(labels, shift))
        elif labels:  # Where examples of one text disagree, the head chooses among them.
            chances[row] = _softmax(logits[row : row + 1] + _only(labels, shift))[0]
    return chances, in_scope


def _softmax(logits: Array) -> Array:
    powers: Array = np.exp(logits - np.maximum.reduce(logits, 1, keepdims=True))
    powers /= np.add.reduce(powers, 1, keepdims=True)
    return powers


def _only(labels: Sequence[int], like: Array) -> Array:
    """[N]: what is added to logits to leave these labels alone in the running."""
    barred = np.full_like(like, -np.inf)
    barred[list(labels)] = 0
    return barred


def _thresholds_among(classifier: Classifier, rules: Rules) -> Callable[[str], float]:
    """A parent is out of reach if the caller's choices leave out some of its labels."""
    if rules.choices is None or not classifier.hierarchy:
        return partial(rules.threshold, False)
    chosen = {classifier.labels[x] for x in rules.choices}
    barred = set(all_parents(set(classifier.labels) - chosen)) - chosen
    return lambda label: math.inf if label in barred else rules.threshold(False, label)


def answer(
    classifier: Classifier,
    texts: Sequence[tuple[Text, Tokens]],
    outputs: Outputs,
    rules: Rules,
) -> list[Prediction]:
    chances, in_scope = _scores(classifier, outputs, rules, [text for text, _ in texts])
    names: Sequence[str] = classifier.labels
    if rules.choices is not None:
        names, chances = [names[x] for x in rules.choices], chances[:, list(rules.choices)]
    multi_label = classifier.multi_label
    bars = {x: rules.threshold(True, x) for x in classifier.labels} if multi_label else {}
    levels = dict(zip(classifier.labels, classifier.levels, strict=False))
    threshold = _thresholds_among(classifier, rules)
    predictions = []
    for (text, tokens), row, scope in zip(texts, chances.tolist(), in_scope.tolist(), strict=True):
        pairs = sorted(zip(names, row, strict=True), key=itemgetter(1), reverse=True)
        (label, confidence), path = pairs[0], None
        if classifier.hierarchy:
            label, totals = choose_path(dict(pairs), threshold, multi_label)
            confidence, path = (
                totals[label],
                [Step(label=x, confidence=p) for x, p in totals.items()],
            )
        abstain: Abstention | None = None
        if not text.text.strip() and not (text.text_pair or "").strip():
            abstain = "empty"
        elif scope < rules.min_in_scope:
            abstain = "out_of_scope"
        elif not multi_label and confidence < rules.threshold(False, label):
            abstain = "low_confidence"
        predictions.append(
            Prediction(
                label=label,
                labels=[x for x, p in pairs if p >= bars[x]] if multi_label else None,
                confidence=confidence,
                scores=dict(pairs[: rules.top_k]),
                score=sum(p * levels[x] for x, p in pairs) if levels else None,
                path=path,
                in_scope=scope,
                abstain=abstain,
                truncated=tokens.truncated,
            )
        )
    return predictions
