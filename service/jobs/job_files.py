"""A job's file, kept in the database in parts so that any worker can take the job up.

It is written before the job is queued and deleted after it, in short transactions.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from handful.service.jobs.tables import FilePart, Job, WorkbookBlock
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import HIDDEN, new_id, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, UnavailableError

Rows = Iterable[Mapping[str, Any]]


@contextmanager
def staging(database: Database, tenant: str, parts: Rows, blocks: Rows = ()) -> Iterator[str]:
    """The id of a hidden job that has the file. Give it to `jobs.queue` within the block."""
    job = Job(id=new_id(), tenant=HIDDEN + tenant, kind="batch", status="cancelled")
    job.lease_expires_at = now() + bulk.STAGED_FOR
    with database.write() as session:
        session.add(job)
    try:
        for table, rows in ((FilePart, parts), (WorkbookBlock, blocks)):
            for step in bulk.in_steps(rows, _size):
                with database.step() as session:
                    lock_staged(session, job.id)
                    session.connection().execute(insert(table).values(job_id=job.id), step)
        yield job.id
    except BaseException:
        with suppress(UnavailableError):  # A worker's sweep will do it.
            with database.write(urgent=True) as session:
                hidden = update(Job).filter_by(id=job.id, tenant=job.tenant)
                session.execute(hidden.values(lease_expires_at=None))
            sum(purge(database, tenant))
        raise


def lock_staged(session: Session, job_id: str) -> Job:
    if (job := session.get(Job, job_id, with_for_update=True)) is None or job.error:
        raise ConflictError(ErrorCode.upload_erased())
    return job


def disown(session: Session, *conditions: Any) -> None:
    """These jobs stop and can no longer be found. `purge` deletes them."""
    hiding = update(Job).where(*conditions, ~Job.tenant.startswith(HIDDEN))
    ended = {"status": "cancelled", "finished_at": now(), "lease_expires_at": None, "details": {}}
    session.connection().execute(
        hiding.values(tenant=HIDDEN + Job.tenant, classifier_id=None, **ended)
    )


def purge(database: Database, tenant: str | None = None) -> Iterator[int]:
    """Delete the files of cancelled jobs, and hidden jobs altogether: one tenant's, or all."""
    hidden = Job.tenant.startswith(HIDDEN)
    has_file = exists().where(FilePart.job_id == Job.id) | exists().where(
        WorkbookBlock.job_id == Job.id
    )
    due = select(Job.id, has_file).filter_by(status="cancelled").where(hidden | has_file)
    due = due.where(Job.lease_expires_at.is_(None) | (Job.lease_expires_at < now()))
    due = due if tenant is None else due.where(Job.tenant.in_([tenant, HIDDEN + tenant]))
    with database.read() as session:
        jobs = dict(session.execute(due).all())
    for job_id in filter(jobs.get, jobs):
        for key, size in (
            (FilePart.first_row, bulk.size_of(FilePart.rows, FilePart.answers)),
            (WorkbookBlock.number, bulk.size_of(WorkbookBlock.content)),
        ):
            yield from bulk.delete_in_steps(database, key, size, key.class_.job_id == job_id)
    for ids in bulk.in_chunks(jobs):
        with database.step(urgent=True) as session:
            session.connection().execute(delete(Job).where(Job.id.in_(ids), hidden))
    if jobs:
        database.empty_journal()


def _size(row: Mapping[str, Any]) -> int:
    return sum(len(x) for x in row.values() if isinstance(x, bytes))


def erase(session: Session, job_id: str) -> None:
    for table in (FilePart, WorkbookBlock):
        session.execute(delete(table).filter_by(job_id=job_id))
