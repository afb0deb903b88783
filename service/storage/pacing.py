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
        self._paused_at = self._left_at = -float("inf")

    def __enter__(self) -> None:
        self._lock.acquire()
        if time.monotonic() > self._paused_at + WORK_SECONDS:
            time.sleep(max(0, self._left_at + PAUSE_SECONDS - time.monotonic()))
            self._paused_at = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._left_at = time.monotonic()
        self._lock.release()
