"""How long work makes way for somebody else's short calls in the same process."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")

# A loop that makes way still runs for a fifth of the time.
WORK_SECONDS, REST_SECONDS = 0.001, 0.004


@dataclass
class _Way:
    wanted: Callable[[], bool]
    ask_at: float = 0


_way: ContextVar[_Way | None] = ContextVar("way", default=None)


@contextmanager
def making_way(wanted: Callable[[], bool]) -> Iterator[None]:
    """Work in the block asks `wanted` as it goes. Outside one, nothing makes way."""
    token = _way.set(_Way(wanted))
    try:
        yield
    finally:
        _way.reset(token)


def must_make_way() -> bool:
    way = _way.get()
    return way is not None and way.wanted()


def paced(items: Iterable[Item]) -> Iterator[Item]:
    """For a long loop in Python, which would otherwise never leave the interpreter's lock free."""
    way = _way.get()
    for item in items:
        if way and time.monotonic() >= way.ask_at:
            if way.wanted():
                time.sleep(REST_SECONDS)
            way.ask_at = time.monotonic() + WORK_SECONDS
        yield item


def stand_back(niceness: int) -> None:
    """Let predictions go first. On Linux a priority is one thread's, and those that it starts."""
    if sys.platform == "linux" and os.nice(0) < niceness:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), niceness)
