"""Start teaching, report a teacher's work, and remove its answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.core.trust.cascade import Ledger
from handful.service.classifiers import (
    BY_PEOPLE,
    ClassifierReply,
    ClassifierRow,
    Labels,
    StoredExample,
    Target,
    check_teacher,
    find,
    lock,
    teacher_of,
)
from handful.service.examples import Examples, Unchanged, count_taught, edits, examples_by_id
from handful.service.jobs import Deliver, Job, JobReply, describe_job, queue, record_start
from handful.service.platform import limits
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError
from handful.service.platform.settings import Settings
from handful.service.teachers import store
from handful.service.teachers.schemas import (
    BesidePeople,
    Differing,
    Disagreement,
    TeacherReport,
    UsagePeriod,
)
from handful.service.teachers.tables import CascadeRow, TeacherAnswer, TeacherHour

DIFFERING_SHOWN = 20
HOURS_UP_TO = timedelta(days=3)


@dataclass(frozen=True)
class Teaching:
    database: Database
    examples: Examples
    settings: Settings
    deliver: Deliver

    def teach(self, target: Target, count: int) -> JobReply:
        """Asking again while it runs gives the same job, so that a retry spends nothing more."""
        limits.check_count("count", count, store.most_examples(self.settings), "Ask for fewer.")
        with self.database.write() as session:
            classifier = lock(session, target)
            if not classifier.teacher:
                raise ConflictError(ErrorCode.teacher_required())
            check_teacher(teacher_of(classifier), target.tenant, self.settings)
            if not classifier.text_count:
                raise InputError(ErrorCode.no_stored_texts(classifier=target.name))
            same = select(Job).filter_by(
                classifier_id=classifier.id, kind="teaching", finished_at=None
            )
            if job := session.scalar(same):
                audit.unchanged()
            else:
                job = queue(session, classifier, self.settings, "teaching", total=count)
                record_start(session, classifier, job)
        self.deliver(job.id)
        return describe_job(job, classifier.name, self.settings)

    def forget(self, target: Target) -> tuple[ClassifierReply, int]:
        """The teacher's examples go, and the cascade starts over."""
        erased = 0

        def edit(session: Session, classifier: ClassifierRow) -> Unchanged | None:
            nonlocal erased
            erased = count_taught(session, classifier.id)
            for label in Labels.read(session, classifier.id).live if erased else ():
                label.declared = True  # Or one that only the teacher had taught would go too.
            edits.remove(session, classifier, ~BY_PEOPLE)
            for table in (TeacherAnswer, CascadeRow):
                session.execute(delete(table).filter_by(classifier_id=classifier.id))
            audit.record(session, classifier, "teacher.forgotten", examples=erased)
            return None if erased else Unchanged()

        return self.examples.edit(target, edit, erases=True, urgent=True), erased

    def id_of(self, target: Target) -> str:
        with self.database.read() as session:
            return find(session, target).id

    def report(self, target: Target) -> TeacherReport:
        with self.database.read() as session:
            classifier = find(session, target)
            setting = teacher_of(classifier)
            row = session.get(CascadeRow, classifier.id)
            own = select(TeacherHour).filter_by(classifier_id=classifier.id)
            periods = _periods(session.scalars(own.order_by(TeacherHour.start)).all())
            totals = sum(periods.values(), Counter[str]())
            ledger = Ledger(**row.ledger) if row else Ledger(budget=1)
            current = setting and ledger.budget == setting.max_disagreement
            threshold = ledger.policy.threshold if current else None
            count = ledger.requests
            return TeacherReport(
                **totals,
                teacher=setting,
                offered=self.settings.teachers_of(target.tenant),
                model=row and row.model,
                state="off" if not setting else "learning" if threshold is None else "answering",
                threshold=threshold,
                audit=None if threshold is None else ledger.audit,
                local_share=totals["local"] / totals["requests"] if totals["requests"] else None,
                calls_today=store.calls_today(session, classifier.id),
                disagreement=Disagreement(
                    requests=count,
                    estimate=min(ledger.estimate, ledger.bound) / count if count else None,
                    bound=ledger.bound / count if count else None,
                ),
                drifts=ledger.drifts,
                fault=row and row.fault,
                examples=count_taught(session, classifier.id),
                people=_beside_people(session, classifier),
                periods=[UsagePeriod(start=start, **x) for start, x in periods.items()],
            )


def _periods(hours: Sequence[TeacherHour]) -> dict[datetime, Counter[str]]:
    by_day = bool(hours) and hours[-1].start - hours[0].start > HOURS_UP_TO
    found: dict[datetime, Counter[str]] = {}
    for x in hours:
        start = x.start.replace(hour=0) if by_day else x.start
        found.setdefault(start, Counter()).update(x.tallies, calls=x.calls)
    return found


def _beside_people(session: Session, classifier: ClassifierRow) -> BesidePeople:
    labels = Labels.read(session, classifier.id)
    theirs = select(StoredExample.digest).where(
        StoredExample.classifier_id == classifier.id, BY_PEOPLE
    )
    own = select(TeacherAnswer.digest, TeacherAnswer.label_ids).filter_by(
        classifier_id=classifier.id
    )
    rows = session.execute(own.where(TeacherAnswer.digest.in_(theirs)))
    taught = {key: set(map(labels.follow, ids)) for key, ids in rows if ids is not None}
    outlines = edits.outlines(session, classifier.id, BY_PEOPLE) if taught else []
    latest = {
        x.digest: x.answer
        for x in sorted(outlines, key=lambda x: x.answer.revision)
        if x.digest in taught
    }
    differing = {
        x.id: key
        for key, x in latest.items()
        if x.label_ids is None or {*x.label_ids} != taught[key]
    }
    shown = examples_by_id(session, classifier, sorted(differing)[-DIFFERING_SHOWN:])
    items = [
        Differing(
            text=x.example.text,
            text_pair=x.example.text_pair,
            person=None if x.example.out_of_scope else list(x.example.labels),
            teacher=list(labels.names(taught[differing[key]])),
        )
        for key, x in reversed(shown.items())
    ]
    return BesidePeople(texts=len(latest), differing=len(differing), items=items)
