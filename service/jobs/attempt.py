"""What the code of a job is given."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.service.jobs.leases import Claim, Leases, PausedError
from handful.service.jobs.tables import Job
from handful.service.platform.errors import DiskFullError, UnavailableError
from handful.service.platform.http.schemas import Download

RETRY_SECONDS = 0.5


@dataclass(eq=False)
class Progress:
    """The job's thread notes it and the heartbeat stores it, so it costs no write of its own."""

    latest: tuple[float, float] | None = None
    """The share that is done, and the seconds that it took."""
    download: Download | None = None
    _started: float | None = None

    def note(self, share: float) -> None:
        # From the first note, since loading a model says nothing of the work to come.
        self._started = self._started or time.monotonic()
        self.latest = share, time.monotonic() - self._started


@dataclass(frozen=True, eq=False)
class Attempt:
    claim: Claim
    leases: Leases
    interrupt: Callable[[], None]
    """Raises AbandonedError once the job is lost or the worker is stopping."""
    progress: Progress
    blocks_another: Callable[[], bool]
    """Whether a job is waiting for this one's place."""

    def report(self, share: float) -> None:
        """Note the share of the work that is done, and `interrupt`."""
        self.progress.note(share)
        self.interrupt()

    def downloading(self, state: Download | None) -> None:
        """Show how far the download is that the job waits for, and let other jobs pass."""
        self.progress.download = state
        if state:
            self.interrupt()
            self.pause_if_blocking()

    def pause_if_blocking(self) -> None:
        """For a job that has saved its place."""
        if self.blocks_another():
            raise PausedError

    def wait_for(self, job_id: str) -> None:
        """Pause until that job has ended."""
        self.save(lambda _, job: setattr(job, "waits_for", job_id))
        raise PausedError

    def save(
        self, write: Callable[[Session, Job], None], *, change: bool = False, step: bool = False
    ) -> None:
        """Write with the job and its classifier locked, waiting out a database restart.

        `change` tells the replicas, and `step` says that it is one of many writes in a row.
        """
        while True:
            try:
                pacing = self.leases.database.pacing() if step else nullcontext()
                with pacing, self.leases.holding(self.claim, change=change) as held:
                    return write(*held)
            except DiskFullError:  # This result may be what does not fit.
                raise
            except UnavailableError:
                self.interrupt()
                time.sleep(RETRY_SECONDS)
