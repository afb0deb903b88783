"""A worker's side of a job: claim it, keep it, and write its result.

Each step locks the classifier, if there is one, and then the job, so steps on one job never
interleave. The attempt number is the fence: a worker whose job was taken over or cancelled changes
nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from handful.service.domain.jobs import JobKind
from handful.service.jobs.pace import give_way_if_stale
from handful.service.jobs.rota import DueJob, Lane
from handful.service.ops.settings import Settings
from handful.service.storage import removal
from handful.service.storage.database import Database
from handful.service.storage.example_tables import StoredExample
from handful.service.storage.jobs import finish
from handful.service.storage.tables import Classifier, Job, now

SMALL_BUILD = 300
"""The most examples of a build that runs beside its tenant's long job."""


class AbandonedError(Exception):
    """Raised inside work that nobody wants finished, or that is another attempt's now."""


class GivingWayError(Exception):
    """Raised by a long job that has saved its place, to let another have a turn."""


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


@dataclass(frozen=True)
class Leases:
    database: Database
    settings: Settings

    def due(self) -> list[DueJob]:
        """Those that are queued, or whose worker has gone quiet; the oldest first."""
        own = select(StoredExample.id).where(StoredExample.classifier_id == Job.classifier_id)
        small = (Job.kind == "build") & own.offset(SMALL_BUILD).limit(1).scalar_subquery().is_(None)
        query = select(Job.id, Job.tenant, small, Job.queued_at)
        with self.database.read() as session:
            rows = session.execute(query.where(_due()).order_by(Job.queued_at))
            return [DueJob(key, Lane(tenant, small), at) for key, tenant, small, at in rows]

    def claim(self, job_id: str) -> Claim | None:
        """None if the job is not due, so delivering it twice does no harm."""
        with self.database.write() as session:
            _lock_owner(session, job_id)
            job = session.scalar(select(Job).where(Job.id == job_id, _due()).with_for_update())
            if job is None:
                return None
            if job.status == "running":
                job.lost_attempts += 1
            if job.lost_attempts >= self.settings.max_attempts:
                reason = (
                    f"The job was started {job.lost_attempts} times, and each time its worker "
                    "stopped answering. The worker may be short of memory; its log will say."
                )
                finish(job, "failed", reason)
                return None
            job.status, job.lease_expires_at = "running", self._expiry()
            job.attempt += 1
            if job.kind not in ("batch", "texts"):  # These go on from where they were.
                job.done, job.progress, job.seconds = 0, 0, 0
            return Claim(
                job.id,
                job.attempt,
                job.kind,
                job.tenant,
                job.classifier_id or "",
                job.version,
                job.details,
            )

    @contextmanager
    def holding(
        self, claim: Claim, *, change: bool = False, urgent: bool = False
    ) -> Iterator[tuple[Session, Classifier | None, Job]]:
        """A write, if the job is still this attempt's; otherwise AbandonedError."""
        transaction = self.database.change if change else self.database.write
        with transaction(urgent=urgent) as session:
            classifier = _lock_owner(session, claim.job_id)
            job = session.get(Job, claim.job_id, with_for_update=True)
            if not (job and job.status == "running" and job.attempt == claim.attempt):
                raise AbandonedError
            yield session, classifier, job

    def renew(self, claim: Claim, pace: tuple[float, float] | None = None) -> bool:
        """Store the share done and its seconds. Returns whether the job is still this attempt's."""
        with suppress(AbandonedError), self.holding(claim) as (session, classifier, job):
            job.lease_expires_at = self._expiry()
            if pace:
                job.progress, job.seconds = pace
            if classifier:
                give_way_if_stale(session, classifier, job)
            return job.active
        return False

    def hand_back(self, claim: Claim) -> None:
        with suppress(AbandonedError), self.holding(claim) as (_, _, job):
            job.status, job.lease_expires_at, job.queued_at = "queued", None, now()

    def fail(self, claim: Claim, reason: str) -> None:
        with suppress(AbandonedError), self.holding(claim, urgent=True) as (_, _, job):
            finish(job, "failed", reason)

    def put_off(self, claim: Claim, reason: str) -> None:
        """Queue it again, as an attempt that counts against it."""
        with suppress(AbandonedError), self.holding(claim, urgent=True) as (_, _, job):
            job.lost_attempts += 1
            if job.lost_attempts >= self.settings.max_attempts:
                finish(job, "failed", reason)
            else:
                job.status, job.lease_expires_at, job.queued_at = "queued", None, now()

    def tidy(self) -> Iterator[int]:
        """A little at each step."""
        return removal.sweep(self.database, self.settings)

    def _expiry(self) -> datetime:
        return now() + timedelta(seconds=self.settings.lease_seconds)


def _due() -> ColumnElement[bool]:
    return (Job.status == "queued") | ((Job.status == "running") & (Job.lease_expires_at < now()))


def _lock_owner(session: Session, job_id: str) -> Classifier | None:
    owner = select(Job.classifier_id).filter_by(id=job_id).scalar_subquery()
    return session.scalar(select(Classifier).filter_by(id=owner).with_for_update())
