"""Repeat some work on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable

from handful.service.platform.errors import UnavailableError

logger = logging.getLogger(__name__)

REST_PER_SECOND_OF_WORK, LONGEST_REST_SECONDS = 10, 60


class Periodic:
    """It outlives errors, and rests longer after slow work. Call `close`."""

    def __init__(self, name: str, seconds: float, work: Callable[[], object]) -> None:
        self._seconds, self._work, self._closing = seconds, work, threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        rest = 0.0
        while not self._closing.wait(max(self._seconds, min(rest, LONGEST_REST_SECONDS))):
            started = time.thread_time()
            try:
                self._work()
            except UnavailableError:
                pass
            except Exception:
                logger.exception("periodic work failed", extra={"work": self._thread.name})
            rest = REST_PER_SECOND_OF_WORK * (time.thread_time() - started)
