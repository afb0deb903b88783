"""Show, count and cancel jobs."""

from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from handful.service.jobs import job_files
from handful.service.jobs.schemas import JobQuery, JobReply
from handful.service.jobs.store import (
    count_active,
    describe_job,
    erase_result,
    find_job,
    finish,
    lock_owner,
    page_of_jobs,
)
from handful.service.jobs.tables import OWNERS, WITH_RESULTS, Job
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.mirror import Mirror
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, UnavailableError
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings


@dataclass(frozen=True)
class Jobs:
    database: Database
    mirror: Mirror
    settings: Settings

    def show(self, tenant: str, job_id: str) -> JobReply:
        with self.database.read() as session:
            record = describe_job(*find_job(session, tenant, job_id), self.settings, job_id)
        self.mirror.poll()  # Whoever is told of a version can predict with it here at once.
        return record

    def page(self, tenant: str, asked: JobQuery) -> Page[JobReply]:
        with self.database.read() as session:
            return page_of_jobs(session, tenant, asked, self.settings)

    def count_active(self) -> dict[str, int]:
        """Every tenant's, by status."""
        with self.database.read() as session:
            return count_active(session)

    def cancel(self, tenant: str, job_id: str) -> JobReply:
        with self.database.change(erases=True, urgent=True) as session:
            job, _ = find_job(session, tenant, job_id)
            lock_owner(session, job.id)
            session.get(Job, job.id, with_for_update=True)
            session.expire_all()  # It may have finished while we waited for the lock.
            job, classifier = find_job(session, tenant, job_id)
            if job.active and job.kind == "erasure":
                raise ConflictError(ErrorCode.erasure_unstoppable())
            if job.status == "cancelled":
                audit.unchanged()
            else:
                owner = session.execute(select(OWNERS).filter_by(id=job.classifier_id)).first()
                action = "job.cancelled" if job.active else "job.deleted"
                audit.record(session, owner or tenant, action, job=job.id, kind=job.kind)
            if job.active:
                # A classifier shows only its newest build, so any earlier one stops with it.
                shown = session.scalar(
                    select(OWNERS.c.id).filter_by(id=job.classifier_id, job=job.id)
                )
                alike = select(Job).filter_by(classifier_id=shown, kind=job.kind, finished_at=None)
                why = ErrorCode.build_cancelled if job.kind == "build" else ErrorCode.job_cancelled
                for one in session.scalars(alike).all() if shown else [job]:
                    finish(one, "cancelled", why())
            elif job.kind in WITH_RESULTS and job.status != "cancelled":
                finish(job, "cancelled", ErrorCode.result_deleted())
            elif job.status != "cancelled":
                raise ConflictError(ErrorCode.job_finished(status=job.status))
            erase_result(job)
        with suppress(UnavailableError):  # A worker's sweep will do it.
            sum(job_files.purge(self.database, tenant))
        return describe_job(job, classifier, self.settings, job_id)
