"""Read and edit a classifier's examples and labels. Every edit asks for a new version."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.core.options import Options
from handful.service.classifiers import (
    ClassifierReply,
    ClassifierRow,
    Source,
    StoredExample,
    Target,
    branches,
    find,
    labels,
    lock,
    place_new_labels,
    queue_build,
    revise,
    weigh_new_labels,
)
from handful.service.examples import edits, labelled_texts
from handful.service.examples.checks import check_examples, check_labelling, check_totals
from handful.service.examples.labelled_texts import staging
from handful.service.examples.parsed import Labelled, LabelledExample, label_counts
from handful.service.examples.schemas import ExampleReply, LabelChange
from handful.service.examples.store import (
    count_examples_and_labels,
    examples_by_id,
    find_example,
    page_of_examples,
    with_label,
)
from handful.service.examples.taught import add_any, among_labels, count_taught, make_room
from handful.service.jobs import Deliver
from handful.service.models import Models, tokenise
from handful.service.platform import limits
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings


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
        author: str | None,
    ) -> Page[ExampleReply]:
        with self.database.read() as session:
            return page_of_examples(
                session, find(session, target), cursor, limit, label, search, source, author
            )

    def add(self, target: Target, new: Sequence[LabelledExample]) -> ClassifierReply:
        with self.database.read() as session:
            classifier = find(session, target)
        options = Options(**classifier.options)
        check_examples(new, options, self.settings)
        if options.long_text == "reject":
            model = self.models.by_hash(classifier.checkpoint)
            tokenise("examples", new, model, options)

        def edit(session: Session, locked: ClassifierRow) -> None:
            if locked.options != classifier.options:  # Replaced in the meantime.
                check_examples(new, Options(**locked.options), self.settings)
            add_any(session, locked, new, staged)
            audit.record(session, locked, "examples.added", label_counts(new), examples=len(new))

        with staging(self.database, target.tenant, new) as staged:
            return self.edit(target, edit, erases=any(x.id or x.source == "teacher" for x in new))

    def relabel(
        self, target: Target, example_id: str, change: Labelled, source: Source
    ) -> ClassifierReply:
        def edit(session: Session, classifier: ClassifierRow) -> None:
            check_labelling("", change, Options(**classifier.options), self.settings)
            example = find_example(session, classifier, example_id)
            given = change
            if source == "teacher":
                given = among_labels(change, labels.Labels.read(session, classifier.id).ids)
            change_made = {"from": _labels_of(session, classifier, example), "to": given.labels}
            audit.record(
                session, classifier, "examples.relabelled", {"labels": change_made}, examples=1
            )
            edits.relabel(session, classifier, example.id, given, source)

        return self.edit(target, edit)

    def remove(self, target: Target, example_id: str) -> ClassifierReply:
        def edit(session: Session, classifier: ClassifierRow) -> None:
            example = find_example(session, classifier, example_id)
            named = {"labels": _labels_of(session, classifier, example)}
            audit.record(session, classifier, "examples.removed", named, examples=1)
            edits.remove_ids(session, classifier, [example.id])

        return self.edit(target, edit, erases=True, urgent=True)

    def add_label(self, target: Target, name: str, description: str | None) -> ClassifierReply:
        """One that is there already will now stay without examples too."""
        limits.check_label("label", name, self.settings)
        limits.check_characters("description", description, self.settings.max_text_characters)

        def edit(session: Session, classifier: ClassifierRow) -> None:
            labels.ensure(session, classifier, [name])
            label = labels.find_label(session, classifier, name)
            label.declared, label.description = True, description or label.description
            label.source = "person"
            audit.record(session, classifier, "label.added", {"label": name})

        return self.edit(target, edit)

    def change_label(self, target: Target, change: LabelChange) -> ClassifierReply:
        limits.check_label("name", change.name, self.settings)
        limits.check_characters(
            "description", change.description, self.settings.max_text_characters
        )

        def edit(session: Session, classifier: ClassifierRow) -> None:
            name = change.name or change.label
            branch = branches.find_branch(session, classifier, change.label)
            names = branches.moved_names(branch, change.label, name)
            for new in names.values():
                limits.check_label("name", new, self.settings)
            if name != change.label:
                others = {
                    x.name for x in labels.labels_of(session, classifier.id) if x not in names
                }
                action = "label.renamed" if others.isdisjoint(names.values()) else "label.merged"
                audit.record(
                    session, classifier, action, {"label": {"from": change.label, "to": name}}
                )
            elif "description" not in change.model_fields_set:
                audit.unchanged()
            branches.rename_all(session, classifier.id, names)
            if "description" in change.model_fields_set:
                label = labels.find_label(session, classifier, name)
                label.description, label.source = change.description or None, "person"
                audit.record(session, classifier, "label.described", {"label": name})

        return self.edit(target, edit)

    def remove_label(self, target: Target, name: str) -> ClassifierReply:
        def edit(session: Session, classifier: ClassifierRow) -> None:
            label = labels.find_label(session, classifier, name)
            count = len(edits.outlines(session, classifier.id, with_label(label)))
            audit.record(session, classifier, "label.removed", {"label": name}, examples=count)
            if not classifier.options["multi_label"]:
                edits.remove(session, classifier, with_label(label))
            labels.retire(session, label)

        return self.edit(target, edit, erases=True, urgent=True)

    def edit(
        self,
        target: Target,
        edit: Callable[[Session, ClassifierRow], Unchanged | None],
        *,
        erases: bool = False,
        urgent: bool = False,
    ) -> ClassifierReply:
        """Run `edit` on the locked classifier, and ask for a build."""
        with self.database.change(urgent=urgent) as session:
            classifier = lock(session, target)
            taught = count_taught(session, classifier.id)
            if edit(session, classifier) is None:
                session.flush()
                if taught and count_taught(session, classifier.id) <= taught:  # People come first.
                    make_room(session, classifier, self.settings.max_examples, taught)
                labels.drop_unused(session, classifier.id)
                check_totals(*count_examples_and_labels(session, classifier.id), self.settings)
                weigh_new_labels(session, classifier)
                place_new_labels(session, classifier)
                classifier.edited = True
                queue_build(session, classifier, self.settings)
            else:
                audit.unchanged()
            record = revise(session, classifier)
        self.deliver(record.job)
        if erases:
            labelled_texts.purge_unused(self.database, target.tenant)
            self.database.empty_journal()
        return record


def _labels_of(
    session: Session, classifier: ClassifierRow, example: StoredExample
) -> Sequence[str]:
    return examples_by_id(session, classifier, [example.id])[example.id].example.labels
