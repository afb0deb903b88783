"""OpenAI's Decisions format. `platform/http/foreign.py` gives it its shape of error.

Each question is put in System One's form, so one classifier answers it in either format.
"""

import json
from typing import Annotated, Any, Literal, Self

from fastapi import Request, Response
from pydantic import BaseModel, Field, StrictBool, StrictStr, ValidationError, model_validator

from handful.core.errors import InputError, explain
from handful.core.messages import Message
from handful.core.reader.questions import MAX_LEVELS, MAX_OPTIONS, QUESTION, YES, Question
from handful.core.reader.records import holds_media
from handful.service.models import QUESTION_MODEL, Models
from handful.service.platform.codes import ErrorCode
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import part_of, tenant_of
from handful.service.platform.http.schemas import Reply
from handful.service.questions.asking import UNREADABLE, Asker
from handful.service.questions.schemas import MAX_QUESTIONS, Answer, Extensions, extensions

router = new_router("/v1", "questions")

Value = StrictStr | StrictBool
Parts = str | list[dict[str, Any]]
# By an item's type, the field that holds its content.
TOOL_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class _Asked(BaseModel):
    instructions: Parts
    name: str | None = None


class Predicate(_Asked):
    type: Literal["predicate"]

    @property
    def typed(self) -> dict[str, Any]:
        return {"type": "noul"}


class DecisionOption(BaseModel):
    value: Value
    description: str | None = None


class DecisionChoice(_Asked):
    type: Literal["choice"]
    choices: list[DecisionOption] = Field(min_length=2, max_length=MAX_OPTIONS)

    @property
    def names(self) -> list[str]:
        """A string is quoted where a boolean has the same text, since the two are distinct."""
        taken = {json.dumps(x.value) for x in self.choices if isinstance(x.value, bool)}
        values = (x.value for x in self.choices)
        return [x if isinstance(x, str) and x not in taken else json.dumps(x) for x in values]

    @property
    def typed(self) -> dict[str, Any]:
        described = zip(self.names, (x.description for x in self.choices), strict=True)
        return {"type": "choice", "criteria": dict(described)}

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.names)) < len(self.choices):
            raise ValueError("each choice must be unique")
        return self


class DecisionLevel(BaseModel):
    label: str
    description: str | None = None


class DecisionScore(_Asked):
    type: Literal["score"]
    levels: list[DecisionLevel] = Field(min_length=2, max_length=MAX_LEVELS)

    @property
    def typed(self) -> dict[str, Any]:
        levels = [": ".join(filter(None, (x.label, x.description))) for x in self.levels]
        return {"type": "score", "criteria": levels}


Asked = Annotated[Predicate | DecisionChoice | DecisionScore, Field(discriminator="type")]


class DecisionRequest(BaseModel):
    input: Parts
    questions: list[Asked] = Field(min_length=1, max_length=MAX_QUESTIONS, fail_fast=True)
    model: str | None = Field(None, description="Any name is accepted.")


class Refusal(Reply):
    type: Literal["refusal"] = "refusal"
    name: str | None
    x_reason: str


class PredicateAnswer(Extensions):
    type: Literal["predicate"] = "predicate"
    name: str | None
    probability: float


class OptionChance(Reply):
    value: Value
    probability: float


class DecidedChoice(Extensions):
    type: Literal["choice"] = "choice"
    name: str | None
    choice: Value
    confidence: float
    probabilities: list[OptionChance]


class LevelChance(Reply):
    value: int
    label: str
    probability: float


class DecidedScore(Extensions):
    type: Literal["score"] = "score"
    name: str | None
    score: float
    confidence: float
    probabilities: list[LevelChance]


Decided = PredicateAnswer | DecidedChoice | DecidedScore | Refusal


class DecisionUsage(Reply):
    input_tokens: int
    total_tokens: int
    output_tokens: int = 0
    input_tokens_details: dict[str, int] = Field({"cached_tokens": 0, "cache_write_tokens": 0})
    output_tokens_details: dict[str, int] = Field({"reasoning_tokens": 0})


