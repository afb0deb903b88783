"""Leave gaps between the steps of long writes to SQLite.

Its waiting writers have no queue, and only try again every tenth of a second. Steps that followed
each other closely would keep them out for good.
"""

import threading
import time

WORK_SECONDS, PAUSE_SECONDS = 0.2, 0.12


class Pacer:
    """Hold it around each step. All long writes share it, so none fills another's pause."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worked = self._entered_at = self._left_at = 0.0

    def __enter__(self) -> None:
        self._lock.acquire()
        pause_left = self._left_at + PAUSE_SECONDS - time.monotonic()
        if pause_left <= 0 or self._worked > WORK_SECONDS:
            time.sleep(max(0, pause_left))
            self._worked = 0
        self._entered_at = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._left_at = time.monotonic()
        self._worked += self._left_at - self._entered_at
        self._lock.release()
