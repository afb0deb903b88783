from typing import Annotated

from fastapi import Query, Request, Response

from handful.service.classifiers import STILL_ADAPTING, ClassifierReply, WhenBuilt
from handful.service.models import PATIENCE_SECONDS
from handful.service.platform import limits
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import (
    MAX_PAGE,
    MAX_WAIT_SECONDS,
    Cursor,
    Limit,
    Provided,
    Tenant,
    authorise,
)
from handful.service.platform.quotas import in_thread
from handful.service.platform.settings import Settings
from handful.service.questions.actions import RepeatedQuestions
from handful.service.questions.asking import Asker
from handful.service.questions.schemas import (
    Answers,
    Ask,
    Listing,
    NewLearner,
    QuestionId,
    QuestionPage,
)

router = new_router("/v1", "questions")


@router.post("/ask")
async def ask(
    asker: Provided[Asker],
    settings: Provided[Settings],
    tenant: Tenant,
    body: Ask,
    request: Request,
    wait: Annotated[
        float,
        Query(
            ge=0,
            le=MAX_WAIT_SECONDS,
            description="Seconds to wait for the reader's download before a 503.",
        ),
    ] = PATIENCE_SECONDS,
) -> Answers:
    """One question about several records."""
    if not body.log:
        authorise(request, "write")
    limits.check_count("inputs", len(body.inputs), settings.max_inputs, "Split the call.")
    records = {f"inputs[{row}]": x for row, x in enumerate(body.inputs)}
    call = await asker.call(tenant, records, request.is_disconnected, log=body.log)
    return Answers(answers=(await asker.ask(call, [body.question], wait))[0])


@router.get("/questions")
def list_questions(
    questions: Provided[RepeatedQuestions],
    tenant: Tenant,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> QuestionPage:
    """Those that the reader has answered more than once, if the tenant has them listed."""
    return questions.page(tenant, int(cursor or 0), limit)


@router.patch("/questions")
def choose_listing(
    questions: Provided[RepeatedQuestions], tenant: Tenant, body: Listing
) -> QuestionPage:
    questions.choose(tenant, listed=body.listed)
    return questions.page(tenant, 0, MAX_PAGE)


@router.delete("/questions/{id}", status_code=204)
def forget_question(questions: Provided[RepeatedQuestions], tenant: Tenant, id: QuestionId) -> None:
    questions.forget(tenant, id)


@router.post("/questions/{id}/classifier", status_code=201, responses=STILL_ADAPTING)
async def learn_question(
    questions: Provided[RepeatedQuestions],
    tenant: Tenant,
    id: QuestionId,
    body: NewLearner,
    built: WhenBuilt,
    response: Response,
) -> ClassifierReply:
    """Make a classifier that answers this question from now on."""
    response.status_code = 201
    return await built(await in_thread(questions.learn, tenant, id, body))
