"""The client's methods for typed questions, and their answers."""

from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from .arguments import in_parts
from .calls import Calls
from .replies import Classifier, Reply
from .values import plain
from .waiting import Watcher

Record = str | Mapping[str, Any] | list[Any]
"""A text, an object, or a list of messages."""

# The reader takes about a minute of one core over so much, with the most options that it reads.
RECORDS_AT_ONCE, CHARACTERS_AT_ONCE = 32, 12_000


class Answer(Reply):
    answer: str
    """The likeliest option or level, or `yes` or `no`."""
    probabilities: dict[str, float]
    score: float | None = None
    """The expected level, counted from 0."""
    abstain: str | None
    source: str
    """`classifier`, `reader` or `teacher`."""
    classifier: str | None = None
    version: int | None = None
    id: str | None = None
    """In that classifier's log, for feedback."""


class RepeatedQuestion(Reply):
    id: str
    question: dict[str, Any]
    count: int
    first_asked: datetime
    last_asked: datetime


class QuestionCalls(Calls):
    async def ask(
        self,
        question: str | Mapping[str, Any],
        inputs: str | Iterable[Record],
        *,
        log: bool = True,
        watch: Watcher | None = None,
    ) -> list[Answer]:
        """A question in System One's form, or in words if it is answered yes or no.

        `watch` is shown the reader's first download.
        """
        asked = (
            {"type": "noul", "instructions": question} if isinstance(question, str) else question
        )
        records = [inputs] if isinstance(inputs, str | Mapping) else inputs
        found: list[Answer] = []
        wait = {"wait": 1} if watch else self._wait
        given = await self._offload(plain, records, "inputs")
        for part in in_parts(given, RECORDS_AT_ONCE, CHARACTERS_AT_ONCE):
            body = {"question": plain(asked, "question"), "inputs": part, "log": log}
            reply = await self._json("POST", "/v1/ask", json=body, params=wait, watch=watch)
            found += map(Answer.model_validate, reply["answers"])
        return found

    async def list_questions(self, listed: bool = True) -> None:
        """Have the tenant's repeated questions listed from now on, or stop and erase the list."""
        await self._json("PATCH", "/v1/questions", json={"listed": listed})

    def questions(self) -> AsyncIterator[RepeatedQuestion]:
        """Those that the reader has answered more than once, the commonest first."""
        return self._pages(RepeatedQuestion, "/v1/questions")

    async def forget_question(self, question_id: str) -> None:
        await self._transport.send("DELETE", _path(question_id), repeatable=False)

    async def learn_question(
        self,
        question_id: str,
        name: str,
        *,
        learn_from_traffic: bool = True,
        watch: Watcher | None = None,
    ) -> Classifier:
        """Make a classifier that answers a repeated question from now on."""
        body = {"name": name, "learn_from_traffic": learn_from_traffic}
        path = f"{_path(question_id)}/classifier"
        return await self._change("POST", path, watch, json=body, repeatable=False)


def _path(question_id: str) -> str:
    return f"/v1/questions/{quote(question_id, safe='').replace('.', '%2E')}"
