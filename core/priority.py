"""Let long work run at a low priority beside somebody else's short calls."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_when: ContextVar[Callable[[], bool]] = ContextVar("low_priority", default=lambda: False)


@contextmanager
def low_priority(when: Callable[[], bool]) -> Iterator[None]:
    """An engine that runs in the block leaves half the cores free while `when()` holds."""
    token = _when.set(when)
    try:
        yield
    finally:
        _when.reset(token)


def is_low_priority() -> bool:
    return _when.get()()


def set_niceness(niceness: int) -> None:
    """On Linux it is that of the calling thread and those that it starts. It cannot be undone."""
    if sys.platform == "linux" and os.nice(0) < niceness:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), niceness)
