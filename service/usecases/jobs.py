"""Jobs as callers see them: queued with their cause, shown, cancelled."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handful.service.errors import ConflictError, NotFoundError, OverloadedError
from handful.service.replies import JobReply
from handful.service.settings import Settings
from handful.service.storage import classifiers
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier, Job, JobStatus, new_id, now


def queue_build(session: Session, classifier: Classifier, settings: Settings) -> None:
    """Record that a locked classifier's content has changed. A burst of edits shares one job."""
    classifier.content_revision += 1
    if classifier.job and session.get_one(Job, classifier.job).status == "queued":
        return
    queued = select(func.count()).select_from(Job).join(Classifier).where(Job.status == "queued")
    count = session.execute(queued.where(Classifier.tenant == classifier.tenant)).scalar_one()
    if count >= settings.max_queued_jobs:
        raise OverloadedError(f"{count} of your builds are waiting already. Try again later.", 5)
    classifier.job = new_id()
    session.add(Job(id=classifier.job, classifier_id=classifier.id, kind="build", status="queued"))


def finish(job: Job, status: JobStatus, error: str | None = None) -> None:
    job.status, job.error, job.finished_at, job.lease_expires_at = status, error, now(), None


def show_job(database: Database, tenant: str, job_id: str) -> JobReply:
    with database.read() as session:
        return _describe(*_find(session, tenant, job_id))


def cancel_job(database: Database, tenant: str, job_id: str) -> JobReply:
    with database.change() as session:
        _, classifier = _find(session, tenant, job_id)
        classifiers.lock(session, classifiers.Target(tenant, classifier.name))
        session.expire_all()  # It may have finished while we waited for the lock.
        job, classifier = _find(session, tenant, job_id)
        if job.active:
            finish(job, "cancelled", "The build was cancelled. Change the classifier to build it.")
        elif job.status != "cancelled":
            raise ConflictError(f"The job has already {job.status}, so it cannot be cancelled.")
        return _describe(job, classifier)


def count_active(database: Database) -> dict[str, int]:
    with database.read() as session:
        active = select(Job.status, func.count()).where(Job.status.in_(("queued", "running")))
        counts = dict(session.execute(active.group_by(Job.status)).all())
    return {status: counts.get(status, 0) for status in ("queued", "running")}


def _find(session: Session, tenant: str, job_id: str) -> tuple[Job, Classifier]:
    query = select(Job, Classifier).join(Classifier)
    row = session.execute(query.where(Job.id == job_id, Classifier.tenant == tenant)).first()
    if row is None:
        raise NotFoundError("There is no such job. A classifier's `job` names its newest.")
    return row[0], row[1]


def _describe(job: Job, classifier: Classifier) -> JobReply:
    return JobReply(
        id=job.id,
        kind=job.kind,
        classifier=classifier.name,
        status=job.status,
        attempts=job.attempt,
        version=job.version,
        error=job.error,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
