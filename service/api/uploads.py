"""Read a form with a file in it."""

import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from heapq import nsmallest
from io import BytesIO
from itertools import islice, zip_longest
from random import Random
from typing import IO, Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from handful.core.data.tables.columns import choose_columns
from handful.core.data.tables.examples import Examples, cut_note, read_examples
from handful.core.data.tables.hints import NOTHING_READ, Hints, ReadColumns
from handful.core.data.tables.table import Table, open_table
from handful.core.errors import InputError
from handful.core.options import LongText, MethodName
from handful.core.sharing import making_way, paced
from handful.service.api.admission import is_upload, turn_to_read_file
from handful.service.api.bodies import parse
from handful.service.api.dependencies import service_of
from handful.service.api.fields import MAX_INTEGER
from handful.service.api.problems import explain_faults
from handful.service.api.requests import Definition, OptionFields, Suggest
from handful.service.domain.limits import check_characters
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.serving.fairness import in_thread

Schema = TypeVar("Schema", bound=BaseModel)

MAX_FIELDS, MAX_FIELD_BYTES = 120, 2**17
REPEATABLE = ("text_column", "label_column", "labels")
OPENING_BYTES = 64
TABLES = "CSV, TSV, a workbook, JSON, JSON Lines, YAML or fastText, perhaps gzipped or zipped"
SUGGESTION_SAMPLE = 1_000


class ExamplesForm(Hints):
    multi_label: bool | None = None


class CreateForm(ExamplesForm):
    """`name` is required, except in a PUT. With `labels`, the file may be left out."""

    name: str | None = None
    model: str | None = None
    method: MethodName | None = None
    steps: int | None = None
    max_tokens: int | None = None
    long_text: LongText | None = None
    clean: bool | None = None
    seed: int | None = None
    labels: list[str] | None = Field(None, description="Repeat it for each label by name.")
    label_shares: str | None = Field(
        None, description="`auto`, `even`, `examples`, `checked`, or a JSON object."
    )


class BatchForm(Hints):
    version: int | None = Field(None, ge=1, le=MAX_INTEGER)


class SuggestForm(BatchForm):
    """Of a long file, a sample of 1,000 rows is looked at; `index` then counts within it."""

    count: int | None = None


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]
    filename: str
    fields: Mapping[str, Any]
    settings: Settings
    attached: bool = True
    remembered: ReadColumns = NOTHING_READ

    async def read_for(self, request: Request, target: Target) -> "Upload":
        """To be read by the columns that this classifier was taught from."""
        found = await in_thread(service_of(request).classifiers.read_columns, target)
        return replace(self, remembered=ReadColumns(**found or {}))

    def form(self, kind: type[Schema]) -> Schema:
        return _validate(kind, self.fields)

    @contextmanager
    def table(self, hints: Hints, *, labelled: bool) -> Iterator[Table]:
        tabular = self.filename.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
        several = isinstance(hints, ExamplesForm) and hints.multi_label
        with open_table(
            self.file,
            "file",
            Hints(**hints.model_dump(include=set(Hints.model_fields))).remembering(self.remembered),
            labelled=labelled,
            multi_label=bool(several or hints.label_separator),
            lines_if_unsure=not labelled and not tabular,
            max_bytes=self.settings.max_upload_bytes,
        ) as table:
            yield table

    def definition(
        self, kind: type[Definition]
    ) -> tuple[Definition, list[str], ReadColumns | None]:
        """The request that the form stands for, what was assumed or skipped, and its columns."""
        form = self.form(CreateForm)
        given = form.model_dump(exclude=set(Hints.model_fields), exclude_none=True)
        if form.label_shares:
            given["label_shares"] = _shares(form.label_shares)
        if not self.attached:
            return _validate(kind, given), [], None
        if whole := self._named_definition():
            return _validate(kind, whole | given), [], None
        with self.table(form, labelled=True) as table:
            known = (*OptionFields.model_fields, "model", "descriptions", "label_shares")
            body = {key: value for key, value in table.beside.items() if key in known} | given
            if {"name", "max_tokens"} <= table.beside.keys():  # A definition needs no tidying.
                rows = islice(table.rows, self.settings.max_examples + 1)
                body.setdefault("labels", table.beside.get("labels", []))
                return _validate(kind, body | {"examples": [row for _, row in rows]}), [], None
            found = self.examples(table, form, body.get("multi_label"))
        body |= {"multi_label": found.multi_label, "examples": _as_json(found)}
        body.setdefault("descriptions", found.descriptions)
        return _validate(kind, body), list(found.notes), table.read

    def labelled(
        self, kind: type[Schema], form: ExamplesForm, beside: Mapping[str, Any]
    ) -> tuple[Schema, list[str]]:
        """As `definition`, for a request that has only examples and the fields `beside` them."""
        with self.table(form, labelled=True) as table:
            found = self.examples(table, form, form.multi_label)
        return _validate(kind, {**beside, "examples": _as_json(found)}), list(found.notes)

    def _named_definition(self) -> dict[str, Any] | None:
        """One with labels or texts, which is no table: it may have several lists, or no row."""
        opening = self.file.read(OPENING_BYTES).removeprefix(BOM_UTF8).lstrip()
        self.file.seek(0)
        if not opening.startswith(b"{"):
            return None
        content = self.file.read(self.settings.max_body_bytes).removeprefix(BOM_UTF8)
        self.file.seek(0)
        with suppress(InputError):
            whole = parse(content, self.settings)
            if {"name", "max_tokens"} <= whole.keys() and whole.keys() & {"labels", "texts"}:
                return dict(whole)
        return None

    def sample(self) -> tuple[Suggest, list[str]]:
        """As `definition`, for suggestions."""
        form = self.form(SuggestForm)
        with self.table(form, labelled=False) as table:
            columns, random = choose_columns(table, form, labelled=False), Random(0)
            texts = ((n, columns.input(row, table.place(n))) for n, row in table.rows)
            sample = sorted(nsmallest(SUGGESTION_SAMPLE, texts, key=lambda _: random.random()))
        body = form.model_dump(include={"version", "count"}, exclude_none=True)
        longest = self.settings.max_text_characters
        body["inputs"] = [
            {key: x and x[:longest] for key, x in asdict(text).items()} for _, text in sample
        ]
        if cut := [n for n, x in sample if max(len(x.text), len(x.text_pair or "")) > longest]:
            table.notes.append(cut_note(table.unit, cut, longest))
        return _validate(Suggest, body), table.notes

    def examples(self, table: Table, hints: Hints, multi_label: bool | None) -> Examples:
        settings = self.settings
        found = read_examples(
            table, hints, multi_label, settings.max_examples, settings.max_text_characters
        )
        for number, item in paced(zip(found.numbers, found.items, strict=True)):
            place = table.place(number)
            for label in item.labels:
                check_characters(f"{place}, label", label, settings.max_label_characters)
        return found


