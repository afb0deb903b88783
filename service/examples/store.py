"""Read a classifier's examples."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from handful.core.data.examples import Tagged, spelling_key
from handful.core.data.tokens import digest
from handful.service.classifiers import (
    ClassifierRow,
    ExampleLabel,
    Label,
    Source,
    StoredExample,
    StoredText,
    branches,
    own_texts,
)
from handful.service.examples.parsed import LabelledExample
from handful.service.examples.schemas import ExampleReply
from handful.service.examples.tables import LabelledText
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.search import Phrase, keys_with
from handful.service.platform.errors import NotFoundError
from handful.service.platform.http.schemas import Page
from handful.service.platform.limits import HasText

WITH_TEXTS = StoredExample.__table__.join(LabelledText, LabelledText.id == StoredExample.id)


TEXTS = select(StoredExample.id, LabelledText.text, LabelledText.text_pair).select_from(WITH_TEXTS)


@dataclass(frozen=True, slots=True)
class ExampleRecord:
    id: int
    public_id: str
    example: Tagged
    multi_label: bool
    """Its classifier's option."""
    source: Source | None = None
    """None for a row of the test set."""
    author: str | None = None
    labelled_at: int | None = None


def find_example(session: Session, classifier: ClassifierRow, example_id: str) -> StoredExample:
    query = select(StoredExample).filter_by(classifier_id=classifier.id, public_id=example_id)
    if (example := session.scalar(query)) is None:
        raise NotFoundError(ErrorCode.example_not_found(id=example_id, classifier=classifier.name))
    return example


def page_of_examples(
    session: Session,
    classifier: ClassifierRow,
    cursor: str | None,
    limit: int,
    label: str | None,
    phrase: str | None,
    source: Source | None,
    author: str | None,
) -> Page[ExampleReply]:
    conditions: list[ColumnElement[bool]] = [StoredExample.id > int(cursor or 0)]
    if label is not None:
        conditions.append(with_label(*branches.find_branch(session, classifier, label)))
    if source:
        conditions.append(StoredExample.source == source)
    if author is not None:
        conditions.append(StoredExample.author == author)
    if phrase:
        own = TEXTS.where(StoredExample.classifier_id == classifier.id, *conditions)
        own = own.add_columns(StoredExample.public_id).order_by(StoredExample.id)
        found = list(islice(keys_with(session, Phrase(phrase), own), limit + 1))
        conditions = [StoredExample.id.in_(found)]
    records = read_examples(session, classifier, *conditions, limit=limit + 1)
    following = str(records[limit - 1].id) if records[limit:] else None
    return Page(items=list(map(show_example, records[:limit])), next_cursor=following)


def with_label(*labels: Label) -> ColumnElement[bool]:
    given = ExampleLabel.label_id.in_([label.id for label in labels])
    return StoredExample.id.in_(select(ExampleLabel.example_id).where(given))


def read_examples(
    session: Session,
    classifier: ClassifierRow,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
) -> list[ExampleRecord]:
    """Examples with their labels, oldest first."""
    query = select(StoredExample).filter_by(classifier_id=classifier.id).where(*conditions)
    chosen = query.order_by(StoredExample.id).limit(limit).subquery()
    drawn = select(StoredText.digest).where(own_texts(classifier.id)).filter_by(drawn=True)
    checked = chosen.c.digest.in_(drawn).label("checked")
    joined = (
        select(chosen, LabelledText.text, LabelledText.text_pair, Label.name, checked)
        .select_from(chosen)
        .join(LabelledText, LabelledText.id == chosen.c.id)
        .outerjoin(ExampleLabel, ExampleLabel.example_id == chosen.c.id)
        .outerjoin(Label, Label.id == ExampleLabel.label_id)
    )
    records, multi_label = [], classifier.options["multi_label"]
    for _, group in groupby(session.execute(joined.order_by(chosen.c.id)), lambda row: row.id):
        rows = list(group)
        first, labels = rows[0], tuple(sorted(row.name for row in rows if row.name is not None))
        by_teacher = first.source == "teacher"
        checked_text = first.checked and not by_teacher
        example = Tagged(
            first.text,
            labels,
            first.text_pair,
            first.out_of_scope,
            first.revision,
            checked=checked_text,
            picked=first.picked and not first.checked,
            by_teacher=by_teacher,
        )
        given = first.source, first.author, first.labelled_at
        records.append(ExampleRecord(first.id, first.public_id, example, multi_label, *given))
    return records


def examples_by_id(
    session: Session, classifier: ClassifierRow, ids: Collection[int]
) -> dict[int, ExampleRecord]:
    """Those that have not been removed."""
    return {
        x.id: x
        for x in read_examples(session, classifier, bulk.among(session, StoredExample.id, ids))
    }


def spelling_of(text: HasText) -> tuple[str, str]:
    return spelling_key(text.text), spelling_key(text.text_pair or "")


def spellings(
    session: Session, classifier_id: str, among: Collection[int] | None = None
) -> set[tuple[str, str]]:
    """The examples' texts, whatever their case or spacing. `among` are examples' ids."""
    stored = session.execute(TEXTS.where(StoredExample.classifier_id == classifier_id))
    return {spelling_of(x) for x in stored if among is None or x.id in among}


def count_examples_and_labels(session: Session, classifier_id: str) -> tuple[int, int]:
    """Examples and labels."""
    examples, labels = (
        session.execute(select(func.count()).where(owner == classifier_id)).scalar_one()
        for owner in (StoredExample.classifier_id, Label.classifier_id)
    )
    return examples, labels


def as_new(records: Sequence[ExampleRecord]) -> list[LabelledExample]:
    """A request's order means nothing, so the examples that overrule others are marked."""
    groups: dict[int, list[ExampleRecord]] = {}
    for record in records:
        groups.setdefault(digest(record.example.input), []).append(record)
    corrections: set[int] = set()
    for group in groups.values():
        revisions = {x.example.revision for x in group}
        labellings = {(x.example.labels, x.example.out_of_scope) for x in group}
        if len(revisions) > 1 and len(labellings) > 1:
            latest = max(revisions)
            corrections |= {x.id for x in group if x.example.revision == latest}
    return [
        LabelledExample(
            id=x.public_id,
            text=x.example.text,
            text_pair=x.example.text_pair,
            labels=x.example.labels,
            out_of_scope=x.example.out_of_scope,
            correction=x.id in corrections,
            picked=x.example.picked,
            source="teacher" if x.example.by_teacher else "person",
        )
        for x in records
    ]


def example_fields(record: ExampleRecord) -> dict[str, Any]:
    """Those of an `ExampleReply`."""
    x = record.example
    fields = {"id": record.public_id, "text": x.text, "text_pair": x.text_pair}
    if x.out_of_scope:
        labelling: dict[str, Any] = {"out_of_scope": True}
    else:
        labelling = {"labels": list(x.labels)} if record.multi_label else {"label": x.labels[0]}
    return fields | labelling | {"source": record.source, "picked": x.picked or None}


def show_example(record: ExampleRecord) -> ExampleReply:
    signature = {"author": record.author, "labelled_at": record.labelled_at}
    return ExampleReply(**example_fields(record) | signature)
