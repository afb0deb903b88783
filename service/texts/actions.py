"""Store, list, label and erase a classifier's unlabelled texts."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from handful.core.checks import check_fields
from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.classifiers import (
    ClassifierReply,
    ClassifierRow,
    Target,
    check_match,
    describe,
    find,
    labels,
    lock,
)
from handful.service.examples import Examples, Unchanged, check_labelling, label_counts, staging
from handful.service.jobs import Deliver, Job, erase_copies_of_texts, queue
from handful.service.models import Models, tokenise
from handful.service.platform import limits
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.texts import text_predictions
from handful.service.texts.additions import Addition
from handful.service.texts.labellers import has_receipt, keep_receipt
from handful.service.texts.schemas import NewText, TextFilter, TextPage, Verdict
from handful.service.texts.store import find_texts, texts_job
from handful.service.texts.text_changes import TextChange, changing_texts
from handful.service.texts.text_predictions import ServingVersion
from handful.service.texts.verdicts import VerdictPlan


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
    ) -> tuple[ClassifierReply, Addition]:
        """`new` is read more than once. `read_columns` held the texts in their file."""
        with self._changing(target) as change:
            if not any(True for _ in new):
                raise InputError(ErrorCode.texts_blank(field="texts"))
            kinds = Options(**change.classifier.options).fields
            check_fields("texts", (x.text for x in new), kinds)
            with self.database.read() as session:
                found = Addition.of(session, change.classifier, new, keep_repeats=keep_repeats)
            limits.check_text_total(change.classifier.text_count + found.growth, self.settings)
            found.stage(change)

            def edit(session: Session, classifier: ClassifierRow) -> Unchanged | None:
                found.publish(session, classifier, change)
                if read_columns:
                    classifier.read_columns = classifier.read_columns or dict(read_columns)
                if not found.rows:
                    return Unchanged()
                counts = {"texts": len(found.rows), "replaced": len(found.replaced)}
                audit.record(session, classifier, "texts.added", **counts)
                return None

            return self.examples.edit(target, edit, erases=bool(found.replaced)), found

    def remove(
        self, target: Target, chosen: Collection[str] | TextFilter
    ) -> tuple[ClassifierReply, int]:
        """By id, or all that a list would show. Examples that were made from them stay."""
        with self._changing(target) as change:
            with self.database.read() as session:
                if isinstance(chosen, TextFilter):
                    ids = text_predictions.matching(session, find(session, target), chosen)
                else:
                    ids = [x.id for x in find_texts(session, change.classifier, chosen).values()]
            change.remove(ids)

            def edit(session: Session, classifier: ClassifierRow) -> Unchanged | None:
                if not ids:
                    return Unchanged()
                change.publish(session, classifier)
                erase_copies_of_texts(session, classifier)
                audit.record(session, classifier, "texts.removed", texts=len(ids))
                return None

            return self.examples.edit(target, edit, erases=True, urgent=True), len(ids)

    @contextmanager
    def _changing(self, target: Target) -> Iterator[TextChange]:
        with self.database.read() as session:
            classifier = check_match(find(session, target), target)
        with changing_texts(self.database, classifier) as change:
            yield change

    def label(
        self, target: Target, caller: Caller, verdicts: Sequence[Verdict], receipt: str | None
    ) -> ClassifierReply:
        """Of the requests with one `receipt`, only the first does anything."""
        limits.check_count("texts", len(verdicts), self.settings.max_examples, "Send fewer.")
        with self.database.read() as session:
            if has_receipt(session, before := find(session, target), receipt):
                return describe(session, before)
            plan = self._plan(session, before, caller, verdicts)
        if (options := Options(**before.options)).long_text == "reject":
            tokenise("texts", plan.new, self.models.by_hash(before.checkpoint), options)

        def edit(session: Session, classifier: ClassifierRow) -> Unchanged | None:
            if has_receipt(session, classifier, receipt):
                return Unchanged()
            if receipt:
                keep_receipt(session, classifier, receipt)
            current = plan.holds_for(classifier)
            held = plan if current else self._plan(session, classifier, caller, verdicts)
            _record_verdicts(session, classifier, verdicts)
            changed = held.apply(session, classifier, staged)
            if not caller.may("write"):
                labels.declare_unused(session, classifier.id)
            return None if changed else Unchanged()

        with staging(self.database, target.tenant, plan.new) as staged:
            with self.database.read() as session:  # Staging takes long enough for another edit.
                latest = find(session, target)
                if not (plan.holds_for(latest) or has_receipt(session, latest, receipt)):
                    plan = self._plan(session, latest, caller, verdicts)
            undoes = any(x.undo for x in verdicts)
            return self.examples.edit(target, edit, erases=undoes)

    def _plan(
        self,
        session: Session,
        classifier: ClassifierRow,
        caller: Caller,
        verdicts: Sequence[Verdict],
    ) -> VerdictPlan:
        """Of the verdicts on copies of one text, the last holds."""
        options = Options(**classifier.options)
        for row, verdict in enumerate(verdicts):
            if given := verdict.labelling:
                check_labelling(f"texts[{row}].", given, options, self.settings)
        found = find_texts(session, classifier, [x.id for x in verdicts])
        by_digest = {found[x.id].digest: (x, found[x.id]) for x in verdicts}
        return VerdictPlan.plan(session, classifier, by_digest, caller)

    def refresh(self, target: Target) -> str | None:
        """The job that the texts' predictions wait for, or None if they are current."""
        with self.database.read() as session:
            classifier = find(session, target)
            if (serving := ServingVersion.of(session, classifier)) is None:
                return classifier.job if session.get_one(Job, classifier.job).active else None
            if running := texts_job(session, classifier, serving.stamp):
                return running.id
            if not (count := text_predictions.count_lacking(session, serving)):
                return None
        with self.database.write() as session:
            classifier = lock(session, target)
            job = texts_job(session, classifier, serving.stamp) or queue(
                session,
                classifier,
                self.settings,
                "texts",
                version=serving.version,
                total=count,
                details={"stamp": serving.stamp},
            )
        self.deliver(job.id)
        return job.id

    def page(
        self, target: Target, asked: TextFilter, cursor: str | None, limit: int, job: str | None
    ) -> TextPage:
        with self.database.read() as session:
            return text_predictions.page(session, find(session, target), asked, cursor, limit, job)


def _record_verdicts(
    session: Session, classifier: ClassifierRow, verdicts: Sequence[Verdict]
) -> None:
    given = [x.labelling for x in verdicts if x.labelling]
    counts = {"labelled": len(given), "skipped": sum(x.skip for x in verdicts)}
    counts["undone"] = sum(x.undo for x in verdicts)
    audit.record(session, classifier, "texts.labelled", label_counts(given), **counts)
