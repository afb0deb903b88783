"""Fit and predict in your own process, with no server."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful.client import frames
from handful.client.errors import InvalidError
from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE, Prediction
from handful.core.classifier.shares import LabelShares
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.table import open_path
from handful.core.errors import InputError
from handful.core.fitted import Definition, Row, as_texts, fit
from handful.core.hosting import ModelName
from handful.core.learning.checkpoint import SHIPPED, Checkpoint
from handful.core.options import DEFAULT_MODEL


class LocalClassifier:
    """Made as the service makes one, and gives the same answers.

    `examples` are (text, label) pairs, a frame, a data set or a file. A list of labels in place of
    one makes the classifier multi-label. `label_shares` says how common each label is in traffic:
    "auto", "even", "examples", or a weight for each. `clean` reads texts as messages. `model` is
    "default", "multilingual", "large", a checkpoint's folder or an encoder. `quality` and
    `warnings` say how it turned out.
    """

    def __init__(
        self,
        examples: Iterable[Any] | str | os.PathLike[str],
        *,
        method: str = "leopard",
        descriptions: Mapping[Any, str] | None = None,
        label_shares: LabelShares = "auto",
        clean: bool = False,
        model: ModelName = DEFAULT_MODEL,
        checkpoint: str | os.PathLike[str] = SHIPPED,
        device: str = "auto",
    ) -> None:
        if checkpoint != SHIPPED:
            if model != DEFAULT_MODEL:
                raise InputError("Give model or checkpoint, not both.")
            Checkpoint.load(model := Path(checkpoint))  # It says what such a folder lacks.
        with _as_input_errors():
            rows, notes = _read(examples)
        multi_label = any("labels" in row for row in rows)
        options = {"method": method, "clean": clean, "multi_label": multi_label}
        described, shares = by_name(descriptions or {}), by_name(label_shares)
        self._fitted = fit(Definition(model, options, rows, described, shares, notes=notes), device)
        self.labels = tuple(self._fitted.saved.manifest.counts)
        self.quality = self._fitted.quality
        self.warnings = list(self._fitted.saved.manifest.warnings)

    def predict(
        self,
        inputs: str | Iterable[Any],
        *,
        min_confidence: float | None = None,
        min_in_scope: float = DEFAULT_MIN_IN_SCOPE,
    ) -> list[Prediction]:
        """One prediction a row. A tuple among the rows is a text and its `text_pair`."""
        with _as_input_errors():
            texts = as_texts(frames.read_inputs(inputs))
        rules = self._fitted.saved.manifest.rules
        rules = replace(rules, min_confidence=min_confidence, min_in_scope=min_in_scope)
        return self._fitted.predict(texts, rules)


def by_name(given: Any) -> Any:
    """A mapping from labels of any type, by their names. Anything else is left as it is."""
    if not hasattr(given, "items"):
        return given
    return {frames.label_name(label): value for label, value in given.items()}


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InputError(str(error)) from error


def _read(examples: Iterable[Any] | str | os.PathLike[str]) -> tuple[list[Row], list[str]]:
    if not isinstance(examples, str | os.PathLike):
        return frames.read_examples(examples), []
    with open_path(Path(examples)) as table:
        found = read_examples(table)
    rows: list[Row] = []
    for x in found.items:
        rows.append({"text": x.text, "text_pair": x.text_pair})
        if x.out_of_scope:
            rows[-1]["out_of_scope"] = True
        else:
            rows[-1] |= {"labels": list(x.labels)} if found.multi_label else {"label": x.labels[0]}
    return rows, list(found.notes)
