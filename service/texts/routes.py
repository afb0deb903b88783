from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import Depends, Header, Query, Request, Response

from handful.core.data.tables.hints import Hints
from handful.core.errors import InputError
from handful.service.classifiers import (
    STILL_ADAPTING,
    Changing,
    ClassifierReply,
    Named,
    WhenBuilt,
    read_upload_for,
    when_built,
)
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.errors import NotReadyError
from handful.service.platform.http.admission import is_upload
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import (
    NO_JSON,
    Calling,
    IdCursor,
    Limit,
    Provided,
    Wait,
)
from handful.service.platform.http.fields import ExampleId
from handful.service.platform.quotas import in_thread
from handful.service.texts.actions import Texts
from handful.service.texts.labellers import receipt_for
from handful.service.texts.schemas import (
    NewText,
    NewTexts,
    RemovedReply,
    StoredReply,
    TextFilter,
    TextPage,
    Verdicts,
    check_new_texts,
    without_blanks,
)
from handful.service.texts.waiting import when_predicted
from handful.service.uploads import Spool, form_schema, notes_of, parse_texts, unpack

router = new_router("/v1/classifiers/{name}/texts", "texts")

Filtered = Annotated[TextFilter, Depends()]


@dataclass(frozen=True)
class SpooledTexts:
    spool: Spool

    def __iter__(self) -> Iterator[NewText]:
        for text, pair, cells in chain.from_iterable(map(unpack, self.spool)):
            yield NewText.model_construct(
                text=text, text_pair=pair, id=None, columns=cells, drawn=False
            )


@router.post("", responses=STILL_ADAPTING, openapi_extra=form_schema(Hints))
async def add_texts(
    texts: Provided[Texts],
    target: Changing,
    request: Request,
    built: WhenBuilt,
    body: NewTexts = NO_JSON,
    keep_repeats: Annotated[
        bool, Query(description="Also store the rows that are stored already.")
    ] = False,
) -> StoredReply:
    """Store unlabelled texts, to learn from, label and count. A file keeps its other columns."""
    add = partial(texts.add, target, keep_repeats=keep_repeats)
    if is_upload(request.headers):
        async with read_upload_for(request, target) as upload:
            with closing(Spool()) as spool:
                found = await in_thread(upload.parse, upload.form(Hints), parse_texts, spool)
                add, notes = partial(add, read_columns=found["columns"]), notes_of(found)
                classifier, addition = await in_thread(add, SpooledTexts(spool))
    else:
        await in_thread(check_new_texts, body.texts, texts.settings)
        given, notes = without_blanks(body.texts)
        classifier, addition = await in_thread(add, given)
    if addition.repeats:
        notes.append(WarningCode.repeated_texts_skipped(count=addition.repeats))
    reply = await built(classifier)
    reply.warnings = [*notes, *reply.warnings]
    return StoredReply(**dict(reply), added=len(addition.rows), repeats=addition.repeats)


@router.get("")
async def list_texts(
    texts: Provided[Texts],
    target: Named,
    request: Request,
    asked: Filtered,
    cursor: IdCursor = None,
    limit: Limit = 100,
    wait: Wait = 60,
) -> TextPage:
    """Oldest first. It starts a job if their predictions are out of date, and waits for that."""
    job = await when_predicted(request, target, wait)
    return await in_thread(texts.page, target, asked, cursor, limit, job)


@router.delete("", responses=STILL_ADAPTING)
async def remove_texts(
    texts: Provided[Texts],
    target: Changing,
    request: Request,
    response: Response,
    asked: Filtered,
    id: Annotated[list[ExampleId] | None, Query(description="Repeat it for each text.")] = None,
    all: bool = False,
    wait: Wait = 60,
) -> RemovedReply:
    """By id, by the list's filters, or all. Examples that were made from them stay."""
    if bool(id) + (asked != TextFilter()) + all != 1 or "" in (asked.label, asked.search):
        raise InputError(ErrorCode.texts_filter_required(field="id"))
    if asked.needs_predictions and await when_predicted(request, target, wait):
        raise NotReadyError(ErrorCode.texts_not_predicted(), 5)
    classifier, erased = await in_thread(texts.remove, target, id or asked)
    return RemovedReply(
        **dict(await when_built(request, response, classifier, wait)), erased=erased
    )


@router.post("/labels", responses=STILL_ADAPTING)
async def label_texts(
    texts: Provided[Texts],
    target: Changing,
    caller: Calling,
    body: Verdicts,
    built: WhenBuilt,
    idempotency_key: Annotated[
        str | None, Header(description="The same request with the same key does nothing again.")
    ] = None,
) -> ClassifierReply:
    """Make stored texts examples, skip them, or take either back. Skips need no build."""
    receipt = (
        await in_thread(receipt_for, caller, idempotency_key, body) if idempotency_key else None
    )
    return await built(await in_thread(texts.label, target, caller, body.texts, receipt))
