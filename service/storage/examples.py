"""A classifier's examples and labels. Writers hold the classifier's lock."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Select, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from handful.service.requests import NewExample
from handful.service.storage.tables import ExampleLabel, Label, StoredExample, new_id

# Well under the bound parameters that either database takes in one statement.
IDS_AT_ONCE = 5_000


def labelled(classifier_id: str) -> Select[StoredExample, Label]:
    """Examples with their labels, oldest first."""
    return (
        select(StoredExample, Label)
        .join(ExampleLabel, ExampleLabel.example_id == StoredExample.id)
        .join(Label, Label.id == ExampleLabel.label_id)
        .where(StoredExample.classifier_id == classifier_id)
        .order_by(StoredExample.id)
    )


def add(session: Session, classifier_id: str, examples: Sequence[NewExample]) -> None:
    """An example replaces the stored one that has its id."""
    given = [example.id for example in examples if example.id is not None]
    for start in range(0, len(given), IDS_AT_ONCE):
        replaced = StoredExample.public_id.in_(given[start : start + IDS_AT_ONCE])
        session.execute(
            delete(StoredExample).filter_by(classifier_id=classifier_id).where(replaced)
        )
    label_ids = ensure_labels(session, classifier_id, {example.label for example in examples})
    by_id = {example.id or new_id(): example for example in examples}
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
            }
            for public_id, example in by_id.items()
        ],
    )
    session.execute(
        insert(ExampleLabel),
        [{"example_id": row, "label_id": label_ids[by_id[key].label]} for row, key in inserted],
    )


def relabel(session: Session, example: StoredExample, label: str) -> None:
    label_id = ensure_labels(session, example.classifier_id, {label})[label]
    session.execute(update(ExampleLabel).filter_by(example_id=example.id).values(label_id=label_id))


def remove_all(session: Session, classifier_id: str) -> None:
    session.execute(delete(StoredExample).filter_by(classifier_id=classifier_id))


def ensure_labels(session: Session, classifier_id: str, names: Collection[str]) -> dict[str, int]:
    labels = {
        x.name: x for x in session.scalars(select(Label).filter_by(classifier_id=classifier_id))
    }
    for name in sorted(set(names) - set(labels)):
        labels[name] = Label(classifier_id=classifier_id, name=name)
        session.add(labels[name])
    session.flush()
    return {name: label.id for name, label in labels.items()}


def describe_labels(session: Session, classifier_id: str, descriptions: Mapping[str, str]) -> None:
    for label in session.scalars(select(Label).filter_by(classifier_id=classifier_id)):
        label.description = descriptions.get(label.name)


def drop_unused_labels(session: Session, classifier_id: str) -> None:
    unused = ~exists().where(ExampleLabel.label_id == Label.id)
    session.execute(delete(Label).filter_by(classifier_id=classifier_id).where(unused))


def totals(session: Session, classifier_id: str) -> tuple[int, int]:
    """Examples and labels."""
    examples, labels = (
        session.execute(select(func.count()).where(owner == classifier_id)).scalar_one()
        for owner in (StoredExample.classifier_id, Label.classifier_id)
    )
    return examples, labels
