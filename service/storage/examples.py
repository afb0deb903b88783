"""A classifier's examples and labels. Writers hold the classifier's lock."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from handful.core.data.examples import Tagged
from handful.core.data.tokens import Text, digest
from handful.service.domain.commands import Labelling, NewExample
from handful.service.domain.records import ExampleRecord, PageRecord
from handful.service.errors import NotFoundError
from handful.service.storage.tables import (
    Classifier,
    ExampleLabel,
    Label,
    StoredExample,
    Version,
    new_id,
)
from handful.service.storage.text_tables import StoredText

# Well under the bound parameters that either database takes in one statement.
IDS_AT_ONCE = 5_000


def find(session: Session, classifier: Classifier, example_id: str) -> StoredExample:
    query = select(StoredExample).filter_by(classifier_id=classifier.id, public_id=example_id)
    if (example := session.scalar(query)) is None:
        raise NotFoundError(
            f"There is no example {example_id!r}. "
            f"GET /v1/classifiers/{classifier.name}/examples lists them."
        )
    return example


def find_label(session: Session, classifier: Classifier, name: str) -> Label:
    query = select(Label).filter_by(classifier_id=classifier.id, name=name)
    if (label := session.scalar(query)) is None:
        raise NotFoundError(
            f"There is no label {name[:60]!r}. GET /v1/classifiers/{classifier.name} lists them."
        )
    return label


def page(
    session: Session,
    classifier: Classifier,
    cursor: str | None,
    limit: int,
    label: str | None,
    search: str | None,
) -> PageRecord[ExampleRecord]:
    conditions: list[ColumnElement[bool]] = [StoredExample.id > int(cursor or 0)]
    if search:
        conditions.append(StoredExample.text.icontains(search, autoescape=True))
    if label is not None:
        label_id = find_label(session, classifier, label).id
        members = select(ExampleLabel.example_id).filter_by(label_id=label_id)
        conditions.append(StoredExample.id.in_(members))
    records = read(session, classifier, *conditions, limit=limit + 1)
    return PageRecord(records[:limit], str(records[limit - 1].id) if records[limit:] else None)


def read(
    session: Session,
    classifier: Classifier,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
) -> list[ExampleRecord]:
    """Examples with their labels, oldest first."""
    query = select(StoredExample).filter_by(classifier_id=classifier.id).where(*conditions)
    chosen = query.order_by(StoredExample.id).limit(limit).subquery()
    drawn = select(StoredText.digest).filter_by(classifier_id=classifier.id, drawn=True)
    joined = (
        select(chosen, Label.name, chosen.c.digest.in_(drawn).label("checked"))
        .select_from(chosen)
        .outerjoin(ExampleLabel, ExampleLabel.example_id == chosen.c.id)
        .outerjoin(Label, Label.id == ExampleLabel.label_id)
    )
    records, multi_label = [], classifier.options["multi_label"]
    for _, group in groupby(session.execute(joined.order_by(chosen.c.id)), lambda row: row.id):
        rows = list(group)
        first, labels = rows[0], tuple(sorted(row.name for row in rows if row.name is not None))
        example = Tagged(
            first.text, labels, first.text_pair, first.out_of_scope, first.revision, first.checked
        )
        records.append(ExampleRecord(first.id, first.public_id, example, multi_label))
    return records


def by_id(
    session: Session, classifier: Classifier, ids: Collection[int]
) -> dict[int, ExampleRecord]:
    """Those that have not been removed."""
    wanted = sorted(ids)
    return {
        record.id: record
        for start in range(0, len(wanted), IDS_AT_ONCE)
        for record in read(
            session, classifier, StoredExample.id.in_(wanted[start : start + IDS_AT_ONCE])
        )
    }


def add(session: Session, classifier_id: str, examples: Sequence[NewExample]) -> None:
    """An example replaces the stored one that has its id."""
    if not examples:
        return
    remove_named(session, classifier_id, [x.id for x in examples if x.id is not None])
    label_ids = ensure_labels(session, classifier_id, {name for x in examples for name in x.labels})
    revision = _next_revision(session, classifier_id)
    keyed = {example.id or new_id(): example for example in examples}
    inserted = session.execute(
        insert(StoredExample)
        .returning(StoredExample.id, StoredExample.public_id)
        .execution_options(render_nulls=True),
        [
            {
                "classifier_id": classifier_id,
                "public_id": public_id,
                "text": example.text,
                "text_pair": example.text_pair or None,
                "out_of_scope": example.out_of_scope,
                "digest": digest(Text(example.text, example.text_pair)),
                "revision": revision + example.correction,
            }
            for public_id, example in keyed.items()
        ],
    )
    _attach(
        session, [(row, label_ids[name]) for row, key in inserted for name in keyed[key].labels]
    )


def relabel(session: Session, example: StoredExample, labelling: Labelling) -> None:
    label_ids = ensure_labels(session, example.classifier_id, labelling.labels)
    session.execute(delete(ExampleLabel).filter_by(example_id=example.id))
    _attach(session, [(example.id, label_ids[name]) for name in labelling.labels])
    example.out_of_scope = labelling.out_of_scope
    example.revision = _next_revision(session, example.classifier_id)


def _next_revision(session: Session, classifier_id: str) -> int:
    latest = select(func.max(StoredExample.revision)).filter_by(classifier_id=classifier_id)
    return (session.scalar(latest) or 0) + 1


def merge_label(session: Session, label: Label, into: Label) -> None:
    both = select(ExampleLabel.example_id).filter_by(label_id=into.id).correlate(None)
    moving = update(ExampleLabel).filter_by(label_id=label.id).values(label_id=into.id)
    session.execute(moving.where(ExampleLabel.example_id.not_in(both)))
    into.description = into.description or label.description
    into.declared = into.declared or label.declared
    into.merged = [*(into.merged or ()), label.id, *(label.merged or ())]
    if into.weight is not None:
        into.weight += label.weight or 0
    session.delete(label)


def remove_label(session: Session, label: Label, *, with_examples: bool) -> None:
    if with_examples:
        members = select(ExampleLabel.example_id).filter_by(label_id=label.id)
        session.execute(delete(StoredExample).where(StoredExample.id.in_(members)))
    session.delete(label)


def _attach(session: Session, pairs: Sequence[tuple[int, int]]) -> None:
    if pairs:
        session.execute(insert(ExampleLabel), [{"example_id": a, "label_id": b} for a, b in pairs])


def remove_named(session: Session, classifier_id: str, ids: Sequence[str]) -> None:
    for start in range(0, len(ids), IDS_AT_ONCE):
        named = StoredExample.public_id.in_(ids[start : start + IDS_AT_ONCE])
        session.execute(delete(StoredExample).filter_by(classifier_id=classifier_id).where(named))


def remove_all(session: Session, classifier_id: str) -> None:
    session.execute(delete(StoredExample).filter_by(classifier_id=classifier_id))


def ensure_labels(session: Session, classifier_id: str, names: Collection[str]) -> dict[str, int]:
    labels = {label.name: label for label in labels_of(session, classifier_id)}
    for name in sorted(set(names) - set(labels)):
        labels[name] = Label(classifier_id=classifier_id, name=name)
        session.add(labels[name])
    session.flush()
    return {name: label.id for name, label in labels.items()}


def labels_of(session: Session, classifier_id: str) -> list[Label]:
    found = session.scalars(select(Label).filter_by(classifier_id=classifier_id))
    return sorted(found, key=lambda label: label.name)


def heirs(labels: Sequence[Label]) -> dict[int, Label]:
    """By each label's id, and by those of the labels that were merged into it."""
    return {key: label for label in labels for key in (label.id, *(label.merged or ()))}


