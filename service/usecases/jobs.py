"""Show, count and cancel jobs."""

from dataclasses import dataclass

from sqlalchemy import select

from handful.service.domain.jobs import JobRecord
from handful.service.domain.target import Target
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.serving.mirror import Mirror
from handful.service.storage import file_parts
from handful.service.storage.classifiers import lock
from handful.service.storage.database import Database
from handful.service.storage.jobs import count_active, find_job, finish, job_record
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
            _, classifier = find_job(session, tenant, job_id)
            lock(session, Target(tenant, classifier.name))
            session.expire_all()  # It may have finished while we waited for the lock.
            job, classifier = find_job(session, tenant, job_id)
            if job.active:
                advice = " Change the classifier, or rebuild it." if job.kind == "build" else ""
                # An earlier build may still be finishing, and only the newest is on show.
                builds = select(Job).filter_by(
                    classifier_id=classifier.id, kind="build", finished_at=None
                )
                for one in session.scalars(builds).all() if job.id == classifier.job else [job]:
                    finish(one, "cancelled", f"The job was cancelled.{advice}")
            elif job.kind == "batch" and job.status != "cancelled":
                finish(job, "cancelled", "Its file and result were deleted.")
            elif job.status != "cancelled":
                raise ConflictError(f"The job has already {job.status}, so it cannot be cancelled.")
            file_parts.erase(session, job.id)
            return job_record(job, classifier, self.settings, job_id)
