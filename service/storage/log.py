"""Write, read, expire and erase logged predictions. Replicas hear of none of it."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, delete, func, select
from sqlalchemy.orm import Session

from handful.service.domain.log import LogFilter, LoggedRecord, Verdict, first_id, time_of
from handful.service.domain.options import LogSetting
from handful.service.domain.records import PageRecord
from handful.service.storage.database import Database, inserting_if_absent
from handful.service.storage.log_tables import LoggedPrediction as Row
from handful.service.storage.tables import Classifier, now
from handful.service.storage.tallies import Changes, counted_columns, given_labels
from handful.service.storage.texts import in_chunks

ERASED_AT_ONCE = 5_000


class Entry(NamedTuple):
    classifier_id: str
    id: str
    version: int
    label: str
    labels: str | None
    confidence: float
    doubt: float
    abstain: str | None
    sketch: bytes
    input_id: str | None
    text: str | None
    text_pair: str | None
    drawn: bool = False
    right: None = None


def labels_column(labels: Sequence[str] | None) -> str | None:
    """Each has a space before it, which tells its opening quote from one within a name."""
    return None if labels is None else json.dumps(labels, indent=1)


def setting(classifier: Classifier) -> LogSetting | None:
    if classifier.log_share is None:
        return None
    return LogSetting(classifier.log_share, classifier.log_texts, classifier.log_days)


def choose(classifier: Classifier, given: LogSetting | None) -> None:
    """Turned off, what was logged still expires as it would have."""
    classifier.log_share = given.share if given else None
    if given:
        classifier.log_texts, classifier.log_days = given.texts, given.keep_days


def write(session: Session, entries: Sequence[Entry]) -> None:
    """Leaves out what its owner has erased, or stopped logging, while it waited."""
    owners = select(
        Classifier.id, Classifier.log_share, Classifier.log_texts, Classifier.log_erased
    )
    # The lock that the insert would take anyway, which erasing waits for.
    owners = owners.order_by(Classifier.id).with_for_update(read=True, key_share=True)
    logs = {
        row.id: row
        for ids in in_chunks(sorted({x.classifier_id for x in entries}))
        for row in session.execute(owners.where(Classifier.id.in_(ids)))
        if row.log_share is not None
    }
    kept = [
        x if log.log_texts else x._replace(text=None, text_pair=None)
        for x in entries
        if (log := logs.get(x.classifier_id)) and x.id > (log.log_erased or "")
    ]
    if kept:
        # A commit that seemed to fail may have succeeded, so entries can come twice.
        adding = inserting_if_absent(session, Row).returning(Row.id)
        added = set(session.connection().scalars(adding, [x._asdict() for x in kept]))
        changes = Changes()
        changes.count(x for x in kept if x.id in added)
        changes.save(session)


def oldest_kept(classifier: Classifier) -> str:
    return first_id(now() - timedelta(days=classifier.log_days))


def kept(classifier: Classifier) -> ColumnElement[bool]:
    """What has expired is never shown, even before it has been deleted."""
    return (Row.classifier_id == classifier.id) & (Row.id >= oldest_kept(classifier))


def matching(given: LogFilter) -> list[ColumnElement[bool]]:
    found: list[ColumnElement[bool]] = []
    if given.since:
        found.append(Row.id >= first_id(given.since))
    if given.until:
        found.append(Row.id < first_id(given.until))
    if given.version:
        found.append(Row.version == given.version)
    if given.label is not None:
        # Not LIKE, which ignores case on SQLite alone.
        among = func.replace(Row.labels, f" {json.dumps(given.label)}", "") != Row.labels
        found.append((Row.labels.is_(None) & (Row.label == given.label)) | among)
    if given.abstain:
        either = {"true": Row.abstain.is_not(None), "false": Row.abstain.is_(None)}
        found.append(either.get(given.abstain, Row.abstain == given.abstain))
    if given.feedback:
        states = {"true": Row.right.is_not(None), "false": Row.right.is_(None)}
        found.append(states.get(given.feedback, Row.right == (given.feedback == "right")))
    if given.input_id is not None:
        found.append(Row.input_id == given.input_id)
    if given.search:
        found.append(Row.text.icontains(given.search, autoescape=True))
    return [*found, Row.id.in_(given.ids)] if given.ids else found


def page(
    session: Session, classifier: Classifier, given: LogFilter, cursor: str | None, limit: int
) -> PageRecord[LoggedRecord]:
    """Newest first."""
    query = newest(classifier).where(*matching(given), *([Row.id < cursor] if cursor else []))
    rows = session.scalars(query.limit(limit + 1)).all()
    return PageRecord(list(map(record, rows[:limit])), rows[limit - 1].id if rows[limit:] else None)


def newest(classifier: Classifier, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*(columns or [Row])).where(kept(classifier)).order_by(Row.id.desc())


def by_id(session: Session, classifier: Classifier, ids: Sequence[str]) -> dict[str, Row]:
    own = select(Row).where(kept(classifier))
    return {
        x.id: x for chunk in in_chunks(ids) for x in session.scalars(own.where(Row.id.in_(chunk)))
    }


def record(row: Row) -> LoggedRecord:
    verdict = None
    if row.right is not None:
        verdict = Verdict(json.loads(row.truth or "[]"), row.truth is None, row.right, row.drawn)
    return LoggedRecord(
        id=row.id,
        created_at=time_of(row.id),
        version=row.version,
        input_id=row.input_id,
        text=row.text,
        text_pair=row.text_pair,
        label=row.label,
        labels=None if row.labels is None else given_labels(row),
        confidence=row.confidence,
        abstain=row.abstain,
        feedback=verdict,
    )


def erase(
    database: Database, classifier_id: str, *conditions: ColumnElement[bool]
) -> Iterator[int]:
    """Yields how many each transaction erased. They are short, so other writers get turns."""
    own = Row.classifier_id == classifier_id
    some = select(Row.id).where(own, *conditions).order_by(Row.id).limit(ERASED_AT_ONCE)
    erasing = delete(Row).where(own, Row.id.in_(some)).returning(*counted_columns())
    changes, count = Changes(), ERASED_AT_ONCE
    while count == ERASED_AT_ONCE:
        with database.write(urgent=True) as session:
            session.get(Classifier, classifier_id, with_for_update=True)
            rows = session.connection().execute(erasing).all()
            changes.count(rows, -1)
            changes.save(session)
        yield (count := len(rows))
    database.empty_journal()


def expire(database: Database) -> Iterator[int]:
    """As `erase`, for every classifier."""
    oldest = select(func.min(Row.id)).where(Row.classifier_id == Classifier.id).scalar_subquery()
    with database.read() as session:
        logs = session.execute(select(Classifier, oldest).where(oldest.is_not(None))).all()
    for classifier, first in logs:
        if first < (end := oldest_kept(classifier)):
            yield from erase(database, classifier.id, Row.id < end)
