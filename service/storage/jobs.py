"""Jobs' rows: queued in the transaction of their cause, found, finished and forgotten."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session

from handful.service.domain.jobs import JobKind, JobRecord, JobStatus
from handful.service.errors import NotFoundError, OverloadedError
from handful.service.ops.settings import Settings
from handful.service.storage import job_files, log
from handful.service.storage.tables import Classifier, Job, new_id, now

WITH_RESULTS = ("batch", "topics")
OF_STORED_TEXTS = "of_stored_texts"
"""In a job's details, it marks a result that quotes them."""
OLDEST_PREDICTION = "oldest_prediction"
"""In a job's details, the id of the oldest logged text that its topics were made from."""


def queue_build(session: Session, classifier: Classifier, settings: Settings) -> None:
    """Record that a locked classifier's content has changed. A burst of edits shares one job."""
    classifier.content_revision += 1
    if classifier.job and session.get_one(Job, classifier.job).status == "queued":
        return
    classifier.job = queue(session, classifier, settings, "build").id


def queue(
    session: Session,
    owner: Classifier | str,
    settings: Settings,
    kind: JobKind,
    staged: str | None = None,
    **columns: Any,
) -> Job:
    """`owner` is a classifier, or the tenant of a job that has none.

    `staged` is the id that `job_files.staging` gave its file.
    """
    tenant, key = (owner, None) if isinstance(owner, str) else (owner.tenant, owner.id)
    queued = select(func.count()).where(Job.tenant == tenant, Job.status == "queued")
    if (count := session.execute(queued).scalar_one()) >= settings.max_queued_jobs:
        raise OverloadedError(f"{count} of your jobs are waiting already. Try again later.", 5)
    job = session.get_one(Job, staged) if staged else Job(id=new_id())
    columns |= {"tenant": tenant, "classifier_id": key, "kind": kind, "status": "queued"}
    for name, value in (columns | {"lease_expires_at": None, "queued_at": now()}).items():
        setattr(job, name, value)
    session.add(job)
    session.flush()
    return job


def texts_job(session: Session, classifier: Classifier, stamp: str | None = None) -> Job | None:
    """An unfinished one that predicts the stored texts under this stamp, or else any."""
    active = select(Job).filter_by(classifier_id=classifier.id, kind="texts", finished_at=None)
    return next(
        (x for x in session.scalars(active) if stamp in (None, x.details.get("stamp"))), None
    )


def check_stored_results(session: Session, tenant: str, settings: Settings) -> None:
    kept = Job.kind.in_(WITH_RESULTS) & (Job.status != "cancelled")
    count = session.execute(select(func.count()).where(Job.tenant == tenant, kept)).scalar_one()
    if count >= settings.max_stored_batches:
        raise OverloadedError(
            f"{count} of your batches and topics are stored already. Delete one with "
            "DELETE /v1/jobs/{id}, or wait for it to expire.",
            60,
        )


def erase_result(job: Job) -> None:
    """Of a job that is cancelled. `job_files.purge` then deletes its file."""
    job.details = {name: value for name, value in job.details.items() if name != "groups"}


def erase_copies_of_texts(
    session: Session, classifier: Classifier, kinds: Collection[str] = WITH_RESULTS
) -> None:
    own = select(Job).filter_by(classifier_id=classifier.id).where(Job.kind.in_(kinds))
    for job in session.scalars(own).all():
        if job.details.get(OF_STORED_TEXTS) and job.status != "cancelled":
            finish(job, "cancelled", "Its result was deleted when texts were erased or replaced.")
            erase_result(job)


def drop_expired_quotes(session: Session, *conditions: ColumnElement[bool]) -> bool:
    """Topics lose the logged texts that have expired, and any word that only those may have had.
    Returns whether any changed."""
    topics = select(Job, Classifier).join(Classifier).where(Job.kind == "topics")
    changed = False
    for job, classifier in session.execute(topics.where(*conditions).order_by(Job.id)).all():
        oldest, groups = log.oldest_kept(classifier), job.details.get("groups", [])
        quoted = (x.get("prediction", oldest) for group in groups for x in group["typical"])
        if min(job.details.get(OLDEST_PREDICTION) or oldest, oldest, *quoted) < oldest:
            left = [_without_expired(group, oldest) for group in groups]
            if left != groups:
                # Unless it was cancelled meanwhile, which has erased them all.
                standing = update(Job).filter_by(id=job.id, status="succeeded")
                session.execute(standing.values(details=job.details | {"groups": left}))
                changed = True
    return changed


def _without_expired(group: dict[str, Any], oldest: str) -> dict[str, Any]:
    typical = [x for x in group["typical"] if x.get("prediction", oldest) >= oldest]
    words = [y for y in group["words"] if any(y in x["text"].lower() for x in typical)]
    return group | {"typical": typical, "words": words}


def finish(job: Job, status: JobStatus, error: str | None = None) -> None:
    job.status, job.error, job.finished_at, job.lease_expires_at = status, error, now(), None


def disown_old_jobs(session: Session, settings: Settings) -> None:
    """With them go batches' files and results. A classifier's newest build is kept."""
    finished = Job.finished_at < now() - timedelta(hours=settings.keep_results_hours)
    newest = exists().where(Classifier.id == Job.classifier_id, Classifier.job == Job.id)
    job_files.disown(session, finished, ~newest)


def count_active(session: Session) -> dict[str, int]:
    active = select(Job.status, func.count()).where(Job.status.in_(("queued", "running")))
    counts = dict(session.execute(active.group_by(Job.status)).all())
    return {status: counts.get(status, 0) for status in ("queued", "running")}


def find_job(session: Session, tenant: str, job_id: str) -> tuple[Job, Classifier | None]:
    """In place of a build that gave way, the one that does its work now."""
    query = select(Job, Classifier).outerjoin(Classifier)
    row = session.execute(query.where(Job.id == job_id, Job.tenant == tenant)).first()
    if row is None:
        raise NotFoundError("There is no such job. A classifier's `job` names its newest.")
    return find_job(session, tenant, row[0].successor) if row[0].successor else (row[0], row[1])


def job_record(
    job: Job, classifier: Classifier | None, settings: Settings, asked_for: str | None = None
) -> JobRecord:
    """`asked_for` is the id that led to it, which may be that of a build that gave way."""
    share = job.done / job.total if job.kind in ("batch", "texts") and job.total else job.progress
    share = 1 if job.status == "succeeded" else share
    done, total = (int(100 * share), 100) if job.kind == "build" else (job.done, job.total)
    kept = timedelta(hours=settings.keep_results_hours)
    return JobRecord(
        id=asked_for or job.id,
        kind=job.kind,
        classifier=classifier.name if classifier else "",
        status=job.status,
        attempts=job.attempt,
        version=job.version,
        done=done,
        total=total,
        progress=share,
        seconds_left=job.seconds * (1 - share) / share
        if job.active and share and job.seconds
        else None,
        superseded_by=None if asked_for in (None, job.id) else job.id,
        warnings=job.details.get("warnings", []),
        guarded_cells=job.details.get("guarded_cells"),
        keeps_workbook=bool(job.details.get("workbook")),
        groups=job.details.get("groups"),
        error=job.error,
        created_at=job.created_at,
        finished_at=job.finished_at,
        expires_at=job.finished_at + kept if job.finished_at and job.kind in WITH_RESULTS else None,
    )
