"""What the code of a job is given."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.service.errors import DiskFullError, UnavailableError
from handful.service.jobs.leases import Claim, Leases
from handful.service.jobs.pace import Pace
from handful.service.storage.tables import Classifier, Job

RETRY_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Attempt:
    claim: Claim
    leases: Leases
    interrupt: Callable[[], None]
    """Raises AbandonedError once the job is lost or the worker is stopping."""
    pace: Pace
    holds_up_another: Callable[[], bool]
    """Whether a job is waiting for this one's place."""

    def report(self, share: float) -> None:
        """Note the share of the work that is done, and `interrupt`."""
        self.pace.note(share)
        self.interrupt()

    def save(
        self, write: Callable[[Session, Classifier, Job], None], *, change: bool = False
    ) -> None:
        """The work is done, so this sits out a database restart to keep it."""

        def owned(session: Session, classifier: Classifier | None, job: Job) -> None:
            assert classifier
            write(session, classifier, job)

        self._save(owned, change)

    def save_job(self, write: Callable[[Session, Job], None]) -> None:
        """As `save`, for a job that may have no classifier."""
        self._save(lambda session, _, job: write(session, job), change=False)

    def save_step(self, write: Callable[[Session], None]) -> None:
        """As `save`, for one of many writes in a row."""
        self._save(lambda session, *_: write(session), change=False, step=True)

    def _save(
        self,
        write: Callable[[Session, Classifier | None, Job], None],
        change: bool,
        step: bool = False,
    ) -> None:
        while True:
            try:
                pacing = self.leases.database.pacing() if step else nullcontext()
                with pacing, self.leases.holding(self.claim, change=change) as held:
                    write(*held)
                return
            except DiskFullError:  # This result may be what does not fit.
                raise
            except UnavailableError:
                self.interrupt()
                time.sleep(RETRY_SECONDS)
