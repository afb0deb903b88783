"""A classifier that answers in this process, made as the service makes one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor

from handful.core.checks import check_fields, check_labels, checked_options, checked_tokens
from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, Rules, score
from handful.core.classifier.focus import outputs_of
from handful.core.classifier.parts import Classifier
from handful.core.classifier.passage_answers import Detailed, detailed
from handful.core.classifier.shares import LabelShares, resolved
from handful.core.codes import CoreCode
from handful.core.data.examples import Tagged
from handful.core.data.ranking import made_up_id, rank
from handful.core.data.records import as_text
from handful.core.data.scales import placed
from handful.core.data.tokens import Text, Tokens, digest
from handful.core.errors import InputError, explain
from handful.core.hosting import (
    ENGINE_IN_USE,
    LoadedModel,
    ModelName,
    checkpoint_named,
    loaded_model,
)
from handful.core.learning.build import build, check_finite
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.progress import Report
from handful.core.learning.unlabelled import SAMPLE
from handful.core.options import Options, plan_for
from handful.core.runtime.base import CompiledEncoder
from handful.core.runtime.precision import in_int8, quick_by_default
from handful.core.saved.checks import open_held_out, open_weights
from handful.core.saved.folder import Files, Saved
from handful.core.saved.manifest import Manifest, SavedLabel
from handful.core.trust.inspection import untaught_warnings, warnings_for
from handful.core.trust.quality import Quality

TEXTS_AT_ONCE = 1_024
Row = dict[str, Any]


@dataclass(frozen=True)
class Definition:
    """All that a classifier is made from. Examples and texts are as the API takes them."""

    model: ModelName
    options: Mapping[str, Any]
    examples: Sequence[Row]
    descriptions: Mapping[str, str]
    label_shares: LabelShares
    labels: Sequence[str] = ()
    texts: Sequence[Row] = ()
    scale: Sequence[str] = ()
    """When `ordered`: the labels from low to high, unless their numbers say that."""
    precision: str = "auto"


@dataclass(frozen=True, eq=False)
class Fitted:
    """It is pickled as its saved files, and loads its backbone when it first answers."""

    saved: Saved
    checkpoint: Checkpoint
    device: str

    @classmethod
    def of(cls, files: Files, device: str) -> "Fitted":
        saved = Saved.of(files)
        return cls(saved, saved.checkpoint_in(files), device)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted.of, (self.saved.files(self.checkpoint), self.device)

    @cached_property
    def quality(self) -> Quality:
        manifest = self.saved.manifest
        names, shares = list(manifest.counts), manifest.rules.shares
        return open_held_out(self.saved).quality(
            names, shares, None, manifest.levels, manifest.hierarchy
        )

    @cached_property
    def classifier(self) -> Classifier:
        return open_weights(self.saved, self._loaded.model)

    def predict(
        self, texts: Sequence[Text], rules: Rules, *, passages: bool = False, evidence: bool = False
    ) -> list[Detailed]:
        say = partial(detailed, self.classifier, passages=passages, evidence=evidence)
        parts = self._outputs(texts, spans=passages or evidence)
        return [x for part, found in parts for x in say(part, found, rules)]

    def chances(self, texts: Sequence[Text], rules: Rules) -> Tensor:
        """[len(texts), labels], on the CPU."""
        parts = [
            score(self.classifier, outputs, rules, [text for text, _ in part]).chances.cpu()
            for part, outputs in self._outputs(texts)
        ]
        return torch.cat([torch.empty(0, len(self.classifier.labels)), *parts])

    @cached_property
    def _loaded(self) -> LoadedModel:
        return loaded_model(self.checkpoint, self.device)

    @cached_property
    def _encoder(self) -> CompiledEncoder:
        model = self._loaded.model
        method = plan_for(model, self.saved.manifest.options, {}).method
        engines = self._loaded.rough if self.classifier.int8 else self._loaded.engines
        return engines.compile(model, method.encoder(model, self.classifier.adapters))

    def _outputs(
        self, texts: Sequence[Text], *, spans: bool = False
    ) -> Iterator[tuple[list[tuple[Text, Tokens]], Outputs]]:
        model, options, classifier = (
            self._loaded.model,
            self.saved.manifest.options,
            self.classifier,
        )
        check_fields("inputs", (x.text for x in texts), options.fields)
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            tokens = list(
                checked_tokens(
                    "inputs", part, model, options, start, classifier=classifier, spans=spans
                )
            )
            encoder = self._encoder
            with ENGINE_IN_USE:
                outputs = outputs_of(classifier, encoder, tokens)
            yield list(zip(part, tokens, strict=True)), outputs


def fit(given: Definition, device: str, report: Report = lambda _: None) -> Fitted:
    items = [_tagged(row, number) for number, row in enumerate(given.examples)]
    counts = Counter(name for item in items for name in item.labels)
    counts.update(dict.fromkeys(given.labels, 0))
    labellings = {item.labels for item in items if not item.out_of_scope}
    scale = placed(given.scale, counts) if given.options.get("ordered") else []
    check_labels(
        labellings, counts, given.descriptions, given.label_shares, stores_texts=False, scale=scale
    )
    loaded = loaded_model(checkpoint_named(given.model), device)
    model, options = loaded.model, checked_options(loaded.model, _options(given.options))
    check_fields("examples", (x.text for x in items), options.fields)
    check_fields("texts", map(_text_of, given.texts), options.fields)
    if options.long_text == "reject":
        list(checked_tokens("examples", (x.input for x in items), model, options))
    plan = replace(plan_for(model, options, given.descriptions), labels=given.labels, scale=scale)
    texts, encode, features = _sample(given.texts), loaded.engines.base(model), None
    if texts:
        features = encode(plan.tokenise(model, as_texts(texts)), lambda _: report(0)).half()
    quick = given.precision == "auto" and quick_by_default(model)
    building = loaded.quickest if quick else model
    rough = loaded.rough.compiler(model, plan.method) if quick else None
    built = build(
        building, plan, items, texts=features, encode=encode, compile=rough, report=report
    )
    built = in_int8(built) if quick else built
    check_finite(built.classifier)
    tokenizer = model.backbone.tokenizer
    warnings = warnings_for(built.examples, built.support, tokenizer, plan.max_tokens, plan.prepare)
    picked = Counter(name for item in items if item.picked for name in item.labels)
    own = {name: counts[name] for name in built.classifier.labels}  # A parent has no share.
    shares = resolved(given.label_shares, own, picked, options.multi_label)
    if isinstance(shares, Mapping):
        shares = {name: x for name, x in shares.items() if name in own} or "even"
    manifest = Manifest(
        checkpoint=loaded.checkpoint.hash,
        model=str(given.model),
        options=options,
        labels=[
            SavedLabel(name=x, examples=counts[x], description=given.descriptions.get(x), level=n)
            for x, n in zip_longest(built.classifier.labels, built.classifier.levels)
        ],
        hierarchy=built.classifier.hierarchy,
        label_shares=shares,
        basis=built.basis,
        regime=built.regime,
        warnings=[*warnings, *untaught_warnings(built.support)],
        examples=list(given.examples),
        texts=texts,
    )
    saved = Saved(manifest, codec.to_bytes(built.classifier), built.tested.to_bytes())
    return Fitted(saved, loaded.checkpoint, device)


def as_texts(rows: Sequence[Row]) -> list[Text]:
    return [Text(_text_of(row), row.get("text_pair") or None) for row in rows]


def _text_of(row: Row) -> str:
    text: str = as_text(row["fields"]) if row.get("fields") is not None else row["text"]
    return text


def _options(given: Mapping[str, Any]) -> Options:
    try:
        return TypeAdapter(Options).validate_python(given)
    except ValidationError as error:
        raise InputError(CoreCode.options_invalid(reason=explain(error))) from error


def _tagged(row: Row, number: int) -> Tagged:
    if not (text := _text_of(row)).strip():
        raise InputError(CoreCode.text_blank(field=f"examples[{number}]"))
    labels = [row["label"]] if "label" in row else sorted(set(row.get("labels", ())))
    out_of_scope, revision = bool(row.get("out_of_scope")), int(bool(row.get("correction")))
    pair, picked = row.get("text_pair") or None, bool(row.get("picked"))
    marks = {"picked": picked, "by_teacher": row.get("source") == "teacher"}
    return Tagged(text, tuple(labels), pair, out_of_scope, revision, **marks)


def _sample(rows: Sequence[Row]) -> list[Row]:
    """The unlabelled texts that a server would learn from, with the ids that it would give."""
    ranked, copies = {}, Counter[int]()
    for row, text in zip(rows, as_texts(rows), strict=True):
        if text.text.strip():
            key = digest(text)
            copies[key] += "id" not in row
            text_id = str(row.get("id", made_up_id(key, copies[key])))
            ranked[text_id] = rank(key, text_id), row | {"id": text_id}
    return [row for _, row in sorted(ranked.values(), key=lambda pair: pair[0])[:SAMPLE]]
