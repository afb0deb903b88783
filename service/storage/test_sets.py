"""A classifier's test set, which no build reads. Writers hold the classifier's lock."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handful.core.data.examples import Tagged, spelling_key
from handful.core.trust.comparison import Answer
from handful.service.domain.commands import HasText, NewExample
from handful.service.domain.records import ExampleRecord
from handful.service.ops.settings import Settings
from handful.service.storage.columns import Table
from handful.service.storage.examples import labels_of
from handful.service.storage.jobs import queue
from handful.service.storage.tables import Classifier, Job, StoredExample, Version, new_id, owned_by


class StoredTestRow(Table):
    __tablename__ = "test_rows"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """From 0, without gaps."""
    public_id: Mapped[str]
    labels: Mapped[list[Any] | None]
    """By the names that they were given. None is out of scope."""
    text: Mapped[str]
    text_pair: Mapped[str | None]


def replace(session: Session, classifier: Classifier, new: Sequence[NewExample]) -> None:
    """The same rows again keep their scores, so a CI job may store them on every run."""
    content = [(x.id, x.text, x.text_pair, None if x.out_of_scope else x.labels) for x in new]
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    if digest == classifier.test_set:
        return
    _clear(session, classifier)
    classifier.test_set, classifier.test_renames = digest, None
    rows = [
        {"classifier_id": classifier.id, "number": number, "public_id": key or new_id()}
        | {"text": text, "text_pair": pair or None, "labels": labels}
        for number, (key, text, pair, labels) in enumerate(content)
    ]
    session.execute(insert(StoredTestRow).execution_options(render_nulls=True), rows)


def erase(session: Session, classifier: Classifier) -> None:
    _clear(session, classifier, merit=None)
    classifier.test_set = classifier.test_renames = None


def _clear(session: Session, classifier: Classifier, **columns: None) -> None:
    session.execute(delete(StoredTestRow).filter_by(classifier_id=classifier.id))
    versions = update(Version).filter_by(classifier_id=classifier.id)
    session.execute(versions.values(trial=None, **columns))


def count(session: Session, classifier: Classifier) -> int:
    own = StoredTestRow.classifier_id == classifier.id
    return session.execute(select(func.count()).where(own)).scalar_one()


def read(
    session: Session, classifier: Classifier, *conditions: ColumnElement[bool]
) -> list[ExampleRecord]:
    """In order, with today's names for the labels. A record's `id` is its row's number."""
    query = select(StoredTestRow).filter_by(classifier_id=classifier.id).where(*conditions)
    today, several = renames(session, classifier), classifier.options["multi_label"]
    records = []
    for row in session.scalars(query.order_by(StoredTestRow.number)):
        labels = tuple(sorted({today.get(x, x) for x in row.labels or ()}))
        example = Tagged(row.text, labels, row.text_pair, out_of_scope=row.labels is None)
        # The classifier may have been multi-label when the row was stored.
        records.append(
            ExampleRecord(row.number, row.public_id, example, several or len(labels) != 1)
        )
    return records


def truth(session: Session, classifier: Classifier) -> list[Answer]:
    query = select(StoredTestRow.labels).filter_by(classifier_id=classifier.id)
    today = renames(session, classifier)
    return [
        None if labels is None else frozenset(today.get(x, x) for x in labels)
        for labels in session.scalars(query.order_by(StoredTestRow.number))
    ]


def follow_rename(session: Session, classifier: Classifier, old: str, new: str) -> None:
    """Call it before the label changes."""
    if classifier.test_set:
        earlier = {old: old} | renames(session, classifier)
        classifier.test_renames = {given: new if x == old else x for given, x in earlier.items()}


def renames(session: Session, classifier: Classifier) -> dict[str, str]:
    """From names in the test set to today's. Making a label of the old name again undoes one."""
    stored = classifier.test_renames or {}
    made = {label.name for label in labels_of(session, classifier.id)} - set(stored.values())
    return {old: new for old, new in stored.items() if old not in made}


def overlap(
    session: Session,
    classifier: Classifier,
    rows: Iterable[HasText],
    among: Collection[int] | None = None,
) -> list[bool]:
    """Whether each is also a stored example, whatever its case. `among` are examples' ids."""
    query = select(StoredExample.id, StoredExample.text, StoredExample.text_pair)
    stored = session.execute(query.filter_by(classifier_id=classifier.id))
    keys = {_key(x) for x in stored if among is None or x.id in among}
    return [_key(row) in keys for row in rows]


def _key(text: HasText) -> tuple[str, str]:
    return spelling_key(text.text), spelling_key(text.text_pair or "")


def unscored(session: Session, classifier: Classifier) -> list[int]:
    """The version that serves comes first, and then the newest."""
    query = select(Version.number).filter_by(classifier_id=classifier.id, trial=None)
    numbers = session.scalars(query).all() if classifier.test_set else []
    return sorted(numbers, key=lambda x: (x != classifier.serving_version, -x))


def scoring_job(session: Session, classifier: Classifier) -> str | None:
    active = {"classifier_id": classifier.id, "kind": "test_set", "finished_at": None}
    return session.scalar(select(Job.id).filter_by(**active))


def queue_scoring(session: Session, classifier: Classifier, settings: Settings) -> str | None:
    """The job that scores the versions that need it, if any do."""
    if not unscored(session, classifier):
        return None
    return scoring_job(session, classifier) or queue(session, classifier, settings, "test_set").id
