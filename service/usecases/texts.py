"""Store, list, label and erase a classifier's unlabelled texts."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.core.options import Options
from handful.core.sharing import paced
from handful.service.domain import limits
from handful.service.domain.commands import NewText
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import ClassifierRecord
from handful.service.domain.target import Target
from handful.service.domain.texts import TextQuery, TextsRecord, Verdict
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models
from handful.service.serving.tokenising import tokenise
from handful.service.storage import jobs, text_answers, texts
from handful.service.storage.classifiers import check_match, find, lock
from handful.service.storage.database import Database
from handful.service.storage.labelled_texts import staging
from handful.service.storage.tables import Classifier, Job
from handful.service.storage.text_additions import Addition, NewTexts
from handful.service.storage.text_answers import Answering
from handful.service.storage.text_changes import TextChange, changing_texts
from handful.service.storage.verdicts import Judging
from handful.service.usecases.examples import Examples, Unchanged


@dataclass(frozen=True)
class TextsAdded:
    record: ClassifierRecord
    added: int
    """With those that replaced a text."""
    repeats: int


@dataclass(frozen=True)
class Texts:
    database: Database
    models: Models
    examples: Examples
    settings: Settings
    deliver: Deliver

    def add(
        self,
        target: Target,
        new: Iterable[NewText],
        *,
        keep_repeats: bool = False,
        read_columns: Mapping[str, Any] | None = None,
    ) -> TextsAdded:
        """`read_columns` are those of its file that held the texts."""
        with self.database.read() as session:
            find(session, target)
        # Read to the end first, so that a fault stores nothing.
        with TemporaryFile("w+") as spool:
            spooled = _spool(new, spool, self.settings)
            with self._changing(target) as change:
                with self.database.read() as session:
                    found = Addition.of(
                        session, change.classifier, spooled, keep_repeats=keep_repeats
                    )
                limits.check_text_total(change.classifier.text_count + found.growth, self.settings)
                found.stage(change)

                def edit(session: Session, classifier: Classifier) -> Unchanged | None:
                    found.publish(session, classifier, change)
                    if read_columns:
                        classifier.read_columns = classifier.read_columns or dict(read_columns)
                    return None if found.rows else Unchanged()

                record = self.examples.edit(target, edit, erases=bool(found.replaced))
        return TextsAdded(record, len(found.rows), found.repeats)

    def remove(
        self, target: Target, chosen: Collection[str] | TextQuery
    ) -> tuple[ClassifierRecord, int]:
        """By id, or all that a list would show. Examples that were made from them stay."""
        with self._changing(target) as change:
            with self.database.read() as session:
                if isinstance(chosen, TextQuery):
                    ids = text_answers.matching(session, find(session, target), chosen)
                else:
                    ids = [x.id for x in texts.find(session, change.classifier, chosen).values()]
            change.remove(ids)

            def edit(session: Session, classifier: Classifier) -> Unchanged | None:
                if not ids:
                    return Unchanged()
                change.publish(session, classifier)
                jobs.erase_copies_of_texts(session, classifier)
                return None

            return self.examples.edit(target, edit, erases=True, urgent=True), len(ids)

    @contextmanager
    def _changing(self, target: Target) -> Iterator[TextChange]:
        with self.database.read() as session:
            classifier = check_match(find(session, target), target)
        with changing_texts(self.database, classifier) as change:
            yield change

    def judge(self, target: Target, verdicts: Sequence[Verdict]) -> ClassifierRecord:
        limits.check_count("texts", len(verdicts), self.settings.max_examples, "Send fewer.")
        with self.database.read() as session:
            plan = self._plan(session, before := find(session, target), verdicts)
        if (options := Options(**before.options)).long_text == "reject":
            tokenise("texts", plan.new, self.models.by_hash(before.checkpoint), options.for_build())

        def edit(session: Session, classifier: Classifier) -> Unchanged | None:
            held = plan if plan.holds_for(classifier) else self._plan(session, classifier, verdicts)
            return None if held.apply(session, classifier, staged) else Unchanged()

        with staging(self.database, target.tenant, plan.new) as staged:
            with self.database.read() as session:  # Staging takes long enough for another edit.
                if not plan.holds_for(current := find(session, target)):
                    plan = self._plan(session, current, verdicts)
            undoes = any(not x.labelling and not x.skip for x in verdicts)
            return self.examples.edit(target, edit, erases=undoes)

    def _plan(
        self, session: Session, classifier: Classifier, verdicts: Sequence[Verdict]
    ) -> Judging:
        """Of the verdicts on copies of one text, the last holds."""
        options = Options(**classifier.options)
        for row, verdict in enumerate(verdicts):
            if given := verdict.labelling:
                limits.check_labelling(f"texts[{row}].", given, options, self.settings)
        found = texts.find(session, classifier, [x.id for x in verdicts])
        by_digest = {found[x.id].digest: (x, found[x.id]) for x in verdicts}
        return Judging.plan(session, classifier, by_digest)

    def refresh(self, target: Target) -> str | None:
        """The job that the texts' predictions wait for, or None if they are current."""
        with self.database.read() as session:
            classifier = find(session, target)
            if (answering := Answering.of(session, classifier)) is None:
                return classifier.job if session.get_one(Job, classifier.job).active else None
            if running := jobs.texts_job(session, classifier, answering.stamp):
                return running.id
            if not (count := text_answers.count_lacking(session, answering)):
                return None
        with self.database.write() as session:
            classifier = lock(session, target)
            job = jobs.texts_job(session, classifier, answering.stamp) or jobs.queue(
                session,
                classifier,
                self.settings,
                "texts",
                version=answering.version,
                total=count,
                details={"stamp": answering.stamp},
            )
        self.deliver(job.id)
        return job.id

    def page(self, target: Target, query: TextQuery, job: str | None) -> TextsRecord:
        with self.database.read() as session:
            return text_answers.page(session, find(session, target), query, job)


def _spool(new: Iterable[NewText], spool: IO[str], settings: Settings) -> NewTexts:
    count = 0
    for count, x in enumerate(new, start=1):
        limits.check_text_total(count, settings)
        spool.write(json.dumps([x.text, x.text_pair, x.id, x.columns, x.drawn]) + "\n")
    if not count:
        raise InputError("texts: all of them are blank. Send some that are not.")

    def read() -> Iterator[NewText]:
        spool.seek(0)
        return (NewText(*json.loads(line)) for line in paced(spool))

    return read
