"""Read and edit a classifier's examples and labels. Every edit asks for a new version."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.core.data.tokens import digest
from handful.core.options import Options
from handful.service.domain import limits
from handful.service.domain.commands import Definition, LabelChange, Labelling, NewExample, NewText
from handful.service.domain.jobs import Deliver
from handful.service.domain.options import Source
from handful.service.domain.records import ClassifierRecord, ExampleRecord, PageRecord
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models
from handful.service.serving.tokenising import tokenise
from handful.service.storage import (
    embeddings,
    example_edits,
    examples,
    labels,
    removal,
    samples,
    shares,
    texts,
)
from handful.service.storage.classifiers import find, lock, revise
from handful.service.storage.database import Database
from handful.service.storage.jobs import queue_build
from handful.service.storage.labelled_texts import staging
from handful.service.storage.tables import Classifier


class Unchanged:
    """What an edit returns if it changed nothing that a build learns from."""


@dataclass(frozen=True)
class Examples:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def page(
        self,
        target: Target,
        cursor: str | None,
        limit: int,
        label: str | None,
        search: str | None,
        source: Source | None,
    ) -> PageRecord[ExampleRecord]:
        with self.database.read() as session:
            return examples.page(
                session, find(session, target), cursor, limit, label, search, source
            )

    def definition(self, target: Target) -> Definition:
        """What creates the same classifier. Of the stored texts, that takes only those that a
        build learns from and those that were drawn."""
        with self.database.read() as session:
            classifier = find(session, target)
            records = examples.read(session, classifier)
            own = labels.labels_of(session, classifier.id)
            key = embeddings.build_key(classifier)
            sample = samples.first(session, classifier.id, key)
            sample += samples.drawn(session, classifier.id, key)
            stored = texts.by_id(session, sorted({x.id for x in sample}))
        return Definition(
            name=classifier.name,
            model=classifier.model,
            options=Options(**classifier.options),
            examples=as_new(records),
            descriptions={x.name: x.description for x in own if x.description},
            label_shares=shares.setting(classifier, own),
            labels=[x.name for x in own if x.declared],
            texts=[NewText(x.text, x.text_pair, x.public_id, drawn=x.drawn) for x in stored],
        )

    def add(self, target: Target, new: Sequence[NewExample]) -> ClassifierRecord:
        with self.database.read() as session:
            classifier = find(session, target)
        options = Options(**classifier.options)
        limits.check_examples(new, options, self.settings)
        if options.long_text == "reject":
            model = self.models.by_hash(classifier.checkpoint)
            tokenise("examples", new, model, options.for_build())

        def edit(session: Session, locked: Classifier) -> None:
            if locked.options != classifier.options:  # Replaced in the meantime.
                limits.check_examples(new, Options(**locked.options), self.settings)
            example_edits.add(session, locked, new, staged)

        with staging(self.database, target.tenant, new) as staged:
            return self.edit(target, edit, erases=any(x.id for x in new))

    def relabel(
        self, target: Target, example_id: str, change: Labelling, source: Source
    ) -> ClassifierRecord:
        def edit(session: Session, classifier: Classifier) -> None:
            limits.check_labelling("", change, Options(**classifier.options), self.settings)
            example = examples.find(session, classifier, example_id)
            example_edits.relabel(session, classifier, example.id, change, source)

        return self.edit(target, edit)

    def remove(self, target: Target, example_id: str) -> ClassifierRecord:
        def edit(session: Session, classifier: Classifier) -> None:
            example = examples.find(session, classifier, example_id)
            example_edits.remove_ids(session, classifier, [example.id])

        return self.edit(target, edit, erases=True, urgent=True)

    def add_label(self, target: Target, name: str, description: str | None) -> ClassifierRecord:
        """One that is there already will now stay without examples too."""
        limits.check_characters("label", name, self.settings.max_label_characters)
        limits.check_characters("description", description, self.settings.max_text_characters)

        def edit(session: Session, classifier: Classifier) -> None:
            labels.ensure(session, classifier, [name])
            label = labels.find_label(session, classifier, name)
            label.declared, label.description = True, description or label.description
            label.source = "person"

        return self.edit(target, edit)

    def change_label(self, target: Target, change: LabelChange) -> ClassifierRecord:
        limits.check_characters("name", change.name, self.settings.max_label_characters)
        limits.check_characters(
            "description", change.description, self.settings.max_text_characters
        )

        def edit(session: Session, classifier: Classifier) -> None:
            label = labels.find_label(session, classifier, change.label)
            label = labels.rename(session, label, change.name or label.name)
            if change.description is not None:
                label.description, label.source = change.description or None, "person"

        return self.edit(target, edit)

    def remove_label(self, target: Target, name: str) -> ClassifierRecord:
        def edit(session: Session, classifier: Classifier) -> None:
            label = labels.find_label(session, classifier, name)
            if not classifier.options["multi_label"]:
                example_edits.remove(session, classifier, examples.with_label(label))
            labels.retire(session, label)

        return self.edit(target, edit, erases=True, urgent=True)

    def edit(
        self,
        target: Target,
        edit: Callable[[Session, Classifier], Unchanged | None],
        *,
        erases: bool = False,
        urgent: bool = False,
    ) -> ClassifierRecord:
        """Run `edit` on the locked classifier, and ask for a build."""
        with self.database.change(urgent=urgent) as session:
            classifier = lock(session, target)
            if edit(session, classifier) is None:
                session.flush()
                labels.drop_unused(session, classifier.id)
                limits.check_totals(*examples.totals(session, classifier.id), self.settings)
                shares.weigh_new_labels(session, classifier)
                classifier.edited = True
                queue_build(session, classifier, self.settings)
            record = revise(session, classifier)
        self.deliver(record.job)
        if erases:
            removal.purge(self.database, target.tenant)
            self.database.empty_journal()
        return record


def as_new(records: Sequence[ExampleRecord]) -> list[NewExample]:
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
        NewExample(
            id=x.public_id,
            text=x.example.text,
            text_pair=x.example.text_pair,
            labels=x.example.labels,
            out_of_scope=x.example.out_of_scope,
            correction=x.id in corrections,
            picked=x.example.picked,
        )
        for x in records
    ]
