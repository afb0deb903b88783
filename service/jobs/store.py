"""Jobs' rows: queued in the transaction of their cause, found, finished and forgotten."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from handful.core.messages import Message
from handful.service.jobs import job_files
from handful.service.jobs.schemas import JobQuery, JobReply
from handful.service.jobs.tables import OWNERS, WITH_RESULTS, Job, JobKind, JobStatus
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.tables import new_id, now
from handful.service.platform.errors import NotFoundError, OverloadedError
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings

EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
OF_STORED_TEXTS = "of_stored_texts"
"""In a job's details, it marks a result that quotes them."""


class Owner(Protocol):
    """A classifier."""

    @property
    def id(self) -> str: ...

    @property
    def tenant(self) -> str: ...


def lock_owner(session: Session, job_id: str) -> None:
    """Writers lock a job's classifier before the job, so that they cannot deadlock."""
    owner = select(Job.classifier_id).filter_by(id=job_id).scalar_subquery()
    session.execute(select(OWNERS.c.id).where(OWNERS.c.id == owner).with_for_update())


def queue(
    session: Session,
    owner: Owner | str,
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
        raise OverloadedError(ErrorCode.too_many_jobs(count=count), 5)
    job = job_files.lock_staged(session, staged) if staged else Job(id=new_id())
    columns |= {"tenant": tenant, "classifier_id": key, "kind": kind, "status": "queued"}
    columns |= {"lease_expires_at": None, "queued_at": now(), "author": audit.author()}
    for name, value in columns.items():
        setattr(job, name, value)
    session.add(job)
    session.flush()
    return job


def record_start(session: Session, subject: audit.Subject | str, job: Job) -> None:
    """For a job that a caller has asked for by name, unlike those that follow a change."""
    audit.record(session, subject, "job.started", job=job.id, kind=job.kind, total=job.total)


def check_stored_results(session: Session, tenant: str, settings: Settings) -> None:
    kept = Job.kind.in_(WITH_RESULTS) & (Job.status != "cancelled")
    count = session.execute(select(func.count()).where(Job.tenant == tenant, kept)).scalar_one()
    if count >= settings.max_stored_batches:
        raise OverloadedError(
            ErrorCode.too_many_results(count=count),
            60,
        )


def shared_jobs(session: Session, classifier: Owner, *conditions: Any) -> dict[str, int]:
    """By their ids, the batches in which it is one of several, each with its version there."""
    batches = select(Job.id, Job.details).filter_by(tenant=classifier.tenant, kind="batch")
    return {
        key: member["version"]
        for key, details in session.execute(batches.where(*conditions))
        for member in details.get("classifiers", ())
        if member["id"] == classifier.id
    }


def erase_result(job: Job) -> None:
    """Of a job that is cancelled. `job_files.purge` then deletes its file."""
    job.details = {name: value for name, value in job.details.items() if name != "groups"}


def erase_copies_of_texts(
    session: Session, classifier: Owner, kinds: Collection[str] = WITH_RESULTS
) -> None:
    own = select(Job).filter_by(classifier_id=classifier.id).where(Job.kind.in_(kinds))
    for job in session.scalars(own).all():
        if job.details.get(OF_STORED_TEXTS) and job.status != "cancelled":
            finish(job, "cancelled", ErrorCode.result_erased())
            erase_result(job)


def finish(job: Job, status: JobStatus, error: Message | None = None) -> None:
    job.status, job.error, job.finished_at, job.lease_expires_at = status, error, now(), None


def disown_old_jobs(session: Session, settings: Settings) -> None:
    """With them go batches' files and results. A classifier's newest build is kept."""
    finished = Job.finished_at < now() - timedelta(hours=settings.keep_results_hours)
    newest = exists().where(OWNERS.c.id == Job.classifier_id, OWNERS.c.job == Job.id)
    job_files.disown(session, finished, ~newest)


def count_active(session: Session) -> dict[str, int]:
    active = select(Job.status, func.count()).where(Job.status.in_(("queued", "running")))
    counts = dict(session.execute(active.group_by(Job.status)).all())
    return {status: counts.get(status, 0) for status in ("queued", "running")}


def find_job(session: Session, tenant: str, job_id: str) -> tuple[Job, str]:
    """With its classifier's name, if it has one. A superseded job leads to its successor."""
    query = select(Job, OWNERS.c.name).outerjoin(OWNERS, OWNERS.c.id == Job.classifier_id)
    if (
        row := session.execute(query.where(Job.id == job_id, Job.tenant == tenant)).first()
    ) is None:
        raise NotFoundError(ErrorCode.job_not_found())
    job, name = row
    return find_job(session, tenant, job.successor) if job.successor else (job, name or "")


def page_of_jobs(
    session: Session, tenant: str, asked: JobQuery, settings: Settings
) -> Page[JobReply]:
    """A superseded build is left out, since it only shows its successor."""
    query = select(Job, OWNERS.c.name).outerjoin(OWNERS, OWNERS.c.id == Job.classifier_id)
    query = query.where(Job.tenant == tenant, Job.successor.is_(None))
    for column, values in ((Job.kind, asked.kind), (Job.status, asked.status)):
        query = query.where(column.in_(values)) if values else query
    if asked.author is not None:
        query = query.where(Job.author == asked.author)
    if asked.classifier:
        named = select(OWNERS).filter_by(tenant=tenant, name=asked.classifier)
        shared = [x for owner in session.execute(named) for x in shared_jobs(session, owner)]
        query = query.where((OWNERS.c.name == asked.classifier) | Job.id.in_(shared))
    if asked.cursor:
        microseconds, _, key = asked.cursor.partition(".")
        moment = EPOCH + int(microseconds) * MICROSECOND
        query = query.where(
            (Job.created_at < moment) | ((Job.created_at == moment) & (Job.id < key))
        )
    newest = query.order_by(Job.created_at.desc(), Job.id.desc()).limit(asked.limit + 1)
    rows = session.execute(newest).all()
    items = [
        describe_job(job, name or "", settings).without_texts() for job, name in rows[: asked.limit]
    ]
    if not rows[asked.limit :]:
        return Page(items=items, next_cursor=None)
    return Page(
        items=items, next_cursor=f"{(items[-1].created_at - EPOCH) // MICROSECOND}.{items[-1].id}"
    )


def describe_job(
    job: Job, classifier: str, settings: Settings, asked_for: str | None = None
) -> JobReply:
    """`asked_for` is the id that led to it, which may be that of a superseded build."""
    counted = job.kind in ("batch", "texts", "reading", "teaching")
    share = job.done / job.total if counted and job.total else job.progress
    share = 1 if job.status == "succeeded" else share
    done, total = (int(100 * share), 100) if job.kind == "build" else (job.done, job.total)
    kept = timedelta(hours=settings.keep_results_hours)
    return JobReply(
        id=asked_for or job.id,
        kind=job.kind,
        classifier=classifier,
        status=job.status,
        attempts=job.attempt,
        version=job.version,
        versions={x["name"]: x["version"] for x in job.details.get("classifiers", ())} or None,
        done=done,
        total=total,
        progress=share,
        seconds_left=job.seconds * (1 - share) / share
        if job.active and share and job.seconds
        else None,
        download=job.details.get("download") if job.active else None,
        superseded_by=None if asked_for in (None, job.id) else job.id,
        warnings=job.details.get("warnings", []),
        guarded_cells=job.details.get("guarded_cells"),
        keeps_workbook=bool(job.details.get("workbook")),
        groups=job.details.get("groups"),
        erased=job.details.get("erased"),
        retired=job.details.get("retired"),
        error=job.error,
        author=job.author,
        created_at=job.created_at,
        finished_at=job.finished_at,
        expires_at=job.finished_at + kept if job.finished_at and job.kind in WITH_RESULTS else None,
    )
