"""Encode for every classifier, batching whatever is waiting.

A batch takes all the cores if it is all there is. Otherwise two run side by side on half each, so
that no core waits for the slowest of a batch, or for its replies. A further thread serves quiet
tenants, who would otherwise wait out a whole batch of somebody else's. While a quiet tenant is
about, a busy one gets only one half, and its bulk work also runs at the low priority of jobs.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from math import ceil

import torch

from handful.core.backbones.batch import by_length, in_order
from handful.core.classifier.answers import Outputs
from handful.core.data.tokens import Tokens
from handful.core.devices import memory_errors, use_threads, wait_for
from handful.core.priority import low_priority, set_niceness
from handful.core.runtime.base import CompiledEncoder, Engine
from handful.core.runtime.readout import Readout
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import UnavailableError
from handful.service.platform.priority import QuietTenants
from handful.service.serving.fair_queue import Call, FairQueue
from handful.service.serving.passes import finish, run_small
from handful.service.serving.sharing import shared

BRIEF_TOKENS = 64

Work = tuple[CompiledEncoder, Sequence[Tokens], Readout | None]


@dataclass(frozen=True, eq=False)
class Turn:
    """Small calls, or one group of a bulk call."""

    calls: list[Call]
    group: int
    half: bool
    """Whether it leaves half the cores free."""
    yields: bool = False
    """Whether those are kept for a quiet tenant."""

    @property
    def engine(self) -> Engine:
        return self.calls[0].encoder.engine


class Batcher:
    """It never waits for a batch to fill: calls gather only while it is busy. Call `close`."""

    def __init__(self, niceness: int = 0) -> None:
        self.quiet_tenants = QuietTenants()
        self._queue, self._closed = FairQueue(), False
        self._running: set[Turn] = set()
        """Apart from what the quiet tenants' thread runs."""
        self._lock = threading.Lock()
        self._arrived, self._passed_over = (threading.Condition(self._lock) for _ in range(2))
        # A thread cannot take back a priority that it has lowered, so this one is apart.
        self._background = ThreadPoolExecutor(
            1, "batcher-background", _start_background, (niceness,)
        )
        takers = [("batcher", self._take)] * 2 + [("batcher-quiet", self._take_quiet)]
        self._threads = [
            threading.Thread(target=self._work, args=[take], name=name, daemon=True)
            for name, take in takers
        ]
        for thread in self._threads:
            thread.start()

    def submit(
        self,
        encoder: CompiledEncoder,
        texts: Sequence[Tokens],
        readout: Readout | None = None,
        tenant: str = "",
    ) -> Future[Outputs]:
        """For one text or more; without a readout, only their features. Cancel the future to drop
        the work."""
        return self.submit_each([(encoder, texts, readout)], tenant)[0]

    def submit_each(self, work: Sequence[Work], tenant: str) -> list[Future[Outputs]]:
        """As `submit` for several classifiers. Those that have the same encoder share its work,
        and their tenant spends only one turn on it."""
        calls = []
        for encoder, texts, readout in work:
            chunks = [chunk for text in texts for chunk in text.chunks]
            calls.append(Call(tenant, encoder, readout, texts, chunks, sum(map(len, chunks))))
        for call in (queued := shared(calls)):
            chunks, engine = list(call.chunks), call.encoder.engine
            if len(chunks) > 1 and len(chunks) * max(map(len, chunks)) > engine.token_budget:
                call.groups = list(by_length(chunks, _group_budget(engine, call.tokens)))
        with self._lock:
            if self._closed:
                raise UnavailableError(ErrorCode.shutting_down())
            for call in queued:
                self._queue.add(call)
            self._wake()
        return [call.future for call in calls]

    def run_here(self, work: Work, tenant: str) -> Outputs | None:
        """On the caller's thread, if it takes only milliseconds and there is nothing else to do."""
        encoder, texts, readout = work
        tokens = sum(x.total for x in texts)
        busy = self._running or self._closed or self._queue.waiting()
        if busy or tokens > BRIEF_TOKENS or not encoder.engine.frees_lock:
            return None
        chunks = [chunk for text in texts for chunk in text.chunks]
        return run_small([Call(tenant, encoder, readout, texts, chunks, tokens)])[0][1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._arrived.notify_all()
            self._passed_over.notify()
        for thread in self._threads:
            thread.join()
        self._background.shutdown()
        for future in (x for call in self._queue for x in call.futures):
            future.cancel()

    def _work(self, take: Callable[[], Turn | None]) -> None:
        use_threads(1)  # Its own arithmetic is small, and more would fight the engine's threads.
        while not self._closed:
            self._serve(take)

    def _serve(self, take: Callable[[], Turn | None]) -> None:
        with self._lock:
            turn = take()
            self._wake()
        if turn is None:
            return
        if turn.yields and turn.calls[0].groups and turn.engine.frees_lock:
            self._background.submit(self._run, turn).result()
        else:
            self._run(turn)
        with self._lock:
            self._running.discard(turn)
            if self._quiet():
                self._passed_over.notify()

    def _wake(self) -> None:
        if self._has_room():
            self._arrived.notify()
        if self._quiet():
            self._passed_over.notify()

    def _has_room(self) -> bool:
        """Whether calls are waiting, and there are cores for the next of them."""
        if len(self._running) != 1:
            return not self._running and bool(self._queue.waiting())
        [turn] = self._running
        return turn.half and not turn.yields and self._fills_other_half(turn.engine)

    def _fills_other_half(self, engine: Engine) -> bool:
        """A lane takes whole texts, so fewer than a half has lanes do better on all the cores."""
        enough = engine.half_lanes and self._queue.holds(engine.half_lanes)
        return bool(enough) and not self._yields(self._queue.waiting()[0])

    def _yields(self, tenant: str) -> bool:
        return self.quiet_tenants.beside(tenant) and tenant not in self._queue.quiet(but=())

    def _quiet(self) -> list[str]:
        served = {call.tenant for turn in self._running for call in turn.calls}
        return self._queue.quiet(but=served) if served else []

    def _take(self) -> Turn | None:
        self._arrived.wait_for(lambda: self._closed or self._has_room())
        if self._closed:
            return None
        tenants = self._queue.waiting()
        yields = self._yields(tenants[0])
        if not (calls := self._queue.take(tenants, short=yields)):
            return None
        first, group = calls[0], calls[0].started
        first.started += 1
        if first.started < len(first.groups):
            self._queue.add(first)
        engine, chunks = first.encoder.engine, sum(len(call.chunks) for call in calls)
        shares = chunks >= engine.half_lanes and self._fills_other_half(engine)
        turn = Turn(calls, group, yields or shares or bool(self._running), yields)
        self._running.add(turn)
        return turn

    def _take_quiet(self) -> Turn | None:
        self._passed_over.wait_for(lambda: self._closed or self._quiet())
        if self._closed or not (calls := self._queue.take(self._quiet())):
            return None
        return Turn(calls, 0, any(x.half for x in self._running))

    def _run(self, turn: Turn) -> None:
        calls = turn.calls
        try:
            with torch.no_grad(), memory_errors(), low_priority(lambda: turn.half):
                bulk = calls[0].groups
                results = self._advance(calls[0], turn.group) if bulk else run_small(calls)
        except Exception as error:  # It belongs to these callers; the next batch may work.
            for future in (x for call in calls for x in call.futures):
                with suppress(InvalidStateError):
                    future.set_exception(error)
            return
        for call, outputs in results:
            with suppress(InvalidStateError):  # Cancelled in the meantime.
                call.future.set_result(outputs)

    def _advance(self, call: Call, group: int) -> list[tuple[Call, Outputs]]:
        """Encode a group of a bulk call. Whichever is done last finishes the call."""
        chunks = [call.chunks[index] for index in call.groups[group]]
        pooled = call.encoder.engine.pool({call.encoder: chunks})
        with self._lock:
            call.pooled[group] = pooled
            last = len(call.pooled) == len(call.groups)
        if last:
            parts = [call.pooled[x] for x in range(len(call.groups))]
            return finish([call], in_order(parts, call.groups))
        wait_for(call.encoder.encoder.device)  # Or all its groups would be queued on the card.
        return []


def _group_budget(engine: Engine, tokens: int) -> int:
    """For two halves, a share of which each gets as many, so that they end close together."""
    if not engine.half_lanes:
        return engine.token_budget
    return ceil(tokens / (2 * ceil(tokens / engine.token_budget)))


def _start_background(niceness: int) -> None:
    use_threads(1)
    with suppress(OSError):  # It would leave the batcher without this thread for good.
        set_niceness(niceness)
