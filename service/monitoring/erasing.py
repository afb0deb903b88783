"""Erase and expire logged predictions, with their figures and quotes, in short transactions."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow
from handful.service.jobs import Job
from handful.service.monitoring import log
from handful.service.monitoring.entries import first_id
from handful.service.monitoring.pending_erasures import KEPT_FOR
from handful.service.monitoring.tables import LogErasure
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.monitoring.tallies import TallyChanges, counted_columns
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database

SIZE = bulk.size_of(Row.text, Row.text_pair)


OLDEST_PREDICTION = "oldest_prediction"
"""In a job's details, the id of the oldest logged text that its topics were made from."""


def drop_expired_quotes(session: Session, *conditions: ColumnElement[bool]) -> bool:
    """Topics lose the logged texts that have expired, and any word that only those may have had.
    Returns whether any changed."""
    topics = select(Job, ClassifierRow).join(ClassifierRow).where(Job.kind == "topics")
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


def erase(
    database: Database, classifier_id: str, *conditions: ColumnElement[bool]
) -> Iterator[int]:
    """Yields how many each transaction erased."""
    own, changes = Row.classifier_id == classifier_id, TallyChanges()
    for ids in bulk.steps_of(database, Row.id, SIZE, own, *conditions):
        with database.step(urgent=True) as session:
            session.get(ClassifierRow, classifier_id, with_for_update=True)
            erasing = delete(Row).where(own, bulk.among(session, Row.id, ids))
            rows = session.connection().execute(erasing.returning(*counted_columns())).all()
            changes.count(rows, -1)
            changes.save(session)
        yield len(rows)


def erase_ids(database: Database, classifier_id: str, ids: Iterable[str]) -> int:
    chunks = bulk.in_chunks(ids, bulk.STEP_ROWS)
    return sum(sum(erase(database, classifier_id, Row.id.in_(chunk))) for chunk in chunks)


def expire(database: Database) -> Iterator[int]:
    """As `erase`, for every classifier. Topics stop quoting what has expired."""
    oldest = select(func.min(Row.id)).where(Row.classifier_id == ClassifierRow.id).scalar_subquery()
    with database.read() as session:
        logs = session.execute(select(ClassifierRow, oldest).where(oldest.is_not(None))).all()
    due = [(x, end) for x, first in logs if first < (end := log.oldest_kept(x))]
    for classifier, end in due:
        yield from erase(database, classifier.id, Row.id < end)
    with database.write(urgent=True) as session:
        session.execute(delete(LogErasure).where(LogErasure.id < first_id(now() - KEPT_FOR)))
        unquoted = drop_expired_quotes(session)
    if due or unquoted:
        database.empty_journal()