class DecisionReply(Reply):
    model: str = QUESTION_MODEL
    answers: list[Decided]
    usage: DecisionUsage


@router.post("/decisions", response_model=DecisionReply)
async def ask_as_decisions(body: DecisionRequest, request: Request) -> Response:
    asker, tenant = part_of(request, Asker), tenant_of(request)
    record = body.input if isinstance(body.input, str) else _conversation(body.input)
    media, has_reader = holds_media(record), part_of(request, Models).reader.allowed
    questions: dict[int, Question] = {}
    answers: dict[int, Decided] = {}
    for row, asked in enumerate(body.questions):
        if media or holds_media(asked.instructions):
            field = "input" if media else f"questions[{row}].instructions"
            answers[row] = _refusal(asked, ErrorCode.media_unsupported(field=field))
        elif (question := _typed(row, asked)) and (
            has_reader or await asker.has_learner(tenant, question)
        ):
            questions[row] = question
        else:
            answers[row] = _refusal(asked, ErrorCode.reader_turned_off())
    tokens = 0
    if questions:
        call = await asker.call(tenant, {"input": record}, request.is_disconnected)
        for row, [found] in zip(
            questions, await asker.ask(call, [*questions.values()]), strict=True
        ):
            answers[row], tokens = _shaped(body.questions[row], found), tokens + found.tokens
    usage = DecisionUsage(input_tokens=tokens, total_tokens=tokens)
    reply = DecisionReply(answers=[answers[row] for row in sorted(answers)], usage=usage)
    return Response(reply.model_dump_json(), media_type="application/json")


def _typed(row: int, asked: Asked) -> Question:
    try:
        return QUESTION.validate_python(asked.typed | {"instructions": asked.instructions})
    except ValidationError as error:
        message = ErrorCode.question_invalid(field=f"questions[{row}]", reason=explain(error))
        raise InputError(message) from error


def _conversation(items: list[dict[str, Any]]) -> list[Any]:
    """Every item as a message. A tool speaks under its own name."""
    messages, tools = [], dict[str, Any]()
    for row, item in enumerate(items):
        kind, call = str(item.get("type", "message")), str(item.get("call_id"))
        if kind == "message" and isinstance(item.get("role"), str) and "content" in item:
            role, content = item["role"], item["content"]
        elif kind in TOOL_CALLS and {"name", "call_id", TOOL_CALLS[kind]} <= item.keys():
            tools[call] = item["name"]
            role, content = f"assistant calls {item['name']}", item[TOOL_CALLS[kind]]
        elif kind in TOOL_OUTPUTS and call in tools and "output" in item:
            role, content = f"{tools[call]} returns", item["output"]
        else:
            raise InputError(ErrorCode.item_unreadable(field=f"input[{row}]"))
        messages.append({"role": role, "content": content})
    return messages


def _refusal(asked: Asked, reason: Message) -> Refusal:
    return Refusal(name=asked.name, x_reason=reason)


def _shaped(asked: Asked, found: Answer) -> Decided:
    if found.abstain == UNREADABLE:
        return _refusal(asked, ErrorCode.reader_cannot_read())
    chances, more = found.probabilities, extensions(found) | {"name": asked.name}
    if isinstance(asked, Predicate):
        return PredicateAnswer(probability=chances[YES], **more)
    more["confidence"] = found.confidence
    if isinstance(asked, DecisionChoice):
        values = dict(zip(asked.names, (x.value for x in asked.choices), strict=True))
        each = [OptionChance(value=x, probability=chances[name]) for name, x in values.items()]
        return DecidedChoice(choice=values[found.answer], probabilities=each, **more)
    levels = enumerate(zip(asked.levels, chances.values(), strict=True))
    each_level = [LevelChance(value=i, label=x.label, probability=p) for i, (x, p) in levels]
    return DecidedScore(score=found.score or 0, probabilities=each_level, **more)
