"""A worker's side of a job: claim it, keep it, and write its result.

Each step locks the classifier, if there is one, and then the job, so steps on one job never
interleave. The attempt number is the fence: a worker whose job was taken over or cancelled changes
nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, exists, false, or_, select
from sqlalchemy.orm import Session, aliased

from handful.core.messages import Message
from handful.service.jobs.scheduler import DueJob, Lane
from handful.service.jobs.store import finish, lock_owner
from handful.service.jobs.tables import Job, JobKind
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.schemas import Download
from handful.service.platform.settings import Settings


class AbandonedError(Exception):
    """Raised inside work that nobody wants finished, or that is another attempt's now."""


class PausedError(Exception):
    """Raised by a long job that has saved its place, so that a waiting job can run."""


@dataclass(frozen=True, eq=False)
class Scheduling:
    """How the jobs of one kind differ from the rest."""

    resumes: bool = False
    """Whether a new attempt goes on from `Job.done`."""
    is_small: Callable[[], ColumnElement[bool]] = false
    """Whether a job may run beside its tenant's long one."""
    supersede: Callable[[Session, Job], None] = lambda session, job: None
    """Ends a running job if a newer one makes it pointless. It is called at each heartbeat."""
    failed: Callable[[Session, Job, Settings], None] = lambda session, job, settings: None
    """It is called in the transaction in which a job fails."""


@dataclass(frozen=True, eq=False)
class Claim:
    """One attempt at a job."""

    job_id: str
    attempt: int
    kind: JobKind
    tenant: str
    classifier_id: str
    """Empty for a job that has none."""
    version: int | None
    details: dict[str, Any]
    author: str | None


@dataclass(frozen=True)
class Leases:
    database: Database
    settings: Settings
    kinds: Mapping[JobKind, Scheduling]

    def due(self) -> list[DueJob]:
        """Those that are queued, or whose worker has gone quiet; the oldest first."""
        small = or_(*((Job.kind == kind) & x.is_small() for kind, x in self.kinds.items()))
        query = select(Job.id, Job.tenant, small, Job.queued_at)
        with self.database.read() as session:
            rows = session.execute(query.where(_due()).order_by(Job.queued_at))
            return [DueJob(key, Lane(tenant, small), at) for key, tenant, small, at in rows]

    def claim(self, job_id: str) -> Claim | None:
        """None if the job is not due, so delivering it twice does no harm."""
        with self.database.write() as session:
            lock_owner(session, job_id)
            job = session.scalar(select(Job).where(Job.id == job_id, _due()).with_for_update())
            if job is None:
                return None
            if job.status == "running":
                job.lost_attempts += 1
            if job.lost_attempts >= self.settings.max_attempts:
                reason = ErrorCode.worker_lost(attempts=job.lost_attempts)
                self._fail(session, job, reason)
                return None
            job.status, job.lease_expires_at = "running", self._expiry()
            job.attempt += 1
            if not self.kinds[job.kind].resumes:
                job.done, job.progress, job.seconds = 0, 0, 0
            return Claim(
                job.id,
                job.attempt,
                job.kind,
                job.tenant,
                job.classifier_id or "",
                job.version,
                job.details,
                job.author,
            )

    @contextmanager
    def holding(
        self, claim: Claim, *, change: bool = False, urgent: bool = False
    ) -> Iterator[tuple[Session, Job]]:
        """A write, if the job is still this attempt's; otherwise AbandonedError."""
        transaction = self.database.change if change else self.database.write
        with transaction(urgent=urgent) as session:
            lock_owner(session, claim.job_id)
            job = session.get(Job, claim.job_id, with_for_update=True)
            if not (job and job.status == "running" and job.attempt == claim.attempt):
                raise AbandonedError
            yield session, job

    def renew(
        self,
        claim: Claim,
        progress: tuple[float, float] | None = None,
        download: Download | None = None,
    ) -> bool:
        """Store the share done and its seconds. Returns whether the job is still this attempt's."""
        with suppress(AbandonedError), self.holding(claim) as (session, job):
            job.lease_expires_at = self._expiry()
            if progress:
                job.progress, job.seconds = progress
            if download or job.details.get("download"):
                job.details = job.details | {"download": download and download.model_dump()}
            self.kinds[job.kind].supersede(session, job)
            return job.active
        return False

    def hand_back(self, claim: Claim) -> None:
        with suppress(AbandonedError), self.holding(claim) as (_, job):
            job.status, job.lease_expires_at, job.queued_at = "queued", None, now()

    def fail(self, claim: Claim, reason: Message) -> None:
        with suppress(AbandonedError), self.holding(claim, urgent=True) as (session, job):
            self._fail(session, job, reason)

    def retry_later(self, claim: Claim, reason: Message) -> None:
        """Queue it again, as an attempt that counts against it."""
        with suppress(AbandonedError), self.holding(claim, urgent=True) as (session, job):
            job.lost_attempts += 1
            if job.lost_attempts >= self.settings.max_attempts:
                self._fail(session, job, reason)
            else:
                job.status, job.lease_expires_at, job.queued_at = "queued", None, now()

    def _fail(self, session: Session, job: Job, reason: Message) -> None:
        finish(job, "failed", reason)
        self.kinds[job.kind].failed(session, job, self.settings)

    def _expiry(self) -> datetime:
        return now() + timedelta(seconds=self.settings.lease_seconds)


def _due() -> ColumnElement[bool]:
    other = aliased(Job)
    waits = exists().where(other.id == Job.waits_for, other.finished_at.is_(None))
    return ((Job.status == "queued") & ~waits) | (
        (Job.status == "running") & (Job.lease_expires_at < now())
    )
