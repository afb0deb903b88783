"""Run jobs, in the server or in `handful worker`: one at a time, and small builds beside it."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from handful.core.devices import use_threads
from handful.core.errors import HandfulError
from handful.service.domain.jobs import JobKind
from handful.service.errors import DiskFullError, UnavailableError
from handful.service.jobs.attempt import Attempt
from handful.service.jobs.leases import AbandonedError, Claim, GivingWayError, Leases
from handful.service.jobs.pace import Pace
from handful.service.ops.metrics import Metrics
from handful.service.ops.settings import Settings

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 60
LONG_SECONDS = 3.0
Runners = Mapping[JobKind, Callable[[Attempt], None]]
"""What does each kind of job."""


class Worker:
    """Runs the jobs that are delivered to it, and sweeps for those whose delivery was lost.

    `start` it, then `stop` and `join` it.
    """

    def __init__(
        self, leases: Leases, runners: Runners, settings: Settings, threads: int, metrics: Metrics
    ) -> None:
        self._leases, self._runners, self._settings = leases, runners, settings
        self._threads, self._metrics = threads, metrics
        self._busy = threading.Lock()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._long_from = math.inf
        self._sweepers = [
            threading.Thread(target=sweep, name="worker", daemon=True)
            for sweep in (self._sweep, self._sweep_small_builds)
        ]

    def start(self) -> None:
        for thread in self._sweepers:
            thread.start()

    def wake(self, _job_id: str) -> None:
        """Delivery within one process: sweep now, and take the oldest job first."""
        self._woken.set()

    def stop(self) -> None:
        """Hand the running job back, for another worker or the next start."""
        self._stopping.set()
        self._woken.set()

    def join(self) -> None:
        for thread in self._sweepers:
            if thread.is_alive():
                thread.join()

    def run(self, job_id: str) -> None:
        with self._busy:
            self._long_from = time.monotonic() + LONG_SECONDS
            try:
                self._run(job_id)
            finally:
                self._long_from = math.inf

    def _run(self, job_id: str) -> None:
        if self._stopping.is_set() or (claim := self._leases.claim(job_id)) is None:
            return
        about = {"job": claim.job_id, "attempt": claim.attempt, "kind": claim.kind}
        logger.info("job started", extra=about)
        _stand_back(self._settings.job_niceness)
        use_threads(self._threads)
        started = time.monotonic()
        outcome = self._attempt(claim)
        seconds = time.monotonic() - started
        self._metrics.attempts.labels(claim.kind, outcome).observe(seconds)
        logger.info("job ended", extra=about | {"outcome": outcome, "seconds": round(seconds, 3)})

    def _sweep_small_builds(self) -> None:
        """A build can take many minutes, and an edit of another classifier should not wait."""
        while not self._stopping.wait(SWEEP_SECONDS):
            with _going_on():
                while time.monotonic() > self._long_from and not self._stopping.is_set():
                    if (job_id := self._leases.next_small_build()) is None:
                        break
                    self._run(job_id)

    def _sweep(self) -> None:
        tidied_at = -float("inf")
        while not self._stopping.is_set():
            self._woken.clear()
            with _going_on():
                if time.monotonic() > tidied_at + TIDY_SECONDS:
                    self._leases.tidy()
                    tidied_at = time.monotonic()
                if job_id := self._leases.next_due():
                    self.run(job_id)
                    continue
            self._woken.wait(SWEEP_SECONDS)

    def _attempt(self, claim: Claim) -> str:
        pace = Pace()
        try:
            with self._heartbeat(claim, pace) as interrupt:
                self._runners[claim.kind](Attempt(claim, self._leases, interrupt, pace))
            return "succeeded"
        except DiskFullError as error:
            with suppress(UnavailableError):  # A lease that runs out counts against it too.
                self._leases.put_off(claim, str(error))
            return "abandoned"
        except (AbandonedError, GivingWayError, UnavailableError) as error:
            with suppress(UnavailableError):  # The lease will run out by itself.
                self._leases.hand_back(claim)
            return "paused" if isinstance(error, GivingWayError) else "abandoned"
        except HandfulError as error:
            self._leases.fail(claim, str(error))
        except Exception as error:
            logger.exception("job failed", extra={"job": claim.job_id})
            reason = f"The job met a {type(error).__name__}; the worker's log has the place."
            self._leases.fail(claim, reason)
        return "failed"

    @contextmanager
    def _heartbeat(self, claim: Claim, pace: Pace) -> Iterator[Callable[[], None]]:
        """Keep the lease. Yields a check that raises once the job is lost or we are stopping."""
        done, lost = threading.Event(), threading.Event()

        def beat() -> None:
            while not done.wait(min(1.0, self._settings.lease_seconds / 4)):
                with suppress(UnavailableError):
                    if not self._leases.renew(claim, pace.latest):
                        lost.set()
                        return

        def interrupt() -> None:
            if lost.is_set() or self._stopping.is_set():
                raise AbandonedError

        thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield interrupt
        finally:
            done.set()
            thread.join()


@contextmanager
def _going_on() -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        pass
    except Exception:
        logger.exception("the worker met an error and goes on")


def _stand_back(niceness: int) -> None:
    """Let predictions go first. On Linux a priority is one thread's, and those that it starts."""
    if sys.platform == "linux" and os.nice(0) < niceness:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), niceness)
