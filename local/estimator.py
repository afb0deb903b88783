import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from handful.client import Classifier, Client, frames
from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE
from handful.core.data.reading import LongText
from handful.core.data.records import Kind
from handful.core.data.tokens import Text
from handful.core.fitted import Definition, Fitted, Row, as_texts, fit
from handful.core.hosting import ModelName
from handful.core.options import DEFAULT_MODEL, MethodName
from handful.core.saved.folder import Saved, read_folder, write_folder
from handful.core.saved.manifest import Targets
from handful.local.encoding import Labels, encoded_labels
from handful.local.errors import DataError, as_data_errors
from handful.local.progress import progress_bar
from handful.local.report import Report
from handful.local.targets import Array, Labelled, as_given, classes_of, names_of, read_targets

if TYPE_CHECKING:
    import pandas

BUILD_OPTIONS = ("method", "steps", "max_tokens", "long_text", "seed", "clean", "ordered", "fields")


class HandfulClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A few-shot text classifier that gives the service's answers, in your own process.

    `X` is texts, pairs of texts or, with `fields`, a frame or mappings.
    `y` is a label for each, lists of labels, or an indicator
    matrix. The parameters are the API's options for creating a classifier, and these:

    - `model`: "default", "multilingual", "large", a checkpoint, or an encoder's folder or id.
    - `multi_label`: by default, whatever the form of `y` says.
    - `labels`: labels that need no example, or the names of an indicator matrix's columns.
    - `ordered`: the labels are a scale, as `labels`, an ordered categorical `y` or their numbers
      have it. `predict_frame` then gives `score`.
    - `texts`: unlabelled texts to learn from. `out_of_scope`: texts to turn away.
    - `min_confidence`, `min_in_scope`: when to abstain. Changing them needs no new fit. The first
      may also be `{label: value}`, with "*" for the rest.
    - `precision`: "auto" as on a server, or "fp32" for answers that every processor repeats.
    - `progress`: whether a fit that takes over five seconds shows a bar.

    After `fit` it has `classes_` and `report_`.
    """

    _encoded: Labels | None = None
    """What the numbers in the next fit's `y` stand for, where scikit-learn has encoded it."""

    def __init__(
        self,
        method: MethodName = "leopard",
        *,
        model: ModelName = DEFAULT_MODEL,
        steps: int | None = None,
        max_tokens: int | None = None,
        long_text: LongText = "auto",
        multi_label: bool | None = None,
        ordered: bool = False,
        seed: int = 0,
        clean: bool = False,
        fields: Mapping[str, Kind] | None = None,
        labels: Any = None,
        descriptions: Mapping[Any, str] | None = None,
        texts: Any = None,
        out_of_scope: Any = None,
        label_shares: str | Mapping[Any, float] = "auto",
        min_confidence: float | Mapping[Any, float] | None = None,
        min_in_scope: float = DEFAULT_MIN_IN_SCOPE,
        device: str = "auto",
        precision: Literal["auto", "fp32"] = "auto",
        progress: bool = True,
    ) -> None:
        self.method, self.model, self.steps, self.seed = method, model, steps, seed
        self.max_tokens, self.long_text, self.clean = max_tokens, long_text, clean
        self.multi_label, self.labels, self.descriptions = multi_label, labels, descriptions
        self.texts, self.out_of_scope, self.label_shares = texts, out_of_scope, label_shares
        self.min_confidence, self.min_in_scope = min_confidence, min_in_scope
        self.ordered, self.fields, self.device, self.progress = ordered, fields, device, progress
        self.precision = precision

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if labels := encoded_labels(sys._getframe(1), self._encoded):
            twin._encoded = labels
        return twin

    @as_data_errors()
    def fit(self, X: Any = None, y: Any = None) -> Self:
        """With `labels`, `y` may be left out. Any `X` is then unlabelled texts."""
        declared = [] if self.labels is None else frames.read_labels(self.labels)
        if self.ordered and not declared and getattr(getattr(y, "dtype", None), "ordered", False):
            declared = frames.read_labels(list(y.dtype.categories))
        if y is None and not declared:
            raise DataError(
                "HandfulClassifier requires y to be passed, but the target y is None. Give each "
                "text's label, or name the labels in `labels`."
            )
        inputs, texts = _rows(X, "X", self.fields), _rows(self.texts, "texts", self.fields)
        if y is None:
            inputs, texts, y = [], [*inputs, *texts], []
        encoded = self.__dict__.pop("_encoded", None)  # A later fit's numbers may mean anything.
        labelled = read_targets(y, declared, self.multi_label, encoded)
        examples = _examples(inputs, labelled)
        examples += [
            x | {"out_of_scope": True}
            for x in _rows(self.out_of_scope, "out_of_scope", self.fields)
        ]
        if len(names := names_of(labelled.targets)) < 2:
            raise DataError(
                f"y has {len(names)} class, and a classifier needs at least two. Add examples of "
                "another label, or name one in `labels`."
            )
        name_of = dict(zip(labelled.targets.classes, names, strict=True))
        scale = [name_of[x] for x in declared]
        fitted = self._build(examples, labelled.multi_label, names, texts, scale)
        fitted = replace(fitted, saved=fitted.saved.changed(targets=labelled.targets))
        return self._adopt(fitted, labelled.codes)

    @as_data_errors()
    def predict_proba(self, X: Any) -> Array:
        """[texts, classes], in the order of `classes_`. Multi-label rows need not sum to 1, and a
        hierarchy's parent has 0, since its labels have its share."""
        manifest = self._saved().manifest
        chances = self._fitted.chances(self._inputs(X), manifest.rules).double()
        chances = torch.nn.functional.pad(chances, (0, 1))[:, self._columns]
        if not manifest.options.multi_label:  # scikit-learn checks the sums in float64.
            chances = chances / chances.sum(1, keepdim=True)
        return chances.numpy()

    def predict(self, X: Any) -> Array:
        """In the form of `y`. It never abstains; `predict_frame` says where to."""
        chances, manifest = self.predict_proba(X), self._saved().manifest
        if manifest.options.multi_label:
            thresholds = np.array(manifest.rules.thresholds(True, list(manifest.counts)))
            return as_given(chances >= thresholds[self._columns], self._targets)
        best: Array = self.classes_[chances.argmax(1)]
        return best

    @as_data_errors()
    def predict_frame(
        self, X: Any, *, passages: bool = False, evidence: bool = False
    ) -> "pandas.DataFrame":
        """The service's whole predictions, with the index of `X` if it has one."""
        check_is_fitted(self)
        return frames.as_frame(self._predictions(self._inputs(X), passages, evidence), like=X)

    def _predictions(
        self, texts: Sequence[Text], passages: bool = False, evidence: bool = False
    ) -> list[Row]:
        rules = self._saved().manifest.rules
        typed = dict(zip(names_of(self._targets), self._targets.classes, strict=True))
        rows = []
        for found in self._fitted.predict(texts, rules, passages=passages, evidence=evidence):
            labels = None if found.labels is None else [typed[name] for name in found.labels]
            rows.append(
                found.model_dump()
                | {"label": typed.get(found.label, found.label), "labels": labels}
            )
        return rows

    @as_data_errors()
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts that get their label, or exactly their set of labels."""
        predicted = self.predict(X)
        if self._targets.indicator:
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        truth = read_targets(y, (), None).rows
        found = [x if isinstance(x, list) else [x] for x in predicted.tolist()]
        hits = [set(a) == set(b) for a, b in zip(truth, found, strict=True)]
        return float(np.average(hits, weights=sample_weight))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """As safetensors and JSON, with its examples and its checkpoint but not the backbone."""
        write_folder(Path(folder), self._saved().files(self._fitted.checkpoint))

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, device: str = "auto") -> Self:
        fitted = Fitted.of(read_folder(Path(folder)), device)
        fitted.classifier  # noqa: B018  A damaged folder is refused now, not at its first use.
        manifest = fitted.saved.manifest
        options, targets = asdict(manifest.options), _targets_of(fitted.saved)
        named = targets.indicator or manifest.untaught
        typed = dict(zip(names_of(targets), targets.classes, strict=True))
        return cls(
            **{name: options[name] for name in BUILD_OPTIONS},
            model=manifest.model,
            multi_label=manifest.options.multi_label or None,
            labels=[typed[x] for x in manifest.scale] or (targets.classes if named else None),
            descriptions=manifest.descriptions or None,
            texts=manifest.texts or None,
            out_of_scope=[x for x in manifest.examples if x.get("out_of_scope")] or None,
            label_shares=manifest.label_shares,
            min_confidence=manifest.min_confidence,
            min_in_scope=manifest.min_in_scope,
            device=device,
        )._adopt(fitted)

    def send(
        self,
        name: str,
        client: Client | None = None,
        *,
        replace: bool = False,
        prune: bool = False,
        rebuild_on: str | None = None,
    ) -> Classifier:
        """Serve it under this name, as `Client.send` does. By default at HANDFUL_URL."""
        with TemporaryDirectory() as folder, nullcontext(client) if client else Client() as server:
            self.save(folder)
            return server.send(name, folder, replace=replace, prune=prune, rebuild_on=rebuild_on)

    @classmethod
    def fetch(
        cls,
        name: str,
        client: Client | None = None,
        *,
        version: int | None = None,
        device: str = "auto",
    ) -> Self:
        """A server's classifier, by default the version that serves. Its labels are strings."""
        with TemporaryDirectory() as folder, nullcontext(client) if client else Client() as server:
            server.fetch(name, folder, version=version)
            return cls.load(folder, device=device)

    def _build(
        self,
        examples: list[Row],
        multi_label: bool,
        labels: Sequence[str] = (),
        texts: Sequence[Row] = (),
        scale: Sequence[str] = (),
    ) -> Fitted:
        """From rows as the API takes them."""
        if self.precision not in ("auto", "fp32"):
            raise DataError(f'precision is {self.precision!r}. Give "auto" or "fp32".')
        options = {name: getattr(self, name) for name in BUILD_OPTIONS}
        options["multi_label"] = multi_label
        described = {} if self.descriptions is None else _by_name(self.descriptions)
        shares = _by_name(self.label_shares)
        definition = Definition(
            self.model, options, examples, described, shares, labels, texts, scale, self.precision
        )
        with progress_bar(self.progress) as report:
            return fit(definition, self.device, report)

    def _adopt(self, fitted: Fitted, codes: Mapping[str, int] | None = None) -> Self:
        """With `codes`, it has its labels' names inside and answers scikit-learn in numbers."""
        manifest = fitted.saved.manifest
        several, counts = manifest.options.multi_label, manifest.counts
        self._fitted, self._targets = fitted, _targets_of(fitted.saved)
        self.classes_ = np.array([*codes.values()]) if codes else classes_of(self._targets, several)
        columns = {name: column for column, name in enumerate(counts)}
        self._columns = [columns.get(name, -1) for name in codes or names_of(self._targets)]
        self.report_ = Report(
            fitted.quality, manifest.basis, several, counts, manifest.warnings, manifest.regime
        )
        return self

    def _inputs(self, X: Any) -> list[Text]:
        kinds = self._fitted.saved.manifest.options.fields
        return as_texts(frames.read_inputs(frames.records(X, kinds, "X") if kinds else X, "X"))

    def _saved(self) -> Saved:
        """With today's thresholds."""
        check_is_fitted(self)
        return self._fitted.saved.with_thresholds(_by_name(self.min_confidence), self.min_in_scope)


def _by_name(given: Any) -> Any:
    """A mapping from labels of any type, by their names. Anything else is left as it is."""
    if not hasattr(given, "items"):
        return given
    return {frames.label_name(label): value for label, value in given.items()}


def _targets_of(saved: Saved) -> Targets:
    return saved.manifest.targets or Targets(classes=list(saved.manifest.counts), dtype="object")


def _rows(given: Any, field: str, kinds: Mapping[str, Kind] | None) -> list[Row]:
    if given is None:
        return []
    return frames.read_inputs(frames.records(given, kinds, field) if kinds else given, field)


def _examples(inputs: list[Row], labelled: Labelled) -> list[Row]:
    if len(inputs) != len(labelled.rows):
        raise DataError(
            f"X has {len(inputs):,} texts, but y has {len(labelled.rows):,} rows. Make them equal."
        )
    # By way of the classes, so that 1 and 1.0 are one label.
    name = dict(zip(labelled.targets.classes, names_of(labelled.targets), strict=True))
    return [
        row
        | ({"labels": [name[x] for x in own]} if labelled.multi_label else {"label": name[own[0]]})
        for row, own in zip(inputs, labelled.rows, strict=True)
    ]
