import time
from typing import Annotated

import anyio
from fastapi import Query, Request, Response

from handful.core.errors import InputError
from handful.service.classifiers import (
    STILL_ADAPTING,
    Changing,
    ClassifierReply,
    Named,
    WhenBuilt,
    when_built,
)
from handful.service.monitoring.actions import Logs
from handful.service.monitoring.feedback import Feedbacks
from handful.service.monitoring.schemas import (
    Erased,
    EraseQuery,
    FeedbackReply,
    ListQuery,
    Logged,
    NewFeedback,
    Review,
    StatisticsQuery,
    StatisticsReply,
    StoreQuery,
)
from handful.service.monitoring.statistics import Statistics
from handful.service.monitoring.writer import WRITE_SECONDS
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import NotReadyError
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Calling, Provided
from handful.service.platform.http.schemas import Page
from handful.service.platform.quotas import in_thread

router = new_router("/v1/classifiers/{name}", "monitoring")

PATIENCE_SECONDS = 5


@router.get("/predictions")
def list_predictions(
    logs: Provided[Logs], target: Named, query: Annotated[ListQuery, Query()]
) -> Page[Logged]:
    """The log, newest first."""
    return logs.page(target, query, query.cursor, query.limit)


@router.delete("/predictions")
async def erase_predictions(
    logs: Provided[Logs], target: Named, query: Annotated[EraseQuery, Query()]
) -> Erased:
    """Erase those that match. Examples and stored texts that were made from them stay."""
    if query.is_empty != query.all:
        raise InputError(ErrorCode.log_filter_required(field="all"))
    # Another replica may be about to write one that matches. It is erased either way, but only
    # counted once it is written.
    await anyio.sleep(2 * WRITE_SECONDS)
    return Erased(
        erased=await in_thread(logs.count if query.dry_run else logs.erase, target, query)
    )


@router.post("/predictions/texts", responses=STILL_ADAPTING)
async def store_logged_texts(
    logs: Provided[Logs],
    target: Changing,
    query: Annotated[StoreQuery, Query()],
    request: Request,
    response: Response,
) -> ClassifierReply:
    """Copy a random sample of the logged texts to the stored ones, where they do not expire."""
    classifier = await in_thread(logs.store_texts, target, query, query.count)
    return await when_built(request, response, classifier, query.wait)


@router.post("/review")
def review(
    logs: Provided[Logs], target: Named, caller: Calling, body: Review | None = None
) -> Page[Logged]:
    """Predictions to give feedback on: the abstained, the doubtful, and then some at random."""
    body = body or Review()
    return Page(items=logs.review(target, caller, body.count, body.exclude), next_cursor=None)


@router.post(
    "/feedback",
    responses={202: {"model": FeedbackReply, "description": "Recorded, and still adapting."}},
)
async def give_feedback(
    feedbacks: Provided[Feedbacks],
    target: Named,
    caller: Calling,
    body: NewFeedback,
    built: WhenBuilt,
) -> FeedbackReply:
    """Say what the right answers were. Your later feedback replaces your earlier."""
    given, deadline = body.feedback, time.monotonic() + PATIENCE_SECONDS
    if any(x.learn for x in given):
        caller.require("write" if any(x.source == "teacher" for x in given) else "label")
    while await in_thread(feedbacks.unwritten, target, [x.prediction for x in given]):
        if time.monotonic() > deadline:
            raise NotReadyError(ErrorCode.prediction_not_logged(), 5)
        await anyio.sleep(WRITE_SECONDS / 4)
    if classifier := await in_thread(feedbacks.give, target, caller, given):
        await built(classifier)
    learned, job = (
        sum(x.learn and not x.undo for x in given),
        classifier.job if classifier else None,
    )
    return FeedbackReply(recorded=len(given), learned=learned, job=job)


@router.get("/stats")
def show_statistics(
    statistics: Provided[Statistics],
    target: Named,
    caller: Calling,
    query: Annotated[StatisticsQuery, Query()],
) -> StatisticsReply:
    """The log's figures by period and by version, and alerts about its newest traffic."""
    found = statistics.show(target, query)
    for alert in () if caller.may("write") else found.alerts:
        alert.examples = []
    return found
