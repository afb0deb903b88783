"""Which waiting calls make the next batch. Tenants take turns, and so do each one's engines."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import chain, islice

from torch import Tensor

from handful.core.classifier.answers import Outputs
from handful.core.data.tokens import Tokens
from handful.core.runtime.base import CompiledEncoder, Engine
from handful.core.runtime.readout import Readout
from handful.service.platform.priority import QUIET_CALLS

# A tenant's calls that fit in one batch go first, but its bulk work gets one batch in this many.
BULK_TURN = 5


@dataclass(eq=False, slots=True)
class Call:
    tenant: str
    encoder: CompiledEncoder
    readout: Readout | None
    texts: Sequence[Tokens]
    chunks: Sequence[Tokens]
    tokens: int
    groups: Sequence[Sequence[int]] = ()
    """Of a bulk call: indices into `chunks`, each group within the engine's budget."""
    started: int = 0
    """How many of the groups have been taken."""
    pooled: dict[int, Tensor] = field(default_factory=dict)
    """Of the groups that are done, by their index."""
    future: Future[Outputs] = field(default_factory=Future)
    members: Sequence[tuple["Call", Sequence[int]]] = ()
    """Of one that encodes for several: each of them, with its indices into `chunks`."""

    @property
    def futures(self) -> list[Future[Outputs]]:
        return [call.future for call, _ in self.members] or [self.future]


@dataclass(eq=False)
class Backlog:
    """One tenant's calls."""

    small: dict[Engine, deque[Call]] = field(default_factory=dict)
    """In the order of the engines' turns."""
    bulk: deque[Call] = field(default_factory=deque)
    turns: int = 0

    @property
    def quiet(self) -> bool:
        return not self.bulk and sum(map(len, self.small.values())) <= QUIET_CALLS


class FairQueue:
    """Not safe between threads."""

    def __init__(self) -> None:
        self._backlogs: dict[str, Backlog] = {}

    def __iter__(self) -> Iterator[Call]:
        for backlog in self._backlogs.values():
            yield from chain(*backlog.small.values(), backlog.bulk)

    def add(self, call: Call) -> None:
        if (backlog := self._backlogs.get(call.tenant)) is None:
            backlog = self._backlogs[call.tenant] = Backlog()
        if call.groups:
            backlog.bulk.append(call)
        else:
            backlog.small.setdefault(call.encoder.engine, deque()).append(call)

    def waiting(self) -> list[str]:
        """Tenants, in the order of their turns."""
        return list(self._backlogs)

    def holds(self, chunks: int) -> bool:
        """Whether at least this many are waiting."""
        return sum(len(call.chunks) for call in islice(self, chunks)) >= chunks

    def quiet(self, but: Collection[str]) -> list[str]:
        return [name for name, x in self._backlogs.items() if x.quiet and name not in but]

    def take(self, tenants: Sequence[str], *, short: bool = False) -> list[Call]:
        """The first one's bulk call, or its small calls and the others' for the same engine."""
        first = self._backlogs[tenants[0]] = self._backlogs.pop(tenants[0])
        first.turns += 1
        if first.bulk and (not first.small or first.turns >= BULK_TURN):
            first.turns, calls = 0, [first.bulk.popleft()]
        else:
            engine = next(iter(first.small))
            # Replies are written in a burst. In smaller batches, some call is always waiting.
            usual = engine.token_budget // (4 if engine.half_lanes else 1)
            room = engine.short_budget if short else usual
            calls = _fill(engine, room, [self._backlogs[name] for name in tenants])
        self._backlogs = {name: x for name, x in self._backlogs.items() if x.small or x.bulk}
        return [call for call in calls if not all(x.done() for x in call.futures)]


def _fill(engine: Engine, room: int, backlogs: Sequence[Backlog]) -> list[Call]:
    """The oldest call of each in turn, for as long as they fit."""
    having = deque((x, x.small.pop(engine)) for x in backlogs if engine in x.small)
    calls: list[Call] = []
    while having:
        backlog, queue = having.popleft()
        if calls and queue[0].tokens > room:
            backlog.small[engine] = queue  # Behind its other engines.
            continue
        calls.append(queue.popleft())
        room -= calls[-1].tokens
        if queue:
            having.append((backlog, queue))
    return calls
