"""Have the reader answer questions, and share it fairly. N options.

A call's pairs are read in short turns. Each tenant has one turn in the queue at a time, so tenants
alternate however much each has asked.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
from anyio import to_thread
from torch import Tensor

from handful.core.devices import memory_errors
from handful.core.errors import BackboneError, InputError
from handful.core.options import DEFAULT_MODEL
from handful.core.reader.asking import SHORTLIST, Prepared, can_read, features_of
from handful.core.reader.questions import Question
from handful.core.reader.reader import Pair, Reader
from handful.core.reader.statements import wording_of_question
from handful.service.models import PATIENCE_SECONDS, Models
from handful.service.platform.cache import Cache, tenant_owner
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import CallerGoneError, ConflictError, UnavailableError
from handful.service.platform.priority import QuietTenants
from handful.service.platform.quotas import Quota, in_thread, tenant_limiters
from handful.service.platform.settings import Settings
from handful.service.serving import Abandoned

Result = TypeVar("Result")

# About half a second's work.
TURN_TOKENS_A_CORE, TURN_TOKENS_ON_CARD = 400, 32_000
# A usual question keeps about this many cores busy.
CORES_A_TURN = 4
LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class Read:
    """The reader's answer to one question about one text."""

    chances: list[float] | None
    """[N]. None if it cannot read the text, or can make nothing of the options."""
    tokens: int = 0


@dataclass(eq=False)
class _Item:
    prepared: Prepared
    name_logits: Tensor | None
    pairs: dict[int, Pair]
    scores: dict[int, float] = field(default_factory=dict)


class ReaderQueue:
    """Only the event loop may use it."""

    def __init__(
        self, models: Models, cache: Cache, quiet_tenants: QuietTenants, settings: Settings
    ) -> None:
        self._models, self._cache, self._quiet_tenants = models, cache, quiet_tenants
        self._limit = settings.max_reader_tokens
        self._quota = Quota(settings.max_queued_questions, ErrorCode.too_many_questions())
        on_cpu = models.device.type == "cpu"
        self._turn_tokens = TURN_TOKENS_A_CORE * models.threads if on_cpu else TURN_TOKENS_ON_CARD
        at_once = max(1, models.threads // CORES_A_TURN) if on_cpu else 1
        self._turns, self._own_turns = anyio.CapacityLimiter(at_once), tenant_limiters(at_once)

    @property
    def waiting(self) -> int:
        return self._quota.used

    async def read(
        self,
        tenant: str,
        asked: Sequence[tuple[Question, str]],
        abandoned: Abandoned,
        wait: float = PATIENCE_SECONDS,
    ) -> list[Read]:
        """`wait` is for the reader's download."""

        async def turn(work: Callable[[], Result]) -> Result:
            async with self._own_turns[tenant]:
                if await abandoned():
                    raise CallerGoneError
                with self._quiet_tenants.yielding(tenant):
                    return await to_thread.run_sync(work, limiter=self._turns)

        with self._quota.holding(tenant), self._quiet_tenants.calling(tenant, small=False):
            reader = await self._reader(wait)
            await in_thread(self._check_size, reader, asked)
            items: list[_Item | None] = []
            steps = self._steps(tenant, reader, asked, items)
            while await turn(lambda: self._advance(steps)):
                pass
        return [
            Read(x.prepared.chances(x.scores, x.name_logits), sum(map(len, x.pairs.values())))
            if x and x.pairs
            else Read(None)
            for x in items
        ]

    async def _reader(self, wait: float) -> Reader:
        if not self._models.reader.allowed:
            raise ConflictError(ErrorCode.reader_turned_off())
        future, deadline = self._models.reader.load(), time.monotonic() + wait
        while not future.done():
            if (download := self._models.reader.download) and time.monotonic() > deadline:
                raise UnavailableError(ErrorCode.reader_loading(**download.params), 10)
            await anyio.sleep(LOOK_SECONDS)
        if isinstance(error := future.exception(), BackboneError):
            raise UnavailableError(ErrorCode.reader_unavailable(cause=error.message), 60)
        return future.result()

    def _check_size(self, reader: Reader, asked: Sequence[tuple[Question, str]]) -> None:
        """Before any work, so a shortlist is taken to hold the longest statements."""
        sizes: dict[str, int] = {}
        wordings = {x.digest: x for x, _ in asked}
        statements = {
            digest: sorted(filter(None, wording_of_question(x).statements), key=len)[-SHORTLIST:]
            for digest, x in wordings.items()
        }
        total = 0
        for question, text in asked:
            for string in (x for y in statements[question.digest] for x in (text, y)):
                if string not in sizes:
                    sizes[string] = len(reader.tokenizer.pieces([string])[0])
                total += sizes[string]
            if total > self._limit:
                raise InputError(ErrorCode.too_much_to_read(field="questions", limit=self._limit))

    def _advance(self, steps: Iterator[int]) -> bool:
        """Do one turn's work. Returns whether there may be more."""
        done = 0
        with memory_errors():
            for tokens in steps:
                if (done := done + tokens) >= self._turn_tokens:
                    return True
        return False

    def _steps(
        self,
        tenant: str,
        reader: Reader,
        asked: Sequence[tuple[Question, str]],
        items: list[_Item | None],
    ) -> Iterator[int]:
        """Fills `items`, and yields about how many of the reader's tokens each step has cost."""
        model = self._models.named(DEFAULT_MODEL).model
        encode = self._models.exact(model)
        features: dict[str, Tensor] = {}
        for question, text in asked:
            if not can_read(text):
                items.append(None)
                continue
            if (prepared := self._cache.get(tenant_owner(tenant), question.digest)) is None:
                prepared = Prepared.of(question, model, encode)
                self._cache.put(tenant_owner(tenant), question.digest, prepared)
                yield 2 * len(question.options)
            logits = None
            if prepared.names:
                if text not in features:
                    features[text] = features_of(model, encode, [text])
                    yield 8
                logits = prepared.name_logits(features[text])[0]
            listed = prepared.shortlist(logits)
            pairs = reader.pairs([(text, statement) for statement in listed.values()])
            items.append(_Item(prepared, logits, dict(zip(listed, pairs, strict=True))))
        rows = [
            (item, option, Pair((row,)))
            for item in filter(None, items)
            for option, pair in item.pairs.items()
            for row in pair.rows
        ]
        rows.sort(key=lambda x: len(x[2]))
        while rows:
            count = max(self._turn_tokens // len(rows[-1][2]), self._models.threads)
            rows, part = rows[:-count], rows[-count:]
            found = reader.scores([pair for *_, pair in part]).tolist()
            for (item, option, _), score in zip(part, found, strict=True):
                item.scores[option] = max(score, item.scores.get(option, score))
            yield self._turn_tokens if rows else 0
