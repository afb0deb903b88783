"""Erase and expire logged predictions, with their figures, in short transactions."""

from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, delete, func, select

from handful.service.domain.log import first_id
from handful.service.storage import bulk, jobs, log
from handful.service.storage.database import Database
from handful.service.storage.log_tables import LogErasure
from handful.service.storage.log_tables import LoggedPrediction as Row
from handful.service.storage.pending_erasures import KEPT_FOR
from handful.service.storage.tables import Classifier, now
from handful.service.storage.tallies import Changes, counted_columns

SIZE = bulk.size_of(Row.text, Row.text_pair)


def erase(
    database: Database, classifier_id: str, *conditions: ColumnElement[bool]
) -> Iterator[int]:
    """Yields how many each transaction erased."""
    own, changes = Row.classifier_id == classifier_id, Changes()
    for ids in bulk.steps_of(database, Row.id, SIZE, own, *conditions):
        with database.step(urgent=True) as session:
            session.get(Classifier, classifier_id, with_for_update=True)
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
    oldest = select(func.min(Row.id)).where(Row.classifier_id == Classifier.id).scalar_subquery()
    with database.read() as session:
        logs = session.execute(select(Classifier, oldest).where(oldest.is_not(None))).all()
    due = [(x, end) for x, first in logs if first < (end := log.oldest_kept(x))]
    for classifier, end in due:
        yield from erase(database, classifier.id, Row.id < end)
    with database.write(urgent=True) as session:
        session.execute(delete(LogErasure).where(LogErasure.id < first_id(now() - KEPT_FOR)))
        unquoted = jobs.drop_expired_quotes(session)
    if due or unquoted:
        database.empty_journal()
