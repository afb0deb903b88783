"""TypeSafe's System One format. `platform/http/foreign.py` gives it its shape of error."""

import re
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

from handful.core.errors import InputError
from handful.core.reader.questions import YES, Choice, Noul, Question
from handful.core.reader.records import Content
from handful.service.models import QUESTION_MODEL
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import NotFoundError
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import part_of, tenant_of
from handful.service.platform.http.schemas import Reply
from handful.service.questions.asking import Asker
from handful.service.questions.schemas import MAX_QUESTIONS, Answer, Extensions, extensions

router = new_router("/v1", "questions")

TYPESAFE_MODEL = re.compile(r"jev\b")


class SystemOneRequest(BaseModel):
    state: Content
    questions: dict[Annotated[str, Field(min_length=1)], Question] = Field(
        min_length=1, max_length=MAX_QUESTIONS, fail_fast=True
    )
    model: str | None = Field(None, description="`handful`, or any of TypeSafe's names.")
    assets: dict[str, Any] | None = Field(None, description="Images, which are refused.")


class NoulAnswer(Extensions):
    type: Literal["noul"] = "noul"
    noul: float


class ChoiceAnswer(Extensions):
    type: Literal["choice"] = "choice"
    choice: str
    probabilities: dict[str, float]
    confidence: float


class ScoreAnswer(Extensions):
    type: Literal["score"] = "score"
    score: float
    legend: dict[str, Content]
    probabilities: dict[str, float]
    confidence: float


class SystemOneUsage(Reply):
    input_tokens: int
    output_tokens: int = 0


class SystemOneReply(Reply):
    model: str = QUESTION_MODEL
    answers: dict[str, NoulAnswer | ChoiceAnswer | ScoreAnswer]
    usage: SystemOneUsage


@router.post("/systemone", response_model=SystemOneReply)
async def ask_as_system_one(body: SystemOneRequest, request: Request) -> Response:
    # No dependencies, and no second validation of the reply: this route's overhead counts.
    if body.assets:
        raise InputError(ErrorCode.media_unsupported(field="assets"))
    if body.model and body.model != QUESTION_MODEL and not TYPESAFE_MODEL.match(body.model):
        raise NotFoundError(ErrorCode.question_model_unknown(field="model", model=body.model))
    asker = part_of(request, Asker)
    call = await asker.call(tenant_of(request), {"state": body.state}, request.is_disconnected)
    found = [x for [x] in await asker.ask(call, list(body.questions.values()))]
    answers = dict(zip(body.questions, map(_shaped, body.questions.values(), found), strict=True))
    usage = SystemOneUsage(input_tokens=sum(x.tokens for x in found))
    reply = SystemOneReply(answers=answers, usage=usage)
    return Response(reply.model_dump_json(), media_type="application/json")


def _shaped(question: Question, found: Answer) -> NoulAnswer | ChoiceAnswer | ScoreAnswer:
    chances, more = found.probabilities, extensions(found)
    if isinstance(question, Noul):
        return NoulAnswer(noul=chances[YES], **more)
    more["confidence"] = found.confidence
    if isinstance(question, Choice):
        as_given = {name: chances[name] for name in question.criteria}
        return ChoiceAnswer(choice=found.answer, probabilities=as_given, **more)
    return ScoreAnswer(
        score=found.score or 0,
        legend={str(level): x for level, x in enumerate(question.criteria)},
        probabilities={str(level): x for level, x in enumerate(chances.values())},
        **more,
    )
