from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from handful.core.data.tables.hints import Hints
from handful.core.data.tables.table import Table
from handful.core.data.tables.texts import read_texts
from handful.core.errors import InputError
from handful.service.api import parsing, presenting
from handful.service.api.admission import is_upload
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Changing, JobId, Limit, Named, Tenant, TheService, Wait
from handful.service.api.fields import ExampleId, Stored
from handful.service.api.parsing import NO_JSON
from handful.service.api.replies import ClassifierReply, JobReply
from handful.service.api.text_schemas import (
    CountsReply,
    Download,
    NewTexts,
    RemovedReply,
    StoredReply,
    TextPage,
    Verdicts,
)
from handful.service.api.uploads import Upload, form_schema, read_upload
from handful.service.api.waiting import STILL_ADAPTING, when_built, when_predicted
from handful.service.domain import limits
from handful.service.domain.commands import NewText
from handful.service.domain.jobs import BatchOptions
from handful.service.domain.texts import TextQuery, Verdict
from handful.service.errors import NotReadyError
from handful.service.ops.settings import Settings
from handful.service.serving.fairness import in_thread
from handful.service.usecases.texts import TextsAdded

router = APIRouter(prefix="/v1", tags=["texts"], route_class=GuardedRoute)

TEXTS = "/classifiers/{name}/texts"
By = Annotated[Stored | None, Query(description="A column, for each of whose values to count.")]
Label = Annotated[Stored | None, Query(description="Only those that are counted under this.")]
NoLabel = Annotated[bool, Query(description="Only those that fit no label.")]
Abstain = Annotated[
    Literal["true", "false", "out_of_scope", "low_confidence", "too_long"] | None,
    Query(description="Whether, or why, it abstains."),
]
Search = Annotated[
    Stored | None,
    Query(
        max_length=200, description="Only those that hold it in their text, pair, id or columns."
    ),
]


def from_json(body: NewTexts, settings: Settings) -> tuple[list[NewText], list[str]]:
    given = parsing.texts(body.texts)
    limits.check_new_texts(given, settings)
    return parsing.filled(given)


def from_table(table: Table, hints: Hints, settings: Settings) -> Iterator[NewText]:
    found = read_texts(table, hints, settings.max_text_characters)
    return (NewText(text.text, text.text_pair, columns=cells) for text, cells in found)


@router.post(TEXTS, responses=STILL_ADAPTING, openapi_extra=form_schema(Hints))
async def add_texts(
    service: TheService,
    target: Changing,
    request: Request,
    response: Response,
    body: NewTexts = NO_JSON,
    wait: Wait = 60,
    keep_repeats: Annotated[
        bool, Query(description="Also store the rows that are stored already.")
    ] = False,
) -> StoredReply:
    """Store unlabelled texts, to learn from, label and count. A file keeps its other columns."""

    def add_file(upload: Upload) -> tuple[TextsAdded, list[str]]:
        hints = upload.form(Hints)
        with upload.table(hints, labelled=False) as table:
            given = from_table(table, hints, service.settings)
            read = table.read.model_dump() if table.read else None
            added = service.texts.add(target, given, keep_repeats=keep_repeats, read_columns=read)
            return added, table.notes

    def add_json() -> tuple[TextsAdded, list[str]]:
        given, blank = from_json(body, service.settings)
        return service.texts.add(target, given, keep_repeats=keep_repeats), blank

    if is_upload(request.headers):
        async with read_upload(request, service.settings, reader=target) as upload:
            stored, notes = await in_thread(add_file, upload)
    else:
        stored, notes = await in_thread(add_json)
    if stored.repeats:
        notes.append(
            f"Rows that were left out for being stored already: {stored.repeats:,}. If they are "
            "new, and only look like stored ones, send them with keep_repeats."
        )
    reply = await when_built(service, target, stored.record, wait, response)
    reply.warnings = [*notes, *reply.warnings]
    return StoredReply(**dict(reply), added=stored.added, repeats=stored.repeats)


@router.get(TEXTS)
async def list_texts(
    service: TheService,
    target: Named,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None,
    limit: Limit = 100,
    label: Label = None,
    no_label: NoLabel = False,
    abstain: Abstain = None,
    search: Search = None,
    wait: Wait = 60,
) -> TextPage:
    """Oldest first. It starts a job if their predictions are out of date, and waits for that."""
    job = await when_predicted(service, target, wait)
    query = TextQuery(cursor, limit, label, abstain, search, no_label)
    found = await in_thread(service.texts.page, target, query, job)
    return TextPage.model_validate(found, from_attributes=True)


@router.delete(TEXTS, responses=STILL_ADAPTING)
async def remove_texts(
    service: TheService,
    target: Changing,
    response: Response,
    id: Annotated[list[ExampleId] | None, Query(description="Repeat it for each text.")] = None,
    label: Label = None,
    no_label: NoLabel = False,
    abstain: Abstain = None,
    search: Search = None,
    all: bool = False,
    wait: Wait = 60,
) -> RemovedReply:
    """By id, by the list's filters, or all. Examples that were made from them stay."""
    if bool(id) + bool(label or no_label or abstain or search) + all != 1 or "" in (label, search):
        raise InputError("id: name the texts to erase, or give a filter, or else give all=true.")
    if (label or no_label or abstain) and await when_predicted(service, target, wait):
        raise NotReadyError("The texts are still being predicted, so none was erased.", 5)
    chosen = id or TextQuery(None, 0, label, abstain, search, no_label)
    record, erased = await in_thread(service.texts.remove, target, chosen)
    return RemovedReply(
        **dict(await when_built(service, target, record, wait, response)), erased=erased
    )


@router.post(f"{TEXTS}/labels", responses=STILL_ADAPTING)
async def label_texts(
    service: TheService, target: Changing, body: Verdicts, response: Response, wait: Wait = 60
) -> ClassifierReply:
    """Make stored texts examples, skip them, or take either back. Skips need no build."""
    verdicts = [
        Verdict(x.id, None if x.skip or x.undo else parsing.labelling(x), x.skip, x.overwrite)
        for x in body.texts
    ]
    record = await in_thread(service.texts.judge, target, verdicts)
    return await when_built(service, target, record, wait, response)


@router.post(f"{TEXTS}/batches", status_code=202)
def download_texts(
    service: TheService, target: Named, response: Response, body: Download | None = None
) -> JobReply:
    """Start a batch whose result is the stored texts, with their columns and their answers."""
    job = service.text_downloads.start(target, BatchOptions(**(body or Download()).model_dump()))
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return presenting.job(job)


@router.get("/classifiers/{name}/counts")
async def count_texts(
    service: TheService, target: Named, by: By = None, wait: Wait = 60
) -> CountsReply:
    """Each label's share of the stored texts: as predicted, and corrected by the checked texts."""
    job = await when_predicted(service, target, wait)
    found = await service.heavy.run(target.tenant, service.counting.stored, target, by, job)
    return CountsReply.of(found)


@router.get("/jobs/{id}/counts")
async def count_result(
    service: TheService, tenant: Tenant, id: JobId, by: By = None
) -> CountsReply:
    """Each label's share of a labelled file, as predicted."""
    return CountsReply.of(await service.heavy.run(tenant, service.counting.of_file, tenant, id, by))
