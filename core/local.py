"""Fit and predict in your own process, with no server."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE, Outputs, Prediction, Rules, answer
from handful.core.classifier.shares import LabelShares, Shares, check_shares
from handful.core.data.examples import Tagged
from handful.core.data.preparing import Preparation
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.table import open_path
from handful.core.data.tokens import Text
from handful.core.devices import choose_device, usable_cores
from handful.core.errors import InputError
from handful.core.learning.build import build
from handful.core.learning.checkpoint import SHIPPED, Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.learning.plan import DEFAULT_MAX_TOKENS, Plan
from handful.core.runtime.engines import Engines
from handful.core.trust.inspection import warnings_for

_ENGINE_IN_USE = threading.Lock()


class LocalClassifier:
    """Made as the service makes one, and gives the same answers.

    `examples` are (text, label) pairs, or a file. A list of labels in place of one makes the
    classifier multi-label. `label_shares` says how common each label is in traffic: "even",
    "examples", or a weight for each. `clean` reads texts as messages. `quality` and `warnings` say
    how it turned out.
    """

    def __init__(
        self,
        examples: Iterable[tuple[str, str | Sequence[str]]] | str | os.PathLike[str],
        *,
        method: str = "leopard",
        descriptions: Mapping[str, str] | None = None,
        label_shares: LabelShares = "even",
        clean: bool = False,
        checkpoint: str | os.PathLike[str] = SHIPPED,
        device: str = "auto",
    ) -> None:
        self._model, engines = _load(Path(checkpoint).resolve(), device)
        if method not in METHODS or method not in self._model.parts:
            offered = ", ".join(name for name in METHODS if name in self._model.parts)
            raise InputError(f"method: {method!r} is not one of {offered}.")
        items, multi_label, notes = _read(examples)
        counts = Counter(label for item in items for label in set(item.labels))
        check_shares(label_shares, counts)
        tokenizer = self._model.backbone.tokenizer
        limit = min(DEFAULT_MAX_TOKENS, tokenizer.max_tokens)
        self._plan = Plan(
            METHODS[method],
            limit,
            False,
            multi_label,
            descriptions or {},
            prepare=Preparation(clean),
        )
        built = build(self._model, self._plan, items)
        self._classifier, self.labels = built.classifier, built.classifier.labels
        self._shares = Shares.chosen(label_shares, {x: counts[x] for x in self.labels}, multi_label)
        self.quality = built.tested.quality(self.labels, self._shares)
        self.warnings = [
            *notes,
            *warnings_for(built.examples, built.support, tokenizer, limit, self._plan.prepare),
        ]
        encoder = self._plan.method.encoder(self._model, built.classifier.adapters)
        self._encoder = engines.compile(self._model, encoder)

    def predict(
        self,
        inputs: str | Iterable[str | tuple[str, str]],
        *,
        min_confidence: float | None = None,
        min_in_scope: float = DEFAULT_MIN_IN_SCOPE,
    ) -> list[Prediction]:
        """A tuple is a text and its `text_pair`."""
        given = [inputs] if isinstance(inputs, str) else inputs
        if not (texts := [Text(x) if isinstance(x, str) else Text(*x) for x in given]):
            return []
        tokens = self._plan.tokenise(self._model, texts)
        with _ENGINE_IN_USE:
            outputs = Outputs.of(self._classifier, self._encoder(tokens))
        rules = Rules(min_confidence, min_in_scope, shares=self._shares)
        return answer(self._classifier, list(zip(texts, tokens, strict=True)), outputs, rules)


@cache
def _load(checkpoint: Path, device: str) -> tuple[Model, Engines]:
    model = Model.load(Checkpoint.load(checkpoint), choose_device(device))
    return model, Engines(usable_cores())


def _read(
    examples: Iterable[tuple[str, str | Sequence[str]]] | str | os.PathLike[str],
) -> tuple[Sequence[Tagged], bool, Sequence[str]]:
    if isinstance(examples, str | os.PathLike):
        with open_path(Path(examples)) as table:
            found = read_examples(table)
        return found.items, found.multi_label, found.notes
    items, multi_label = [], False
    for row, (text, label) in enumerate(examples):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"examples[{row}]: its text is blank or not a string.")
        several = isinstance(label, list | tuple | set)
        items.append(Tagged(text, tuple(map(str, label)) if several else (str(label),)))
        multi_label |= several
    return items, multi_label, []
