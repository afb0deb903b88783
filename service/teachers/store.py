"""Keep a cascade's ledger, its tallies and the teacher's answers. Writers hold the lock."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from handful.core.data.tokens import Text
from handful.core.trust.cascade import Ledger
from handful.service.classifiers import (
    ClassifierRow,
    Labels,
    StoredExample,
    TeacherSetting,
    queue_build,
)
from handful.service.examples import (
    Labelled,
    LabelledExample,
    Staged,
    add_any,
    count_taught,
    edits,
    make_room,
)
from handful.service.jobs import Job
from handful.service.platform.database import audit, bulk
from handful.service.platform.database.tables import now
from handful.service.platform.errors import OverloadedError
from handful.service.platform.settings import Settings
from handful.service.teachers.tables import CascadeRow, TeacherAnswer, TeacherHour
from handful.service.teachers.task import Said, Task

KEPT_FOR = timedelta(days=90)
MOST_ANSWERS = 20_000
# A build is due once the teacher's examples have grown by this share, and by this many.
GROWTH, LEAST_NEW = 0.2, 24


class Known(NamedTuple):
    """An answer that needs no call."""

    label_ids: Sequence[int] | None
    """None if it was dropped, or if a person marked the text out of scope."""
    chances: Mapping[int, float]
    by_person: bool


def most_examples(settings: Settings) -> int:
    return settings.max_examples // 4


def is_due(unbuilt: int, taught: int) -> bool:
    return unbuilt >= max(LEAST_NEW, GROWTH * (taught - unbuilt))


def cascade_of(
    session: Session, classifier_id: str, setting: TeacherSetting, fingerprint: str
) -> CascadeRow:
    """It starts afresh under another teacher or another budget."""
    fresh = Ledger(budget=setting.max_disagreement).model_dump()
    if (row := session.get(CascadeRow, classifier_id)) is None:
        row = CascadeRow(
            classifier_id=classifier_id, fingerprint=fingerprint, ledger=fresh, unbuilt=0
        )
        session.add(row)
    elif row.fingerprint != fingerprint:
        start_over(session, row, None)
    if row.fingerprint != fingerprint or row.ledger["budget"] != setting.max_disagreement:
        row.fingerprint, row.ledger = fingerprint, fresh
    return row


def start_over(session: Session, row: CascadeRow, model: str | None) -> None:
    """Another model's answers say nothing of this one's. Its examples stay."""
    row.model, row.fault, row.ledger = model, None, Ledger(budget=row.ledger["budget"]).model_dump()
    session.execute(delete(TeacherAnswer).filter_by(classifier_id=row.classifier_id))


def tally(session: Session, classifier_id: str, counts: Mapping[str, int]) -> None:
    start = now().replace(minute=0, second=0, microsecond=0)
    if (hour := session.get(TeacherHour, (classifier_id, start))) is None:
        own = delete(TeacherHour).filter_by(classifier_id=classifier_id)
        session.execute(own.where(TeacherHour.start < start - KEPT_FOR))
        session.add(
            hour := TeacherHour(classifier_id=classifier_id, start=start, calls=0, tallies={})
        )
    added = Counter(counts)
    hour.calls = max(0, hour.calls + added.pop("calls", 0))
    hour.tallies = dict(Counter(hour.tallies) + added)
    session.flush()


def calls_today(session: Session, classifier_id: str) -> int:
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    own = select(func.sum(TeacherHour.calls)).filter_by(classifier_id=classifier_id)
    return int(session.scalar(own.where(TeacherHour.start >= midnight)) or 0)


def reserve(session: Session, classifier_id: str, setting: TeacherSetting, wanted: int) -> int:
    """Calls are counted before they are made, so that replicas together keep to the limit."""
    if granted := max(0, min(wanted, setting.daily_calls - calls_today(session, classifier_id))):
        tally(session, classifier_id, {"calls": granted})
    return granted


def follow_task(session: Session, row: CascadeRow, task: Task) -> None:
    """What it said among other labels, or to another question, is no longer its answer."""
    if row.task != task.digest:
        row.task = task.digest
        session.execute(delete(TeacherAnswer).filter_by(classifier_id=row.classifier_id))


def known_answers(
    session: Session, classifier_id: str, digests: Collection[int]
) -> dict[int, Known]:
    """By digest. An answer whose example has been removed must be asked for again."""
    examples = edits.outlines(
        session, classifier_id, bulk.among(session, StoredExample.digest, digests)
    )
    own = select(TeacherAnswer).filter_by(classifier_id=classifier_id)
    kept, found = {x.digest for x in examples}, {}
    for x in session.scalars(own.where(bulk.among(session, TeacherAnswer.digest, digests))):
        if x.label_ids is None or x.digest in kept:
            found[x.digest] = Known(x.label_ids, dict(x.chances), False)
    for old in sorted(examples, key=lambda x: x.answer.revision):
        if old.answer.source != "teacher":
            found[old.digest] = Known(old.answer.label_ids, {}, True)
    return found


def keep_answers(
    session: Session,
    classifier: ClassifierRow,
    row: CascadeRow,
    task: Task,
    answers: Sequence[tuple[Text, Said, bool]],
) -> None:
    """Each text comes with what was said of it, and whether it was picked. Texts are distinct."""
    counts = Counter[str]()
    for _, said, _ in answers:
        if said.model and row.model and said.model != row.model:
            start_over(session, row, said.model)
        row.model, row.fault = said.model or row.model, said.fault
        counts.update(input_tokens=said.input_tokens, output_tokens=said.output_tokens)
        counts.update(failed=bool(said.fault), dropped=not said.fault and said.labels is None)
    tally(session, classifier.id, counts)
    follow_task(session, row, today := Task.of(session, classifier))
    if today.digest != task.digest:  # The labels changed while it was being asked.
        return
    labels, staged, new, rows = Labels.read(session, classifier.id), Staged(), [], {}
    for text, said, picked in (x for x in answers if not x[1].fault):
        (ids, chances), key = task.by_id(said), staged.digest(text)
        rows[key] = {"digest": key, "label_ids": ids, "chances": list(chances.items())}
        if ids is not None and "\0" not in f"{text.text}{text.text_pair}":
            given = Labelled(labels=tuple(labels.names(ids)), out_of_scope=False)
            new.append(LabelledExample.of(text, given, picked=picked, source="teacher"))
    own = delete(TeacherAnswer).filter_by(classifier_id=classifier.id)
    session.connection().execute(own.where(bulk.among(session, TeacherAnswer.digest, rows)))
    bulk.insert_all(session, TeacherAnswer, list(rows.values()), classifier_id=classifier.id)
    add_any(session, classifier, new, staged)
    row.unbuilt += len(new)


def rebuild_if_due(
    session: Session,
    classifier: ClassifierRow,
    row: CascadeRow,
    settings: Settings,
    *,
    at_once: bool = False,
) -> bool:
    """Returns whether it asked for a build. Only then are the oldest answers let go."""
    if row.unbuilt < (1 if at_once else LEAST_NEW):
        return False
    taught = count_taught(session, classifier.id)
    if not at_once and (
        not is_due(row.unbuilt, taught) or session.get_one(Job, classifier.job).active
    ):
        return False
    make_room(session, classifier, settings.max_examples, most_examples(settings))
    answers = select(TeacherAnswer.id).filter_by(classifier_id=classifier.id)
    old = answers.order_by(TeacherAnswer.id.desc()).offset(MOST_ANSWERS).correlate(None)
    session.connection().execute(delete(TeacherAnswer).where(TeacherAnswer.id.in_(old)))
    with suppress(OverloadedError):  # The next answer will ask again.
        queue_build(session, classifier, settings)
        audit.record(session, classifier, "teacher.taught", examples=row.unbuilt)
        row.unbuilt = 0
    return not row.unbuilt
