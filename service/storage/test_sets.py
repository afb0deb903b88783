"""A classifier's test set, which no build reads. Writers hold the classifier's lock."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, delete, func, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handful.core.data.examples import Tagged
from handful.service.domain.commands import HasText, NewExample
from handful.service.domain.records import ExampleRecord
from handful.service.ops.settings import Settings
from handful.service.storage import bulk, examples, labelled_texts
from handful.service.storage.columns import Table
from handful.service.storage.example_tables import FormerLabel, LabelledText
from handful.service.storage.jobs import queue
from handful.service.storage.labelled_texts import Staged
from handful.service.storage.labels import Labels, ids_for_test_set
from handful.service.storage.tables import Classifier, Job, Version, new_id, owned_by


class StoredTestRow(Table):
    __tablename__ = "test_rows"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """From 0, without gaps."""
    public_id: Mapped[str]
    labels: Mapped[list[Any] | None]
    """Their ids. None is out of scope."""
    text_id: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """That of a labelled text."""


def digest_of(new: Sequence[NewExample]) -> str:
    content = [(x.id, x.text, x.text_pair, None if x.out_of_scope else x.labels) for x in new]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def replace(
    session: Session, classifier: Classifier, new: Sequence[NewExample], digest: str, staged: Staged
) -> None:
    """The same rows again keep their scores, so a CI job may store them on every run."""
    if digest == classifier.test_set:
        return
    _clear(session, classifier)
    classifier.test_set = digest
    ids = ids_for_test_set(session, classifier.id, {name for x in new for name in x.labels})
    rows = [
        {"number": number, "public_id": x.id or new_id(), "text_id": text_id}
        | {"labels": None if x.out_of_scope else [ids[name] for name in x.labels]}
        for number, (x, text_id) in enumerate(zip(new, staged.take(session, new), strict=True))
    ]
    bulk.insert_all(session, StoredTestRow, rows, classifier_id=classifier.id)


def erase(session: Session, classifier: Classifier) -> None:
    _clear(session, classifier, merit=None)
    classifier.test_set = None


def discard_texts(session: Session, classifier: Classifier) -> None:
    own = select(StoredTestRow.text_id).filter_by(classifier_id=classifier.id)
    labelled_texts.discard(session, classifier.tenant, own)
    session.execute(delete(StoredTestRow).filter_by(classifier_id=classifier.id))


def _clear(session: Session, classifier: Classifier, **columns: None) -> None:
    discard_texts(session, classifier)
    session.execute(delete(FormerLabel).filter_by(classifier_id=classifier.id, test_only=True))
    versions = update(Version).filter_by(classifier_id=classifier.id)
    session.execute(versions.values(trial=None, **columns))


def count(session: Session, classifier: Classifier) -> int:
    own = StoredTestRow.classifier_id == classifier.id
    return session.execute(select(func.count()).where(own)).scalar_one()


def read(
    session: Session, classifier: Classifier, *conditions: ColumnElement[bool]
) -> list[ExampleRecord]:
    """In order, with today's names for the labels. A record's `id` is its row's number."""
    query = select(StoredTestRow, LabelledText).filter_by(classifier_id=classifier.id)
    query = query.join(LabelledText, LabelledText.id == StoredTestRow.text_id).where(*conditions)
    labels, several = Labels.read(session, classifier.id), classifier.options["multi_label"]
    records = []
    for row, text in session.execute(query.order_by(StoredTestRow.number)):
        names = labels.names(row.labels or ())
        example = Tagged(text.text, names, text.text_pair, out_of_scope=row.labels is None)
        # The classifier may have been multi-label when the row was stored.
        records.append(
            ExampleRecord(row.number, row.public_id, example, several or len(names) != 1)
        )
    return records


def overlap(
    session: Session,
    classifier: Classifier,
    rows: Iterable[HasText],
    among: Collection[int] | None = None,
) -> list[bool]:
    """Whether each is also a stored example, whatever its case. `among` are examples' ids."""
    stored = examples.spellings(session, classifier.id, among)
    return [examples.spelling_of(row) in stored for row in rows]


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
