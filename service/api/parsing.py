"""Turn requests into commands. A JSON body and an uploaded file end as the same one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Request

from handful.core.data.tables.hints import ReadColumns
from handful.core.options import Options
from handful.service.api import requests
from handful.service.api.admission import is_upload
from handful.service.api.dependencies import Named, service_of
from handful.service.api.uploads import read_upload
from handful.service.domain import commands
from handful.service.domain.options import LogSetting
from handful.service.serving.fairness import in_thread

THRESHOLDS = {"min_confidence", "min_in_scope", "target_precision"}
NO_JSON: Any = None
"""The default of a body that may be a file instead. Its type stays plain for OpenAPI."""


def labelling(body: requests.Labelling) -> commands.Labelling:
    return commands.Labelling(labels=body.names, out_of_scope=body.out_of_scope)


def examples(body: requests.NewExamples | requests.Definition) -> list[commands.NewExample]:
    return [
        commands.NewExample(
            text=x.text,
            text_pair=x.text_pair,
            id=x.id,
            labels=x.names,
            out_of_scope=x.out_of_scope,
            correction=x.correction,
            picked=x.picked,
            source=x.source,
        )
        for x in body.examples
    ]


def texts(given: Sequence[requests.NewText]) -> list[commands.NewText]:
    return [commands.NewText(x.text, x.text_pair, x.id, x.columns, x.drawn) for x in given]


def filled(given: Sequence[commands.NewText]) -> tuple[list[commands.NewText], list[str]]:
    """Without the blank ones, and a note of them."""
    kept = [x for x in given if x.text.strip()]
    blank = len(given) - len(kept)
    return kept, [f"Texts that were left out for being blank: {blank:,}."] if blank else []


def definition(
    body: requests.Definition, notes: Sequence[str] = (), read: ReadColumns | None = None
) -> commands.Definition:
    options = Options(**body.model_dump(include=set(requests.OptionFields.model_fields)))
    stored, blank = filled(texts(body.texts))
    return commands.Definition(
        body.name,
        body.model,
        options,
        examples(body),
        body.descriptions,
        [*notes, *blank],
        body.label_shares or "auto",
        body.labels,
        stored,
        read_columns=read.model_dump() if read else None,
    )


def classifier_change(body: requests.ClassifierChange) -> commands.ClassifierChange:
    thresholds = body.model_dump(include=THRESHOLDS, exclude_unset=True)
    shares = (body.label_shares or "auto") if "label_shares" in body.model_fields_set else None
    change = commands.ClassifierChange(body.version, body.model, thresholds, shares, body.clean)
    change = replace(change, promote=body.promote)
    if "log" not in body.model_fields_set:
        return change
    return replace(change, log=LogSetting(**body.log.model_dump()) if body.log else "off")


def label_change(body: requests.LabelChange) -> commands.LabelChange:
    description = (body.description or "") if "description" in body.model_fields_set else None
    return commands.LabelChange(body.label, body.name, description)


def predict(body: requests.Predict) -> commands.Predict:
    ids = [x.id for x in body.inputs]
    return commands.Predict(
        body.inputs, body.version, body.top_k, body.labels, body.explain, ids, body.log
    )


def suggest(body: requests.Suggest) -> commands.Suggest:
    return commands.Suggest(body.inputs, body.version, body.count)


def evaluate(body: requests.Evaluate, cursor: str | None, limit: int) -> commands.Evaluate:
    """A cursor is `version.row`, so that all pages are of one version."""
    version, start = map(int, cursor.split(".")) if cursor else (None, 0)
    return commands.Evaluate(examples(body), body.version or version, start or 0, limit)


async def _either_definition(
    request: Request, body: requests.Definition, kind: type[requests.Definition]
) -> commands.Definition:
    if not is_upload(request.headers):
        return await in_thread(definition, body)
    async with read_upload(request, service_of(request).settings, unless="labels") as upload:
        return await in_thread(lambda: definition(*upload.definition(kind)))


async def _named_definition(
    request: Request, body: requests.NewClassifier = NO_JSON
) -> commands.Definition:
    return await _either_definition(request, body, requests.NewClassifier)


async def _definition(request: Request, body: requests.Definition = NO_JSON) -> commands.Definition:
    return await _either_definition(request, body, requests.Definition)


async def _suggest(
    request: Request, target: Named, body: requests.Suggest = NO_JSON
) -> commands.Suggest | commands.SuggestStored:
    if not is_upload(request.headers):
        if "inputs" in body.model_fields_set:
            return suggest(body)
        return commands.SuggestStored(body.version, body.count, body.label, body.exclude)
    async with read_upload(request, service_of(request).settings, reader=target) as upload:
        sample, notes = await in_thread(upload.sample)
    return replace(suggest(sample), sampled=True, notes=notes)


NamedDefinitionBody = Annotated[commands.Definition, Depends(_named_definition)]
DefinitionBody = Annotated[commands.Definition, Depends(_definition)]
SuggestBody = Annotated[commands.Suggest | commands.SuggestStored, Depends(_suggest)]
