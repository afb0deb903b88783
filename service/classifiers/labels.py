"""A label is an id with a name. Writers hold the classifier's lock."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from handful.core.data.examples import respelled, spelling_key
from handful.core.data.paths import nodes_of, within
from handful.service.classifiers.content_tables import ExampleLabel, FormerLabel, Label
from handful.service.classifiers.tables import ClassifierRow, Version
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import NotFoundError


@dataclass(frozen=True, eq=False)
class Labels:
    """Follows any id that a version, the log or the test set holds to what it is today."""

    live: Sequence[Label]
    """The classifier's labels, by name."""
    former: Mapping[int, FormerLabel]

    @classmethod
    def read(cls, session: Session, classifier_id: str) -> "Labels":
        former = session.scalars(select(FormerLabel).filter_by(classifier_id=classifier_id))
        return cls(labels_of(session, classifier_id), {x.id: x for x in former})

    @cached_property
    def _by_id(self) -> dict[int, Label]:
        return {label.id: label for label in self.live}

    @cached_property
    def ids(self) -> dict[str, int]:
        return {label.name: label.id for label in self.live}

    @cached_property
    def node_ids(self) -> dict[str, int]:
        """With those of the parents that have one. A parent that is no label is a former one."""
        former = {x.name: key for key, x in self.former.items() if x.merged_into is None}
        return {x: former[x] for x in nodes_of(self.ids) if x in former} | self.ids

    def follow(self, key: int) -> int:
        """The id of the label that it was merged into, or else its own."""
        while key in self.former and (merged_into := self.former[key].merged_into):
            key = merged_into
        return key

    def today(self, key: int) -> Label | None:
        """None if the classifier no longer has it."""
        return self._by_id.get(self.follow(key))

    def name(self, key: int) -> str:
        """A label that was removed keeps its last name."""
        label = self.today(key)
        return label.name if label else str(self.former[self.follow(key)].name)

    def names(self, keys: Iterable[int]) -> tuple[str, ...]:
        """Sorted, and without repeats."""
        return tuple(sorted(set(map(self.name, keys))))

    def of_version(self, version: Version) -> list[Label | None]:
        return [self.today(label["id"]) for label in version.labels]

    def names_of(self, version: Version) -> list[str]:
        """Today's, in the order of the version's head. Labels that were merged share one."""
        return [self.name(label["id"]) for label in version.labels]

    def ids_named(self, name: str) -> list[int]:
        """With those beneath it, if it is a parent."""
        return [key for key in (*self._by_id, *self.former) if within(self.name(key), name)]


def labels_of(session: Session, classifier_id: str) -> list[Label]:
    found = session.scalars(select(Label).filter_by(classifier_id=classifier_id))
    return sorted(found, key=lambda label: label.name)


def find_label(session: Session, classifier: ClassifierRow, name: str) -> Label:
    query = select(Label).filter_by(classifier_id=classifier.id, name=name)
    if (label := session.scalar(query)) is None:
        raise NotFoundError(ErrorCode.label_not_found(label=name, classifier=classifier.name))
    return label


def ensure(session: Session, classifier: ClassifierRow, names: Collection[str]) -> dict[str, int]:
    """Every label's id. A name that a former label had brings that one back, even from a merge.

    New ones are a person's, until a definition says otherwise.
    """
    labels = Labels.read(session, classifier.id)
    former = {x.name: x for x in labels.former.values()}
    since = classifier.example_revision + 1
    new = [
        Label(classifier_id=classifier.id, name=name, since=since, source="person")
        for name in sorted(set(names) - labels.ids.keys())
    ]
    for label in new:
        if label.name in former:
            label.id = former[label.name].id
            session.delete(former.pop(label.name))
    session.add_all(new)
    session.flush()
    _absorb(new, former.values())
    return labels.ids | {label.name: label.id for label in new}


