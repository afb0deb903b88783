"""Store, list, label and erase a classifier's unlabelled texts."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.domain import limits
from handful.service.domain.commands import NewExample, NewText
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import ClassifierRecord
from handful.service.domain.target import Target
from handful.service.domain.texts import TextQuery, TextsRecord, Verdict
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models
from handful.service.serving.tokenising import tokenise
from handful.service.storage import examples, jobs, text_answers, texts
from handful.service.storage.classifiers import find, lock, revise
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier, Job, StoredExample
from handful.service.storage.text_answers import Answering
from handful.service.storage.text_tables import StoredText
from handful.service.usecases.examples import Examples

# Fewer may all be repeats by chance.
A_WHOLE_FILE = 10


@dataclass(frozen=True)
class Texts:
    database: Database
    models: Models
    examples: Examples
    settings: Settings
    deliver: Deliver

    def add(self, target: Target, new: Iterable[NewText]) -> tuple[ClassifierRecord, list[str]]:
        """The classifier, and any warnings."""
        with self.database.read() as session:
            find(session, target)
        notes: list[str] = []
        # Read to the end first: a fault then stores nothing, and no lock is held meanwhile.
        with TemporaryFile("w+") as spool:
            count = _spool(new, spool, self.settings)

            def edit(session: Session, classifier: Classifier) -> None:
                spool.seek(0)
                spooled = (NewText(*json.loads(line)) for line in spool)
                if texts.add(session, classifier, spooled, append=True) == count >= A_WHOLE_FILE:
                    notes.append("All these texts were stored already, and now count twice.")
                limits.check_text_total(texts.count(session, classifier.id), self.settings)

            return self.examples.edit(target, edit, erases=True), notes

    def remove(self, target: Target, ids: Collection[str] | None) -> ClassifierRecord:
        """None stands for all. Examples that were made from them stay."""

        def edit(session: Session, classifier: Classifier) -> None:
            texts.remove(session, classifier, ids)
            jobs.erase_copies_of_texts(session, classifier)

        return self.examples.edit(target, edit, erases=True, urgent=True)

    def judge(self, target: Target, verdicts: Sequence[Verdict]) -> ClassifierRecord:
        limits.check_count("texts", len(verdicts), self.settings.max_examples, "Send fewer.")
        with self.database.read() as session:
            classifier = find(session, target)
            found = texts.find(session, classifier, [x.id for x in verdicts])
            only_skips = not any(
                x.labelling or (not x.skip and _examples_of(session, found[x.id])) for x in verdicts
            )
        options = Options(**classifier.options)
        if options.long_text == "reject":
            labelled = [found[x.id] for x in verdicts if x.labelling]
            model = self.models.by_hash(classifier.checkpoint)
            tokenise("texts", labelled, model, options.for_build())
        if only_skips:  # Skips change no answer, so they need no build.
            with self.database.write() as session:
                classifier = lock(session, target)
                for verdict, text in _stored(session, classifier, verdicts):
                    texts.set_skipped(session, text, verdict.skip)
                return revise(session, classifier)

        def edit(session: Session, classifier: Classifier) -> None:
            options = Options(**classifier.options)
            for row, verdict in enumerate(verdicts):
                if given := verdict.labelling:
                    limits.check_labelling(f"texts[{row}].", given, options, self.settings)
            _apply(session, classifier, verdicts)

        return self.examples.edit(target, edit, erases=not all(x.labelling for x in verdicts))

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


def _spool(new: Iterable[NewText], spool: IO[str], settings: Settings) -> int:
    count = 0
    for count, x in enumerate(new, start=1):
        limits.check_text_total(count, settings)
        spool.write(json.dumps([x.text, x.text_pair, x.id, x.columns, x.drawn]) + "\n")
    if not count:
        raise InputError("texts: all of them are blank. Send some that are not.")
    return count


def _stored(
    session: Session, classifier: Classifier, verdicts: Sequence[Verdict]
) -> Iterator[tuple[Verdict, StoredText]]:
    """Of the verdicts on copies of one text, the last holds."""
    found = texts.find(session, classifier, [x.id for x in verdicts])
    yield from {found[x.id].digest: (x, found[x.id]) for x in verdicts}.values()


def _examples_of(session: Session, text: StoredText) -> Sequence[StoredExample]:
    same = select(StoredExample).filter_by(classifier_id=text.classifier_id, digest=text.digest)
    return session.scalars(same).all()


def _apply(session: Session, classifier: Classifier, verdicts: Sequence[Verdict]) -> None:
    new = []
    for verdict, text in _stored(session, classifier, verdicts):
        texts.set_skipped(session, text, verdict.skip)
        if verdict.skip:
            continue
        given, existing = verdict.labelling, _examples_of(session, text)
        for example in existing:
            if given:
                examples.relabel(session, example, given)
            else:
                session.delete(example)
        if given and not existing:
            new.append(
                NewExample(
                    text=text.text,
                    text_pair=text.text_pair,
                    labels=given.labels,
                    out_of_scope=given.out_of_scope,
                )
            )
    examples.add(session, classifier.id, new)
