import time
from collections.abc import Collection
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response

from handful.core.errors import InputError
from handful.service.api import log_schemas as schemas
from handful.service.api import parsing, presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Changing, Named, TheService, Wait, authorise, needs
from handful.service.api.log_schemas import Erased, FeedbackReply, Logged, StatisticsReply
from handful.service.api.replies import ClassifierReply, Page
from handful.service.api.waiting import STILL_ADAPTING, when_built
from handful.service.domain.log import Feedback, LogFilter, LoggedRecord
from handful.service.domain.target import Target
from handful.service.errors import NotReadyError
from handful.service.serving.fairness import in_thread
from handful.service.serving.log_writer import WRITE_SECONDS
from handful.service.wiring import Service

router = APIRouter(prefix="/v1/classifiers/{name}", tags=["monitoring"], route_class=GuardedRoute)

PATIENCE_SECONDS = 5


@router.get("/predictions")
def list_predictions(
    service: TheService, target: Named, query: Annotated[schemas.ListQuery, Query()]
) -> Page[Logged]:
    """The log, newest first."""
    found = service.logs.page(target, query.as_filter(), query.cursor, query.limit)
    return presenting.page(found, _logged)


@router.delete("/predictions")
async def erase_predictions(
    service: TheService, target: Named, query: Annotated[schemas.EraseQuery, Query()]
) -> Erased:
    """Erase those that match. Examples and stored texts that were made from them stay."""
    if ((given := query.as_filter()) == LogFilter()) != query.all:
        raise InputError("all: give a filter, or else all=true to erase the whole log.")
    # Another replica may be about to write one that matches. It is erased either way, but only
    # counted once it is written.
    await anyio.sleep(2 * WRITE_SECONDS)
    work = service.logs.count if query.dry_run else service.logs.erase
    return Erased(erased=await in_thread(work, target, given))


@router.post("/predictions/texts", responses=STILL_ADAPTING)
async def store_logged_texts(
    service: TheService,
    target: Changing,
    query: Annotated[schemas.StoreQuery, Query()],
    response: Response,
) -> ClassifierReply:
    """Copy a random sample of the logged texts to the stored ones, where they do not expire."""
    record = await in_thread(service.logs.store_texts, target, query.as_filter(), query.count)
    return await when_built(service, target, record, query.wait, response)


@router.post("/review")
def review(service: TheService, target: Named, body: schemas.Review | None = None) -> Page[Logged]:
    """Predictions to give feedback on: the abstained, the doubtful, and then some at random."""
    body = body or schemas.Review()
    found = service.logs.review(target, body.count, body.exclude)
    return Page(items=list(map(_logged, found)), next_cursor=None)


@router.post(
    "/feedback",
    responses={202: {"model": FeedbackReply, "description": "Recorded, and still adapting."}},
    openapi_extra=needs("predict"),
)
async def give_feedback(
    service: TheService,
    target: Named,
    body: schemas.NewFeedback,
    request: Request,
    response: Response,
    wait: Wait = 60,
) -> FeedbackReply:
    """Say what the right answers were. Later feedback on a prediction replaces the earlier."""
    given = [Feedback(x.prediction, parsing.labelling(x), x.learn, x.undo) for x in body.feedback]
    learned = sum(x.learn and not x.undo for x in given)
    if any(x.learn for x in given):
        authorise(request, "write")
    if not await _until_written(service, target, [x.prediction for x in given]):
        raise NotReadyError("A prediction has yet to reach the log, or was erased. Try again.", 5)
    if record := await in_thread(service.feedbacks.give, target, given):
        await when_built(service, target, record, wait, response)
    return FeedbackReply(recorded=len(given), learned=learned, job=record.job if record else None)


@router.get("/stats")
async def show_statistics(
    service: TheService, target: Named, query: Annotated[schemas.StatisticsQuery, Query()]
) -> StatisticsReply:
    """The log's figures by period and by version, and alerts about its newest traffic."""
    found = await in_thread(service.statistics.show, target, query.by, query.as_filter())
    return StatisticsReply.of(query.by, found)


async def _until_written(service: Service, target: Target, ids: Collection[str]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while await in_thread(service.feedbacks.on_their_way, target, ids):
        if time.monotonic() > deadline:
            return False
        await anyio.sleep(WRITE_SECONDS / 4)
    return True


def _logged(record: LoggedRecord) -> Logged:
    return Logged.model_validate(record, from_attributes=True)
