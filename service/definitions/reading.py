"""Read a definition from a request. A JSON body and an uploaded file end as the same one."""

import json
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import Request
from pydantic import BeforeValidator, ConfigDict, WithJsonSchema
from pydantic_core import from_json

from handful.core.data.records import Kind
from handful.core.data.tables.hints import Hints, ReadColumns
from handful.core.errors import InputError
from handful.service.classifiers import OptionFields
from handful.service.definitions.parsed import ParsedDefinition
from handful.service.definitions.schemas import AnswerFields, Definition
from handful.service.platform.codes import ErrorCode
from handful.service.platform.http.admission import is_upload
from handful.service.platform.http.bodies import parse
from handful.service.platform.http.fields import Stored
from handful.service.platform.quotas import in_thread
from handful.service.uploads import (
    Upload,
    beside_hints,
    notes_of,
    parse_examples,
    read_upload,
    validate,
)

OPENING_BYTES = 64
AS_JSON = ("question", "question_labels", "teacher")
BESIDE_ROWS = (
    *OptionFields.model_fields,
    "model",
    "descriptions",
    "label_shares",
    "reader",
    "read_columns",
    *AnswerFields.model_fields,
    *AS_JSON,
)


def _without_defaults(schema: dict[str, Any]) -> None:
    for name in OptionFields.model_fields:
        schema["properties"][name].pop("default", None)


def _from_json(given: Any) -> Any:
    return from_json(given) if isinstance(given, str) else given


class CreateForm(OptionFields, Hints):
    """`name` is required, except in a PUT. With `labels`, the file may be left out."""

    # What is left out comes from the file, so Swagger UI must not fill in defaults.
    model_config = ConfigDict(json_schema_extra=_without_defaults)

    name: str | None = None
    model: str | None = None
    labels: list[str] | None = None
    """Repeat it for each label by name."""
    fields: Annotated[
        dict[Stored, Kind] | None, BeforeValidator(_from_json), WithJsonSchema({"type": "string"})
    ] = None
    """A JSON object of kinds by name. It stands for a `field_column` for each."""
    label_shares: str | None = None
    """`auto`, `even`, `examples`, `checked`, or a JSON object."""
    question: str | None = None
    """As JSON, like `question_labels` and `teacher`."""
    question_labels: str | None = None
    teacher: str | None = None
    reader: bool | None = None


async def read_definition(
    request: Request, body: Definition, kind: type[Definition]
) -> ParsedDefinition:
    if not is_upload(request.headers):
        return await in_thread(ParsedDefinition.of, body)
    async with read_upload(request, unless="labels") as upload:
        return await in_thread(_from_form, upload, kind)


def _from_form(upload: Upload, kind: type[Definition]) -> ParsedDefinition:
    given = beside_hints(form := upload.form(CreateForm))
    if form.label_shares:
        given["label_shares"] = _shares(form.label_shares)
    for name in given.keys() & AS_JSON:
        given[name] = parse(given[name].encode(), upload.settings, name)
    if (whole := _whole_definition(upload)) or not upload.attached:
        return ParsedDefinition.of(validate(kind, whole | given))
    reader = partial(parse_examples, multi_label=given.pop("multi_label", None), fields=BESIDE_ROWS)
    found = replace(upload, remembered=ReadColumns(fields=form.fields or {})).parse(form, reader)
    return ParsedDefinition.of(
        validate(kind, found["body"] | given), notes_of(found), found["columns"]
    )


def _whole_definition(upload: Upload) -> dict[str, Any]:
    """One with labels or texts, which is no table: it may have several lists, or no row."""
    if upload.file.read(OPENING_BYTES).removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        upload.file.seek(0)
        with suppress(InputError):
            whole = parse(upload.file.read(upload.settings.max_body_bytes), upload.settings)
            if {"name", "max_tokens"} <= whole.keys() and whole.keys() & {"labels", "texts"}:
                return dict(whole)
    return {}


def _shares(field: str) -> Any:
    if not field.lstrip().startswith("{"):
        return field
    try:
        return json.loads(field)
    except (ValueError, RecursionError) as error:
        raise InputError(ErrorCode.shares_not_json(field="label_shares")) from error
