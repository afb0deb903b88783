"""Write and read logged predictions. Replicas hear of none of it."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Select, false, or_, select
from sqlalchemy.orm import Session

from handful.service.classifiers import BY_PEOPLE, ClassifierRow, Labels, LogSetting, StoredExample
from handful.service.monitoring.entries import Entry, first_id, time_of
from handful.service.monitoring.pending_erasures import PendingErasure
from handful.service.monitoring.schemas import Filter, GivenFeedback, Logged
from handful.service.monitoring.tables import LogErasure, unpacked
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.monitoring.tallies import TallyChanges
from handful.service.platform.database.bulk import ROWS_AT_ONCE, in_chunks
from handful.service.platform.database.search import Phrase, keys_with
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import inserting_if_absent
from handful.service.platform.http.schemas import Page


def configure(classifier: ClassifierRow, given: LogSetting | None) -> None:
    """Turned off, what was logged still expires as it would have."""
    classifier.log_share = given.share if given else None
    if given:
        classifier.log_texts, classifier.log_days = given.texts, given.keep_days


def write(session: Session, entries: Sequence[Entry]) -> None:
    """Leaves out what its owner has erased, or stopped logging, while it waited."""
    owners = select(
        ClassifierRow.id, ClassifierRow.log_share, ClassifierRow.log_texts, ClassifierRow.log_erased
    )
    # The lock that the insert would take anyway, which erasing waits for.
    owners = owners.order_by(ClassifierRow.id).with_for_update(read=True, key_share=True)
    logs = {
        row.id: row
        for ids in in_chunks(sorted({x.classifier_id for x in entries}))
        for row in session.execute(owners.where(ClassifierRow.id.in_(ids)))
        if row.log_share is not None
    }
    oldest = min(x.id for x in entries)
    since = select(LogErasure).where(LogErasure.classifier_id.in_(logs), LogErasure.id > oldest)
    erasures = list(map(PendingErasure.of_row, session.scalars(since)))
    kept = [
        x if log.log_texts else x._replace(text=None, text_pair=None)
        for x in entries
        if (log := logs.get(x.classifier_id)) and x.id > (log.log_erased or "")
        if not any(erasure.covers(x) for erasure in erasures)
    ]
    if kept:
        # A commit that seemed to fail may have succeeded, so entries can come twice.
        adding = inserting_if_absent(session, Row).returning(Row.id)
        added = set(session.connection().scalars(adding, [x._asdict() for x in kept]))
        changes = TallyChanges()
        changes.count(x for x in kept if x.id in added)
        changes.save(session)


def oldest_kept(classifier: ClassifierRow) -> str:
    return first_id(now() - timedelta(days=classifier.log_days))


def kept(classifier: ClassifierRow) -> ColumnElement[bool]:
    """What has expired is never shown, even before it has been deleted."""
    return (Row.classifier_id == classifier.id) & (Row.id >= oldest_kept(classifier))


def matching(given: Filter, labels: Labels) -> list[ColumnElement[bool]]:
    """All but its search, which `found` adds."""
    found: list[ColumnElement[bool]] = []
    if given.since:
        found.append(Row.id >= first_id(given.since))
    if given.until:
        found.append(Row.id < first_id(given.until))
    if given.version:
        found.append(Row.version == given.version)
    if given.label is not None:
        ids = labels.ids_named(given.label)
        among = or_(false(), *(Row.labels.contains(f" {key} ") for key in ids))
        found.append((Row.labels.is_(None) & Row.label_id.in_(ids)) | among)
    if given.abstain:
        either = {"true": Row.abstain.is_not(None), "false": Row.abstain.is_(None)}
        found.append(either.get(given.abstain, Row.abstain == given.abstain))
    if given.feedback:
        states = {"true": Row.right.is_not(None), "false": Row.right.is_(None)}
        found.append(states.get(given.feedback, Row.right == (given.feedback == "right")))
    if given.input_id is not None:
        found.append(Row.input_id == given.input_id)
    return [*found, Row.id.in_(given.id)] if given.id else found


def found(
    session: Session, classifier: ClassifierRow, given: Filter, *conditions: ColumnElement[bool]
) -> Iterator[str]:
    """The ids of those that match, newest first."""
    filters = matching(given, Labels.read(session, classifier.id))
    query = newest(classifier, Row.id).where(*filters, *conditions)
    if given.search:
        query = query.add_columns(Row.text, Row.text_pair, Row.input_id)
        yield from keys_with(session, Phrase(given.search), query)
    else:
        with session.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as rows:
            yield from rows.scalars()


def page(
    session: Session, classifier: ClassifierRow, given: Filter, cursor: str | None, limit: int
) -> Page[Logged]:
    """Newest first."""
    after = [Row.id < cursor] if cursor else []
    ids = list(islice(found(session, classifier, given, *after), limit + 1))
    following = ids[limit - 1] if ids[limit:] else None
    return Page(items=records(session, classifier, ids[:limit]), next_cursor=following)


def newest(classifier: ClassifierRow, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*(columns or [Row])).where(kept(classifier)).order_by(Row.id.desc())


def by_id(session: Session, classifier: ClassifierRow, ids: Sequence[str]) -> dict[str, Row]:
    own = select(Row).where(kept(classifier))
    return {
        x.id: x for chunk in in_chunks(ids) for x in session.scalars(own.where(Row.id.in_(chunk)))
    }


def records(session: Session, classifier: ClassifierRow, ids: Sequence[str]) -> list[Logged]:
    """Those that are still there, in this order, with today's names for the labels."""
    rows, labels = by_id(session, classifier, ids), Labels.read(session, classifier.id)
    examples = (
        select(StoredExample.public_id).filter_by(classifier_id=classifier.id).where(BY_PEOPLE)
    )
    judged = [x.id for x in rows.values() if x.right is not None]
    learned = set(session.scalars(examples.where(StoredExample.public_id.in_(judged))))
    return [_record(rows[key], labels, key in learned) for key in ids if key in rows]


def _record(row: Row, labels: Labels, learned: bool) -> Logged:
    feedback = None
    if row.right is not None:
        truth = labels.names(unpacked(row.truth or ""))
        feedback = GivenFeedback(
            labels=list(truth),
            out_of_scope=row.truth is None,
            right=row.right,
            random=row.drawn,
            learned=learned,
            author=row.author,
        )
    # The likeliest stays first.
    given = list(dict.fromkeys(map(labels.name, unpacked(row.labels or ""))))
    return Logged(
        id=row.id,
        created_at=time_of(row.id),
        version=row.version,
        input_id=row.input_id,
        text=row.text,
        text_pair=row.text_pair,
        label=labels.name(row.label_id),
        labels=None if row.labels is None else given,
        confidence=row.confidence,
        abstain=row.abstain,
        feedback=feedback,
    )
