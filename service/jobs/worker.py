"""Run jobs, in the server or in `handful worker`: each tenant's beside the others'."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from handful.core.devices import use_threads
from handful.core.errors import HandfulError
from handful.core.priority import set_niceness
from handful.service.jobs.attempt import Attempt, Progress
from handful.service.jobs.leases import AbandonedError, Claim, Leases, PausedError
from handful.service.jobs.scheduler import DueJob, Lane, Scheduler
from handful.service.jobs.tables import JobKind
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.errors import DiskFullError, UnavailableError
from handful.service.platform.metrics import Metrics
from handful.service.platform.priority import QuietTenants

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 60
Runners = Mapping[JobKind, Callable[[Attempt], None]]
"""What does each kind of job."""


class Worker:
    """Looks for due jobs whenever one is delivered or ends, and each second in case a delivery
    was lost. `start` it, then `stop` and `join` it."""

    def __init__(
        self,
        leases: Leases,
        runners: Runners,
        tidy: Callable[[], Iterator[int]],
        threads: int,
        metrics: Metrics,
        quiet_tenants: QuietTenants,
    ) -> None:
        """`tidy` deletes what has expired, a little at each step."""
        self._leases, self._runners, self._tidy = leases, runners, tidy
        self._settings = settings = leases.settings
        self._threads, self._metrics, self._quiet_tenants = threads, metrics, quiet_tenants
        self._scheduler = Scheduler(settings.tenants_at_once, alone=not settings.redis_url)
        self._job_ended = threading.Condition()
        """It also guards the scheduler."""
        self._pool = ThreadPoolExecutor(2 * settings.tenants_at_once, "job")  # Two lanes each.
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="worker", daemon=True)

    def start(self) -> None:
        self._sweeper.start()

    def wake(self, _job_id: str) -> None:
        """Delivery within one process. The scheduler still chooses the next job."""
        self._woken.set()

    def work(self) -> None:
        """Delivery from a queue. It waits for a job to end, so further ones go to idle workers."""
        self._start_due_jobs()
        with self._job_ended:
            if self._scheduler.running:
                self._job_ended.wait()

    def stop(self) -> None:
        """Hand the running jobs back, for another worker or the next start."""
        self._stopping.set()
        self._woken.set()

    def join(self) -> None:
        if self._sweeper.is_alive():
            self._sweeper.join()
        self._pool.shutdown()

    def _start_due_jobs(self) -> None:
        due = self._leases.due()
        with self._job_ended:
            while not self._stopping.is_set() and (job := self._scheduler.start_next(due)):
                self._pool.submit(self._take_turn, job)

    def _take_turn(self, job: DueJob) -> None:
        with _surviving_errors():
            try:
                self._run(job.id, job.lane)
            finally:
                with self._job_ended:
                    self._scheduler.end(job.lane)
                    self._job_ended.notify_all()
            self._woken.set()  # Not after an error, which might recur at once.

    def _blocks_another(self, lane: Lane) -> bool:
        due = self._leases.due()
        with self._job_ended:
            return self._scheduler.blocks(lane, due)

    def _run(self, job_id: str, lane: Lane) -> None:
        if self._stopping.is_set() or (claim := self._leases.claim(job_id)) is None:
            return
        about = {"job": claim.job_id, "attempt": claim.attempt, "kind": claim.kind}
        logger.info("job started", extra=about)
        set_niceness(self._settings.job_niceness)
        use_threads(self._threads)
        started = time.monotonic()
        actor = audit.Actor("automatic", claim.author)
        with self._quiet_tenants.yielding(lane.tenant), audit.acting(actor):
            outcome = self._attempt(claim, partial(self._blocks_another, lane))
        seconds = time.monotonic() - started
        self._metrics.attempts.labels(claim.kind, outcome).observe(seconds)
        logger.info("job ended", extra=about | {"outcome": outcome, "seconds": round(seconds, 3)})

    def _sweep(self) -> None:
        tidied_at, tidying = -float("inf"), iter(list[int]())
        while not self._stopping.is_set():
            self._woken.clear()
            with _surviving_errors():
                if time.monotonic() > tidied_at + TIDY_SECONDS:
                    tidied_at, tidying = time.monotonic(), self._tidy()
                self._start_due_jobs()
                if next(tidying, None) is not None:
                    self._woken.set()
            self._woken.wait(SWEEP_SECONDS)

    def _attempt(self, claim: Claim, blocks: Callable[[], bool]) -> str:
        progress = Progress()
        try:
            with self._heartbeat(claim, progress) as interrupt:
                self._runners[claim.kind](Attempt(claim, self._leases, interrupt, progress, blocks))
            return "succeeded"
        except DiskFullError as error:
            with suppress(UnavailableError):  # A lease that runs out counts against it too.
                self._leases.retry_later(claim, error.message)
            return "abandoned"
        except (AbandonedError, PausedError, UnavailableError) as error:
            with suppress(UnavailableError):  # The lease will run out by itself.
                self._leases.hand_back(claim)
            return "paused" if isinstance(error, PausedError) else "abandoned"
        except HandfulError as error:
            self._leases.fail(claim, error.message)
        except Exception as error:
            logger.exception("job failed", extra={"job": claim.job_id})
            reason = ErrorCode.job_crashed(exception=type(error).__name__)
            self._leases.fail(claim, reason)
        return "failed"

    @contextmanager
    def _heartbeat(self, claim: Claim, progress: Progress) -> Iterator[Callable[[], None]]:
        """Keep the lease. Yields a check that raises once the job is lost or we are stopping."""
        done, lost = threading.Event(), threading.Event()

        def beat() -> None:
            while not done.wait(min(1.0, self._settings.lease_seconds / 4)):
                with suppress(UnavailableError):
                    if not self._leases.renew(claim, progress.latest, progress.download):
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
def _surviving_errors() -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        pass
    except Exception:
        logger.exception("the worker met an error and goes on")
