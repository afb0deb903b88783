"""Read and edit a classifier's examples. Every edit asks for a new version."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.service import limits
from handful.service.errors import NotFoundError
from handful.service.models import Models
from handful.service.replies import ClassifierReply, ExampleReply, Page
from handful.service.requests import ExampleChange, NewExamples, Options
from handful.service.settings import Settings
from handful.service.storage import examples
from handful.service.storage.classifiers import Target, find, lock
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier, StoredExample
from handful.service.usecases.classifiers import revised
from handful.service.usecases.jobs import queue_build


@dataclass(frozen=True)
class Examples:
    database: Database
    models: Models
    settings: Settings

    def page(self, target: Target, cursor: str | None, limit: int) -> Page[ExampleReply]:
        with self.database.read() as session:
            query = examples.labelled(find(session, target).id)
            later = query.where(StoredExample.id > int(cursor or 0))
            rows = session.execute(later.limit(limit + 1)).all()
        items = [
            ExampleReply(id=x.public_id, text=x.text, text_pair=x.text_pair, label=label.name)
            for x, label in rows[:limit]
        ]
        return Page(items=items, next_cursor=str(rows[limit - 1][0].id) if rows[limit:] else None)

    def add(self, target: Target, new: NewExamples) -> ClassifierReply:
        limits.check_examples(new.examples, self.settings)
        with self.database.read() as session:
            classifier = find(session, target)
        options = Options(**classifier.options)
        if options.long_text == "reject":
            model = self.models.by_hash(classifier.checkpoint)
            limits.tokenise("examples", new.examples, model, options)
        with self.database.change() as session:
            classifier = lock(session, target)
            examples.add(session, classifier.id, new.examples)
            return self._rebuild(session, classifier)

    def relabel(self, target: Target, example_id: str, change: ExampleChange) -> ClassifierReply:
        limits.check_characters("label", change.label, self.settings.max_label_characters)
        with self.database.change() as session:
            classifier = lock(session, target)
            examples.relabel(session, _find(session, classifier, example_id), change.label)
            return self._rebuild(session, classifier)

    def remove(self, target: Target, example_id: str) -> ClassifierReply:
        with self.database.change() as session:
            classifier = lock(session, target)
            session.delete(_find(session, classifier, example_id))
            session.flush()
            return self._rebuild(session, classifier)

    def _rebuild(self, session: Session, classifier: Classifier) -> ClassifierReply:
        examples.drop_unused_labels(session, classifier.id)
        limits.check_totals(*examples.totals(session, classifier.id), self.settings)
        classifier.edited = True
        queue_build(session, classifier, self.settings)
        return revised(session, classifier)


def _find(session: Session, classifier: Classifier, example_id: str) -> StoredExample:
    query = select(StoredExample).filter_by(classifier_id=classifier.id, public_id=example_id)
    if (example := session.scalar(query)) is None:
        raise NotFoundError(
            f"There is no example {example_id!r}. "
            f"GET /v1/classifiers/{classifier.name}/examples lists them."
        )
    return example