@asynccontextmanager
async def read_upload(
    request: Request, settings: Settings, unless: str | None = None, reader: Target | None = None
) -> AsyncIterator[Upload]:
    """The form needs a file, `unless` it has this field. `reader` is the classifier it is for."""
    if not is_upload(request.headers):
        raise HTTPException(415, "Send a form with a file (with curl, -F file=@table.csv).")
    async with request.form(
        max_files=1, max_fields=MAX_FIELDS, max_part_size=MAX_FIELD_BYTES
    ) as form:
        given = [(name, x) for name, x in form.multi_items() if isinstance(x, str) and x]
        fields: dict[str, Any] = dict(given)
        for key in fields.keys() & REPEATABLE:
            fields[key] = [x for name, x in given if name == key]
        if not isinstance(file := form.get("file"), UploadFile):
            if unless not in fields or "file" in fields:
                raise InputError(
                    "file: required, as an attached file (with curl, -F file=@table.csv)."
                )
            yield Upload(BytesIO(), "", fields, settings, attached=False)
            return
        upload = Upload(file.file, file.filename or "", fields, settings)
        upload = await upload.read_for(request, reader) if reader else upload
        async with turn_to_read_file(request):
            with _making_way(request):
                yield upload


def _making_way(request: Request) -> AbstractContextManager[None]:
    """For quiet tenants, and for writes, which would hold the database while they waited for the
    interpreter's lock."""
    service, tenant = service_of(request), request.scope["caller"].tenant
    return making_way(lambda: service.database.is_writing or service.quiet_tenants.beside(tenant))


def form_schema(form: type[BaseModel], about: str = TABLES) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    schema = form.model_json_schema()
    schema["properties"]["file"] = {"type": "string", "format": "binary", "description": about}
    required = [] if form is CreateForm else ["file"]
    content = {"multipart/form-data": {"schema": schema | {"required": required}}}
    return {"requestBody": {"required": True, "content": content}}


def _validate(kind: type[Schema], content: Mapping[str, Any]) -> Schema:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise InputError(explain_faults(faults)) from error


def _shares(field: str) -> Any:
    if not field.lstrip().startswith("{"):
        return field
    try:
        return json.loads(field)
    except (ValueError, RecursionError) as error:
        raise InputError('label_shares: not valid JSON. Write {"spam": 1, "ham": 9}.') from error


def _as_json(found: Examples) -> list[dict[str, Any]]:
    examples = []
    for item, key in paced(zip_longest(found.items, found.ids or ())):
        labelling = {"out_of_scope": True} if item.out_of_scope else {"labels": list(item.labels)}
        examples.append({"text": item.text, "text_pair": item.text_pair, "id": key, **labelling})
    return examples