def heirs_of_version(labels: Sequence[Label], version: Version) -> list[Label | None]:
    """What each of a version's labels is today, after renames and merges."""
    by_id = heirs(labels)
    traced = {by_id.get(x["id"]) for x in version.labels}
    by_name = {label.name: label for label in labels if label not in traced}
    return [by_id.get(x["id"]) or by_name.get(x["name"]) for x in version.labels]


def describe_labels(session: Session, classifier_id: str, descriptions: Mapping[str, str]) -> None:
    for label in labels_of(session, classifier_id):
        label.description = descriptions.get(label.name)


def declare_labels(session: Session, classifier_id: str, names: Collection[str]) -> None:
    """These, and no others, stay without examples."""
    ensure_labels(session, classifier_id, names)
    for label in labels_of(session, classifier_id):
        label.declared = label.name in names


def drop_unused_labels(session: Session, classifier_id: str) -> None:
    unused = ~Label.declared & ~exists().where(ExampleLabel.label_id == Label.id)
    session.execute(delete(Label).filter_by(classifier_id=classifier_id).where(unused))
    forget_descriptions(session, classifier_id)


def forget_descriptions(session: Session, classifier_id: str) -> None:
    """Versions lose the descriptions of labels that are gone, as they lose removed texts."""
    kept = set(session.scalars(select(Label.id).filter_by(classifier_id=classifier_id)))
    for version in session.scalars(select(Version).filter_by(classifier_id=classifier_id)):
        if any(x["description"] and x["id"] not in kept for x in version.labels):
            version.labels = [
                x if x["id"] in kept else x | {"description": None} for x in version.labels
            ]


def totals(session: Session, classifier_id: str) -> tuple[int, int]:
    """Examples and labels."""
    examples, labels = (
        session.execute(select(func.count()).where(owner == classifier_id)).scalar_one()
        for owner in (StoredExample.classifier_id, Label.classifier_id)
    )
    return examples, labels
