"""Read a classifier's examples."""

from collections.abc import Collection
from itertools import groupby, islice

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from handful.core.data.examples import Tagged, spelling_key
from handful.service.domain.commands import HasText
from handful.service.domain.options import Source
from handful.service.domain.phrases import Phrase
from handful.service.domain.records import ExampleRecord, PageRecord
from handful.service.errors import NotFoundError
from handful.service.storage import bulk, search, texts
from handful.service.storage.example_tables import ExampleLabel, Label, LabelledText, StoredExample
from handful.service.storage.labels import find_label
from handful.service.storage.tables import Classifier
from handful.service.storage.text_tables import StoredText

WITH_TEXTS = StoredExample.__table__.join(LabelledText, LabelledText.id == StoredExample.id)
TEXTS = select(StoredExample.id, LabelledText.text, LabelledText.text_pair).select_from(WITH_TEXTS)


def find(session: Session, classifier: Classifier, example_id: str) -> StoredExample:
    query = select(StoredExample).filter_by(classifier_id=classifier.id, public_id=example_id)
    if (example := session.scalar(query)) is None:
        raise NotFoundError(
            f"There is no example {example_id!r}. "
            f"GET /v1/classifiers/{classifier.name}/examples lists them."
        )
    return example


def page(
    session: Session,
    classifier: Classifier,
    cursor: str | None,
    limit: int,
    label: str | None,
    phrase: str | None,
    source: Source | None,
) -> PageRecord[ExampleRecord]:
    conditions: list[ColumnElement[bool]] = [StoredExample.id > int(cursor or 0)]
    if label is not None:
        conditions.append(with_label(find_label(session, classifier, label)))
    if source:
        conditions.append(StoredExample.source == source)
    if phrase:
        own = TEXTS.where(StoredExample.classifier_id == classifier.id, *conditions)
        own = own.add_columns(StoredExample.public_id).order_by(StoredExample.id)
        found = list(islice(search.keys_with(session, Phrase(phrase), own), limit + 1))
        conditions = [StoredExample.id.in_(found)]
    records = read(session, classifier, *conditions, limit=limit + 1)
    return PageRecord(records[:limit], str(records[limit - 1].id) if records[limit:] else None)


def with_label(label: Label) -> ColumnElement[bool]:
    return StoredExample.id.in_(select(ExampleLabel.example_id).filter_by(label_id=label.id))


def read(
    session: Session,
    classifier: Classifier,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
) -> list[ExampleRecord]:
    """Examples with their labels, oldest first."""
    query = select(StoredExample).filter_by(classifier_id=classifier.id).where(*conditions)
    chosen = query.order_by(StoredExample.id).limit(limit).subquery()
    drawn = select(StoredText.digest).where(texts.own(classifier.id)).filter_by(drawn=True)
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
        example = Tagged(
            first.text,
            labels,
            first.text_pair,
            first.out_of_scope,
            first.revision,
            checked=first.checked,
            picked=first.picked and not first.checked,
        )
        records.append(ExampleRecord(first.id, first.public_id, example, multi_label, first.source))
    return records


def by_id(
    session: Session, classifier: Classifier, ids: Collection[int]
) -> dict[int, ExampleRecord]:
    """Those that have not been removed."""
    return {x.id: x for x in read(session, classifier, bulk.among(session, StoredExample.id, ids))}


def spelling_of(text: HasText) -> tuple[str, str]:
    return spelling_key(text.text), spelling_key(text.text_pair or "")


def spellings(
    session: Session, classifier_id: str, among: Collection[int] | None = None
) -> set[tuple[str, str]]:
    """The examples' texts, whatever their case or spacing. `among` are examples' ids."""
    stored = session.execute(TEXTS.where(StoredExample.classifier_id == classifier_id))
    return {spelling_of(x) for x in stored if among is None or x.id in among}


def totals(session: Session, classifier_id: str) -> tuple[int, int]:
    """Examples and labels."""
    examples, labels = (
        session.execute(select(func.count()).where(owner == classifier_id)).scalar_one()
        for owner in (StoredExample.classifier_id, Label.classifier_id)
    )
    return examples, labels
