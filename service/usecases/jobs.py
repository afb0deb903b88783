"""Show, count and cancel jobs."""

from dataclasses import dataclass

from sqlalchemy import select

from handful.service.domain.jobs import JobRecord
from handful.service.domain.target import Target
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.serving.mirror import Mirror
from handful.service.storage import removal
from handful.service.storage.classifiers import lock
from handful.service.storage.database import Database
from handful.service.storage.jobs import (
    WITH_RESULTS,
    count_active,
    erase_result,
    find_job,
    finish,
    job_record,
)
from handful.service.storage.tables import Job


@dataclass(frozen=True)
class Jobs:
    database: Database
    mirror: Mirror
    settings: Settings

    def show(self, tenant: str, job_id: str) -> JobRecord:
        with self.database.read() as session:
            record = job_record(*find_job(session, tenant, job_id), self.settings, job_id)
        self.mirror.poll()  # Whoever is told of a version can predict with it here at once.
        return record

    def count_active(self) -> dict[str, int]:
        """Every tenant's, by status."""
        with self.database.read() as session:
            return count_active(session)

    def cancel(self, tenant: str, job_id: str) -> JobRecord:
        with self.database.change(erases=True, urgent=True) as session:
            job, classifier = find_job(session, tenant, job_id)
            if classifier:
                lock(session, Target(tenant, classifier.name))
            else:
                session.get(Job, job.id, with_for_update=True)
            session.expire_all()  # It may have finished while we waited for the lock.
            job, classifier = find_job(session, tenant, job_id)
            if job.active:
                advice = " Change the classifier, or rebuild it." if job.kind == "build" else ""
                # An earlier build may still be finishing, and only the newest is on show.
                builds = select(Job).filter_by(
                    classifier_id=job.classifier_id, kind="build", finished_at=None
                )
                newest = classifier and job.id == classifier.job
                for one in session.scalars(builds).all() if newest else [job]:
                    finish(one, "cancelled", f"The job was cancelled.{advice}")
            elif job.kind in WITH_RESULTS and job.status != "cancelled":
                finish(job, "cancelled", "Its file and result were deleted.")
            elif job.status != "cancelled":
                raise ConflictError(f"The job has already {job.status}, so it cannot be cancelled.")
            erase_result(job)
        removal.purge(self.database, tenant)
        return job_record(job, classifier, self.settings, job_id)