def ids_for_test_set(
    session: Session, classifier_id: str, names: Collection[str]
) -> dict[str, int]:
    """A name stands for the label that is spelled like it, whatever the case. Any other gets an id
    too, which a later label of that name will take."""
    labels = Labels.read(session, classifier_id)
    known = {x.name: x.id for x in labels.former.values() if x.name} | labels.ids
    spelled = respelled(names, labels.ids)
    unknown = [
        Label(classifier_id=classifier_id, name=name)
        for name in sorted(set(names) - spelled.keys() - known.keys())
    ]
    session.add_all(unknown)  # Only to draw their ids.
    session.flush()
    known |= {label.name: label.id for label in unknown}
    for label in unknown:
        retire(session, label, test_only=True)
    return {name: known[spelled.get(name, name)] for name in names}


def rename(session: Session, label: Label, name: str) -> Label:
    """If another label has the name, the two are merged, and that one is returned."""
    own = {"classifier_id": label.classifier_id}
    if other := session.scalar(select(Label).filter_by(**own, name=name)):
        return other if other is label else _merge(session, label, other)
    label.name = name
    _absorb([label], session.scalars(select(FormerLabel).filter_by(**own)))
    return label


def _absorb(labels: Sequence[Label], former: Iterable[FormerLabel]) -> None:
    """Former labels that are spelled like one of these stand for it from now on."""
    by_spelling, names = {spelling_key(x.name): x.id for x in labels}, {x.name for x in labels}
    for old in former:
        if old.name and old.merged_into is None:
            old.merged_into = by_spelling.get(spelling_key(old.name))
        if old.name in names:
            old.name = None


def _merge(session: Session, label: Label, into: Label) -> Label:
    both = select(ExampleLabel.example_id).filter_by(label_id=into.id).correlate(None)
    moving = update(ExampleLabel).filter_by(label_id=label.id).values(label_id=into.id)
    session.connection().execute(moving.where(ExampleLabel.example_id.not_in(both)))
    into.description = into.description or label.description
    into.declared, into.since = into.declared or label.declared, max(into.since, label.since)
    into.source = "person" if label.source == "person" else into.source
    if into.weight is not None:
        into.weight += label.weight or 0
    retire(session, label, merged_into=into.id)
    return into


def retire(session: Session, label: Label, **columns: Any) -> None:
    session.add(
        FormerLabel(id=label.id, classifier_id=label.classifier_id, name=label.name, **columns)
    )
    session.delete(label)


def restore(
    session: Session, classifier: ClassifierRow, columns: Mapping[int, Mapping[str, Any]]
) -> dict[int, int]:
    """Today's id for each of these. A label that was dropped comes back, with its columns."""
    labels = Labels.read(session, classifier.id)
    if dropped := {labels.name(key): x for key, x in columns.items() if not labels.today(key)}:
        ensure(session, classifier, dropped)
        for label in labels_of(session, classifier.id):
            for column, value in dropped.get(label.name, {}).items():
                setattr(label, column, value)
    return {key: labels.follow(key) for key in columns}


def taught(session: Session, classifier_id: str) -> set[int]:
    """The ids of those that have an example."""
    own = select(Label.id).filter_by(classifier_id=classifier_id)
    return set(session.scalars(own.where(exists().where(ExampleLabel.label_id == Label.id))))


def drop_unused(session: Session, classifier_id: str) -> None:
    for label in _unused(session, classifier_id):
        retire(session, label)
    forget_descriptions(session, classifier_id)


def declare_unused(session: Session, classifier_id: str) -> None:
    """After an edit by someone who may not remove a label, even by taking its last example."""
    for label in _unused(session, classifier_id):
        label.declared = True


def _unused(session: Session, classifier_id: str) -> Sequence[Label]:
    unused = ~Label.declared & ~exists().where(ExampleLabel.label_id == Label.id)
    return session.scalars(select(Label).filter_by(classifier_id=classifier_id).where(unused)).all()


def forget_descriptions(session: Session, classifier_id: str) -> None:
    """Versions lose the descriptions of labels that are gone, as they lose removed texts."""
    kept = set(session.scalars(select(Label.id).filter_by(classifier_id=classifier_id)))
    for version in session.scalars(select(Version).filter_by(classifier_id=classifier_id)):
        if any(x["description"] and x["id"] not in kept for x in version.labels):
            version.labels = [
                x if x["id"] in kept else x | {"description": None} for x in version.labels
            ]
