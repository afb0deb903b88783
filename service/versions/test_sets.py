"""A classifier's test set, which no build reads. Writers hold the classifier's lock."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from handful.core.data.examples import Tagged
from handful.service.classifiers import (
    ClassifierRow,
    FormerLabel,
    Labels,
    Version,
    ids_for_test_set,
    record,
    recorded,
)
from handful.service.examples import (
    ExampleRecord,
    LabelledExample,
    LabelledText,
    Staged,
    labelled_texts,
    spelling_of,
    spellings,
)
from handful.service.jobs import Job, queue
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import new_id
from handful.service.platform.limits import HasText
from handful.service.platform.settings import Settings
from handful.service.versions.tables import StoredTestRow


def digest_of(new: Sequence[LabelledExample]) -> str:
    content = [(x.id, x.text, x.text_pair, None if x.out_of_scope else x.labels) for x in new]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def replace(
    session: Session,
    classifier: ClassifierRow,
    new: Sequence[LabelledExample],
    digest: str,
    staged: Staged,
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


def erase(session: Session, classifier: ClassifierRow) -> None:
    _clear(session, classifier, merit=None)
    classifier.test_set = None


def remove(session: Session, classifier: ClassifierRow, text_ids: Collection[int]) -> None:
    """The other rows close up, and must be scored again."""
    row, own, gone = StoredTestRow, {"classifier_id": classifier.id}, set(text_ids)
    query = select(row.public_id, row.labels, row.text_id).filter_by(**own).order_by(row.number)
    rows = session.execute(query).all()
    if len(left := [x for x in rows if x.text_id not in gone]) == len(rows):
        return
    if not left:
        erase(session, classifier)
        return
    chosen = select(row.text_id).filter_by(**own).where(bulk.among(session, row.text_id, gone))
    labelled_texts.discard(session, classifier.tenant, chosen)
    session.execute(delete(row).filter_by(**own))
    bulk.insert_all(session, row, [{"number": n, **x._asdict()} for n, x in enumerate(left)], **own)
    before, classifier.test_set = classifier.test_set, new_id()
    for version in session.scalars(select(Version).filter_by(**own)):
        version.trial = None
        # A label that was newer than the test set still is.
        newer = recorded(version, "newer_labels") or {}
        since = {
            key: x | {"test_set": classifier.test_set}
            for key, x in newer.items()
            if x["test_set"] == before
        }
        record(version, newer_labels=newer | since)


def discard_texts(session: Session, classifier: ClassifierRow) -> None:
    own = select(StoredTestRow.text_id).filter_by(classifier_id=classifier.id)
    labelled_texts.discard(session, classifier.tenant, own)
    session.execute(delete(StoredTestRow).filter_by(classifier_id=classifier.id))


def _clear(session: Session, classifier: ClassifierRow, **columns: None) -> None:
    discard_texts(session, classifier)
    session.execute(delete(FormerLabel).filter_by(classifier_id=classifier.id, test_only=True))
    versions = update(Version).filter_by(classifier_id=classifier.id)
    session.execute(versions.values(trial=None, **columns))


def count(session: Session, classifier: ClassifierRow) -> int:
    own = StoredTestRow.classifier_id == classifier.id
    return session.execute(select(func.count()).where(own)).scalar_one()


def read(
    session: Session, classifier: ClassifierRow, *conditions: ColumnElement[bool]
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
    classifier: ClassifierRow,
    rows: Iterable[HasText],
    among: Collection[int] | None = None,
) -> list[bool]:
    """Whether each is also a stored example, whatever its case. `among` are examples' ids."""
    stored = spellings(session, classifier.id, among)
    return [spelling_of(row) in stored for row in rows]


def unscored(session: Session, classifier: ClassifierRow) -> list[int]:
    """The version that serves comes first, and then the newest."""
    query = select(Version.number).filter_by(classifier_id=classifier.id, trial=None)
    numbers = session.scalars(query).all() if classifier.test_set else []
    return sorted(numbers, key=lambda x: (x != classifier.serving_version, -x))


def scoring_job(session: Session, classifier: ClassifierRow) -> str | None:
    active = {"classifier_id": classifier.id, "kind": "test_set", "finished_at": None}
    return session.scalar(select(Job.id).filter_by(**active))


def queue_scoring(session: Session, classifier: ClassifierRow, settings: Settings) -> str | None:
    """The job that scores the versions that need it, if any do."""
    if not unscored(session, classifier):
        return None
    return scoring_job(session, classifier) or queue(session, classifier, settings, "test_set").id
