"""Encode for every classifier, batching whatever is waiting.

One thread does nearly all of it. While that one is busy, a second serves quiet tenants, who would
otherwise wait out a whole batch of somebody else's. While a quiet tenant is about, a busy one's
batches leave half the cores for that, and its bulk ones also run at the low priority of jobs.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress

import torch
from torch import Tensor

from handful.core.backbones.batch import by_length, in_order
from handful.core.classifier.answers import Outputs
from handful.core.classifier.parts import as_array
from handful.core.data.tokens import Tokens
from handful.core.devices import memory_errors, use_threads, wait_for
from handful.core.priority import low_priority, set_niceness
from handful.core.runtime.base import CompiledEncoder
from handful.core.runtime.few import FEW, unit_features
from handful.core.runtime.readout import Readout, read
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import UnavailableError
from handful.service.platform.priority import QuietTenants
from handful.service.serving.fair_queue import Call, FairQueue
from handful.service.serving.sharing import apart, shared

BRIEF_TOKENS = 64

Work = tuple[CompiledEncoder, Sequence[Tokens], Readout | None]


class Batcher:
    """It never waits for a batch to fill: calls gather only while it is busy. Call `close`."""

    def __init__(self, niceness: int = 0) -> None:
        self.quiet_tenants = QuietTenants()
        self._queue, self._closed = FairQueue(), False
        self._running: set[str] = set()
        """The tenants of the first thread's batch."""
        self._sharing = False
        """Whether that batch is of low priority, so that each thread has half the cores."""
        self._lock = threading.Lock()
        self._arrived, self._passed_over = (threading.Condition(self._lock) for _ in range(2))
        # A thread cannot take back a priority that it has lowered, so this one is apart.
        self._background = ThreadPoolExecutor(
            1, "batcher-background", _start_background, (niceness,)
        )
        self._threads = [
            threading.Thread(target=self._work, args=[take], name=name, daemon=True)
            for name, take in (("batcher", self._take), ("batcher-quiet", self._take_quiet))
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
            chunks, budget = list(call.chunks), call.encoder.engine.token_budget
            if len(chunks) > 1 and len(chunks) * max(map(len, chunks)) > budget:
                call.groups = list(by_length(chunks, budget))
        with self._lock:
            if self._closed:
                raise UnavailableError(ErrorCode.shutting_down())
            for call in queued:
                self._queue.add(call)
            if not self._running:
                self._arrived.notify()
            elif tenant not in self._running:
                self._passed_over.notify()
        return [call.future for call in calls]

    def run_here(self, work: Work, tenant: str) -> Outputs | None:
        """On the caller's thread, if it takes only milliseconds and there is nothing else to do."""
        encoder, texts, readout = work
        tokens = sum(x.total for x in texts)
        busy = self._running or self._closed or self._queue.waiting()
        if busy or tokens > BRIEF_TOKENS or not encoder.engine.frees_lock:
            return None
        chunks = [chunk for text in texts for chunk in text.chunks]
        return _run_small([Call(tenant, encoder, readout, texts, chunks, tokens)])[0][1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._arrived.notify()
            self._passed_over.notify()
        for thread in self._threads:
            thread.join()
        self._background.shutdown()
        for future in (x for call in self._queue for x in call.futures):
            future.cancel()

    def _work(self, take: Callable[[], list[Call]]) -> None:
        use_threads(1)  # Its own arithmetic is small, and more would fight the engine's threads.
        while not self._closed:
            with self._lock:
                calls = take()
            if not calls:
                continue
            if self._sharing and calls[0].groups and calls[0].encoder.engine.frees_lock:
                self._background.submit(self._run, calls).result()
            else:
                self._run(calls)

    def _take(self) -> list[Call]:
        self._running = set()
        self._arrived.wait_for(lambda: self._closed or self._queue.waiting())
        if self._closed:
            return []
        tenants = self._queue.waiting()
        busy = tenants[0] not in self._queue.quiet(but=())
        self._sharing = busy and self.quiet_tenants.beside(tenants[0])
        calls = self._queue.take(tenants, short=self._sharing)
        self._running = {call.tenant for call in calls}
        if self._quiet():
            self._passed_over.notify()
        return calls

    def _take_quiet(self) -> list[Call]:
        self._passed_over.wait_for(lambda: self._closed or self._quiet())
        return [] if self._closed else self._queue.take(self._quiet())

    def _quiet(self) -> list[str]:
        return self._queue.quiet(but=self._running) if self._running else []

    def _run(self, calls: list[Call]) -> None:
        try:
            with torch.no_grad(), memory_errors(), low_priority(lambda: self._sharing):
                results = self._advance(calls[0]) if calls[0].groups else _run_small(calls)
        except Exception as error:  # It belongs to these callers; the next batch may work.
            for future in (x for call in calls for x in call.futures):
                with suppress(InvalidStateError):
                    future.set_exception(error)
            return
        for call, outputs in results:
            with suppress(InvalidStateError):  # Cancelled in the meantime.
                call.future.set_result(outputs)

    def _advance(self, call: Call) -> list[tuple[Call, Outputs]]:
        """Encode a bulk call's next group."""
        chunks = [call.chunks[index] for index in call.groups[len(call.pooled)]]
        call.pooled.append(call.encoder.engine.pool({call.encoder: chunks}))
        if len(call.pooled) == len(call.groups):
            return _finish([call], in_order(call.pooled, call.groups))
        wait_for(call.encoder.encoder.device)  # Or all its groups would be queued on the card.
        with self._lock:
            self._queue.add(call)
        return []


def _start_background(niceness: int) -> None:
    use_threads(1)
    with suppress(OSError):  # It would leave the batcher without this thread for good.
        set_niceness(niceness)


def _run_small(calls: Sequence[Call]) -> list[tuple[Call, Outputs]]:
    by_encoder: dict[CompiledEncoder, list[Call]] = {}
    for call in calls:
        by_encoder.setdefault(call.encoder, []).append(call)
    shares = {encoder: [c for x in own for c in x.chunks] for encoder, own in by_encoder.items()}
    calls = [call for own in by_encoder.values() for call in own]
    return _finish(calls, calls[0].encoder.engine.pool(shares))


def _finish(calls: Sequence[Call], pooled: Tensor) -> list[tuple[Call, Outputs]]:
    """From the calls' pooled chunks, in order."""
    calls, pooled = apart(calls, pooled)
    first = calls[0].encoder
    if _are_few(calls, pooled):
        rows, found = unit_features(first.encoder.spec, as_array(pooled)), []
        for call in calls:
            assert call.readout
            found.append((call, call.readout.on_host(rows[: len(call.texts)])))
            rows = rows[len(call.texts) :]
        return found
    if first.encoder.spec.features_are_learned:
        parts = zip(calls, pooled.split([len(call.chunks) for call in calls]), strict=True)
        features = torch.cat([call.encoder.features(part, call.texts) for call, part in parts])
    else:
        features = first.features(pooled, [text for call in calls for text in call.texts])
    outputs = read([call.readout for call in calls], features, [len(call.texts) for call in calls])
    return list(zip(calls, outputs, strict=True))


def _are_few(calls: Sequence[Call], pooled: Tensor) -> bool:
    """Whether numpy is the quicker way. A card applies many classifiers' heads at once."""
    spec = calls[0].encoder.encoder.spec
    return (
        spec.has_views
        and not spec.output_widths
        and all(x.readout and len(x.chunks) == len(x.texts) <= FEW for x in calls)
        and (len(calls) == 1 or pooled.device.type == "cpu")
    )
