"""Add, relabel and remove examples, each in a few statements however many there are.

Writers hold the classifier's lock, and call `labelled_texts.purge` after removing any.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, ExampleLabel, Source, StoredExample, labels
from handful.service.examples import labelled_texts
from handful.service.examples.labelled_texts import Staged
from handful.service.examples.parsed import Labelled, LabelledExample
from handful.service.examples.tables import SuggestedText
from handful.service.platform.database import audit, bulk
from handful.service.platform.database.tables import new_id

SUGGESTIONS_REMEMBERED = 5_000


class ExampleAnswer(NamedTuple):
    """What an example says of its text."""

    id: int
    label_ids: Sequence[int] | None
    """Sorted. None is out of scope."""
    revision: int
    source: Source
    author: str | None = None
    labelled_at: int | None = None

    def signed(self) -> "ExampleAnswer":
        """As given now, by whoever is at work."""
        return self._replace(**_signature())


class Outline(NamedTuple):
    """An example without its text."""

    public_id: str
    digest: int
    picked: bool
    answer: ExampleAnswer


def outlines(session: Session, classifier_id: str, *where: ColumnElement[bool]) -> list[Outline]:
    """Oldest first."""
    row = StoredExample
    columns = row.id, row.public_id, row.digest, row.picked, row.revision, row.source
    query = select(*columns, row.author, row.labelled_at, row.out_of_scope, ExampleLabel.label_id)
    query = query.outerjoin(ExampleLabel)
    own = bulk.fetch_all(session, query.where(row.classifier_id == classifier_id, *where))
    label_ids = defaultdict[int, list[int]](list)
    for key, *_, label_id in own:
        label_ids[key] += [label_id] if label_id else []
    found = {}
    for key, public_id, digest, picked, *given, out_of_scope, _ in own:
        answer = ExampleAnswer(key, None if out_of_scope else sorted(label_ids[key]), *given)
        found[key] = Outline(public_id, digest, bool(picked), answer)
    return [found[key] for key in sorted(found)]


def next_revision(classifier: ClassifierRow) -> int:
    """For the answers of one edit, whose labels must exist by now. Its corrections get one more."""
    classifier.example_revision += 2
    return classifier.example_revision - 1


def label_ids_of(given: Labelled, ids: dict[str, int]) -> list[int] | None:
    return None if given.out_of_scope else sorted(ids[name] for name in given.labels)


def add(
    session: Session, classifier: ClassifierRow, new: Sequence[LabelledExample], staged: Staged
) -> None:
    """Each replaces the stored one that has its id."""
    remove_named(session, classifier, [x.id for x in new if x.id is not None])
    ids = labels.ensure(session, classifier, {name for x in new for name in x.labels})
    insert(session, classifier, new, staged, ids, next_revision(classifier))


def insert(
    session: Session,
    classifier: ClassifierRow,
    new: Sequence[LabelledExample],
    staged: Staged,
    label_ids: dict[str, int],
    revision: int,
) -> None:
    if not new:
        return
    own = select(SuggestedText.digest).filter_by(classifier_id=classifier.id)
    suggested = {digest for (digest,) in bulk.fetch_all(session, own)}
    keyed = dict(zip(staged.take(session, new), new, strict=True))
    rows = [
        {
            "id": key,
            "public_id": x.id or new_id(),
            "out_of_scope": x.out_of_scope,
            "digest": (digest := staged.digest(x)),
            "revision": revision + x.correction,
            "source": x.source,
            "picked": x.picked or digest in suggested,
        }
        for key, x in keyed.items()
    ]
    bulk.insert_all(session, StoredExample, rows, classifier_id=classifier.id, **_signature())
    _attach(session, [(key, label_ids[name]) for key, x in keyed.items() for name in x.labels])


def relabel(
    session: Session, classifier: ClassifierRow, example_id: int, given: Labelled, source: Source
) -> None:
    ids = label_ids_of(given, labels.ensure(session, classifier, given.labels))
    set_answers(
        session, [ExampleAnswer(example_id, ids, next_revision(classifier), source).signed()]
    )


def set_answers(session: Session, answers: Sequence[ExampleAnswer]) -> None:
    if not answers:
        return
    chosen = bulk.among(session, ExampleLabel.example_id, [x.id for x in answers])
    session.connection().execute(delete(ExampleLabel).where(chosen))
    _attach(session, [(x.id, key) for x in answers for key in x.label_ids or ()])
    rows = [x._asdict() for x in answers]
    for row in rows:
        row["out_of_scope"] = row.pop("label_ids") is None
    bulk.update_all(session, StoredExample, rows)


def _signature() -> dict[str, Any]:
    return {"author": audit.author(), "labelled_at": int(time.time())}


def _attach(session: Session, pairs: Sequence[tuple[int, int]]) -> None:
    bulk.insert_all(session, ExampleLabel, [{"example_id": a, "label_id": b} for a, b in pairs])


def remove(session: Session, classifier: ClassifierRow, *conditions: ColumnElement[bool]) -> None:
    chosen = StoredExample.classifier_id == classifier.id, *conditions
    labelled_texts.discard(session, classifier.tenant, select(StoredExample.id).where(*chosen))
    session.connection().execute(delete(StoredExample).where(*chosen))


def remove_ids(session: Session, classifier: ClassifierRow, ids: Collection[int]) -> None:
    if ids:
        remove(session, classifier, bulk.among(session, StoredExample.id, ids))


def remove_named(session: Session, classifier: ClassifierRow, ids: Collection[str]) -> None:
    if ids:
        remove(session, classifier, bulk.among(session, StoredExample.public_id, ids))


def note_suggested(session: Session, classifier_id: str, digests: Collection[int]) -> None:
    """So that examples of these texts count as picked, by whichever route they come."""
    rows = [{"digest": digest} for digest in digests]
    bulk.insert_all(session, SuggestedText, rows, classifier_id=classifier_id)
    own = select(SuggestedText.id).filter_by(classifier_id=classifier_id)
    old = own.order_by(SuggestedText.id.desc()).offset(SUGGESTIONS_REMEMBERED).correlate(None)
    session.connection().execute(delete(SuggestedText).where(SuggestedText.id.in_(old)))
