"""Answer typed questions, whatever format they came in. N options."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from handful.core.classifier.answers import Prediction
from handful.core.errors import InputError, explain
from handful.core.reader.questions import Question, Score
from handful.core.reader.records import Content, as_text, holds_media
from handful.service.classifiers import Target
from handful.service.models import PATIENCE_SECONDS
from handful.service.platform import limits
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.mirror import Mirror, MirroredTable
from handful.service.platform.errors import ConflictError, NotFoundError, UnavailableError
from handful.service.platform.quotas import in_thread
from handful.service.platform.settings import Settings
from handful.service.predictions import Predict, Predicting
from handful.service.questions.follow_up import FollowUp
from handful.service.questions.learned import Learner, read_questions
from handful.service.questions.reading import Read, ReaderQueue
from handful.service.questions.schemas import Answer
from handful.service.serving import Abandoned

UNREADABLE = "unreadable"
CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True, eq=False)
class Call:
    tenant: str
    records: Sequence[Content]
    texts: Sequence[str]
    abandoned: Abandoned
    log: bool


class Asker:
    def __init__(
        self,
        mirror: Mirror,
        predicting: Predicting,
        reader: ReaderQueue,
        follow_up: FollowUp,
        settings: Settings,
    ) -> None:
        self._tenants = MirroredTable(mirror, read_questions)
        self._predicting, self._reader, self._follow_up = predicting, reader, follow_up
        self._settings = settings

    async def call(
        self, tenant: str, records: Mapping[str, Content], abandoned: Abandoned, *, log: bool = True
    ) -> Call:
        """`records` are by the name of the field that each came in."""
        if len(records) == 1 and all(isinstance(x, str) for x in records.values()):
            texts = self._texts(records)
        else:
            texts = await in_thread(self._texts, records)
        return Call(tenant, list(records.values()), texts, abandoned, log)

    async def ask(
        self, call: Call, questions: Sequence[Question], wait: float = PATIENCE_SECONDS
    ) -> list[list[Answer]]:
        """For each question, its answer for each record. Equal questions are answered once."""
        tenant = call.tenant
        known = self._tenants.warm(tenant) or await in_thread(self._tenants.get, tenant)
        assert known
        distinct = {x.digest: x for x in questions}
        learners = {key: known.learners[key] for key in distinct if key in known.learners}
        unseen = [x for key, x in distinct.items() if key not in learners]
        # The reader goes first, so that a call that it refuses leaves nothing in a log.
        read = await self._read(call, unseen, wait)
        with suppress(ConflictError, UnavailableError):  # Without it, the labels' names must do.
            read |= await self._read(
                call, [distinct[k] for k, x in learners.items() if not x.taught]
            )
        found: dict[str, list[Answer]] = {}
        for key, question in distinct.items():
            if learner := learners.get(key):
                found[key] = await self._learned(call, question, learner, read.get(key))
            else:
                found[key] = [_from_reader(question, x) for x in read[key]]
        if call.log:
            gathering = [x.name for x in learners.values() if x.gathers]
            self._follow_up.note(tenant, unseen * known.listed, len(call.texts), gathering)
        return [found[x.digest] for x in questions]

    async def has_learner(self, tenant: str, question: Question) -> bool:
        known = self._tenants.warm(tenant) or await in_thread(self._tenants.get, tenant)
        return bool(known and question.digest in known.learners)

    def _texts(self, records: Mapping[str, Content]) -> list[str]:
        texts = []
        for field, record in records.items():
            if holds_media(record):
                raise InputError(ErrorCode.media_unsupported(field=field))
            texts.append(as_text(record))
            limits.check_characters(field, texts[-1], self._settings.max_text_characters)
        return texts

    async def _read(
        self, call: Call, questions: Sequence[Question], wait: float = PATIENCE_SECONDS
    ) -> dict[str, list[Read]]:
        asked = [(question, text) for question in questions for text in call.texts]
        found = iter(
            await self._reader.read(call.tenant, asked, call.abandoned, wait) if asked else ()
        )
        return {x.digest: [next(found) for _ in call.texts] for x in questions}

    async def _learned(
        self, call: Call, question: Question, learner: Learner, read: Sequence[Read] | None
    ) -> list[Answer]:
        """Where the reader stands in for the classifier, its answer is the one that is logged."""
        target = Target(call.tenant, learner.name)
        try:
            _, loaded = await self._predicting.predictor.find(target, None)
        except NotFoundError:  # It was deleted a moment ago.
            read = read or (await self._read(call, [question]))[question.digest]
            return [_from_reader(question, x) for x in read]
        places = {name: learner.options.get(key) for name, key in loaded.label_ids.items()}
        better = [x.chances for x in read] if read else [None] * len(call.texts)

        def revise(row: int, own: Prediction) -> Prediction:
            return _revised(own, places, chances) if (chances := better[row]) else own

        inputs = map(partial(_as_input, loaded.options.fields or ()), call.records, call.texts)
        try:
            asked = Predict.model_validate(
                {"inputs": list(inputs), "version": loaded.version, "log": call.log}
            )
        except ValidationError as error:
            raise InputError(
                ErrorCode.question_invalid(field="input", reason=explain(error))
            ) from error
        answers = []
        async with self._predicting.predict(target, asked, call.abandoned, revise) as (_, found):
            for row, x in enumerate(found):
                chances = [0.0] * len(question.options)
                for label, chance in x.scores.items():
                    if (place := places[label]) is not None:
                        chances[place] += chance
                beyond = "out_of_scope" if places[x.label] is None else None
                backed_off = None if x.label in x.scores else "low_confidence"
                answer = _answer(
                    question,
                    chances,
                    abstain=x.abstain or backed_off or beyond,
                    source="reader"
                    if better[row] and x.source != "teacher"
                    else x.source or "classifier",
                    classifier=learner.name,
                    version=loaded.version,
                    id=x.id,
                    tokens=read[row].tokens if read else len(call.texts[row]) // CHARACTERS_A_TOKEN,
                )
                answers.append(answer)
        return answers


def _as_input(fields: Collection[str], record: Content, text: str) -> str | dict[str, Any]:
    """A classifier with fields takes those that an object has, and leaves the object's others."""
    while isinstance(record, list) and len(record) == 1:
        record = record[0]
    if isinstance(record, dict) and record.get("role") == "user" and "role" not in fields:
        return _as_input(fields, record.get("content", text), text)
    if isinstance(record, dict) and record.get("type") == "input_json":
        return _as_input(fields, record.get("data", text), text)
    own = {x: record[x] for x in fields if x in record} if isinstance(record, dict) else {}
    values = {name: as_text(x) if isinstance(x, dict | list) else x for name, x in own.items()}
    return {"fields": values} if values else text


def _revised(own: Prediction, places: Mapping[str, int | None], chances: list[float]) -> Prediction:
    given = {label: 0 if place is None else chances[place] for label, place in places.items()}
    total = sum(given.values()) or 1
    scores = {label: given[label] / total for label in sorted(given, key=lambda x: -given[x])}
    best = next(iter(scores))
    abstain = None if own.abstain == "low_confidence" else own.abstain
    changes = {"label": best, "confidence": scores[best], "scores": scores, "abstain": abstain}
    return own.model_copy(update=changes | {"path": None})


def _from_reader(question: Question, read: Read) -> Answer:
    chances = read.chances or [1.0] * len(question.options)
    abstain = None if read.chances else UNREADABLE
    return _answer(question, chances, abstain=abstain, source="reader", tokens=read.tokens)


def _answer(question: Question, weights: list[float], **fields: Any) -> Answer:
    total, names = sum(weights), [x.name for x in question.options]
    chances = [x / total if total else 1 / len(weights) for x in weights]
    score = sum(i * x for i, x in enumerate(chances)) if isinstance(question, Score) else None
    best = names[chances.index(max(chances))]
    probabilities = dict(zip(names, chances, strict=True))
    return Answer(answer=best, probabilities=probabilities, score=score, **fields)
