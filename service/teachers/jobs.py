"""The job in which a teacher labels the stored texts that would teach the most.

It chooses a round of texts at a time, by all that the last rounds have taught. Answers are saved a
few at a time, so a job that is resumed pays for none of them again.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.data.tokens import Text, digest
from handful.core.messages import Message
from handful.service.classifiers import (
    ClassifierRow,
    StoredExample,
    StoredText,
    TeacherSetting,
    own_texts,
    owner_of,
    teacher_of,
)
from handful.service.jobs import Attempt, Job, finish
from handful.service.models import Models
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.teachers import store
from handful.service.teachers.calling import Teacher, Teachers
from handful.service.teachers.tables import CascadeRow, TeacherAnswer
from handful.service.teachers.task import Said, Task
from handful.service.texts import Embedder, PoolInputs, non_answers, samples, texts_by_id

ROUNDS, LEAST_ROUND = 8, 24
# It gives up after so many steps in a row in which no call succeeded.
STEPS_BORNE, LOOK_SECONDS = 6, 0.2


def run_teaching(
    database: Database, models: Models, teachers: Teachers, settings: Settings, attempt: Attempt
) -> None:
    failing, failed = 0, set[Text]()

    def end(error: Message | None, warning: Message | None, session: Session, job: Job) -> None:
        classifier = owner_of(session, job)
        if row := session.get(CascadeRow, classifier.id):
            store.rebuild_if_due(session, classifier, row, settings, at_once=True)
        job.details = job.details | {"warnings": [warning.coded()] if warning else []}
        job.total = job.total if error else job.done
        finish(job, "failed" if error else "succeeded", error)

    while True:
        with database.read() as session:
            classifier = owner_of(session, attempt.claim)
            job = session.get_one(Job, attempt.claim.job_id)
            task, left = Task.of(session, classifier), (job.total or 0) - job.done
        setting = teacher_of(classifier)
        if not (setting and (teacher := teachers.get(classifier.tenant, setting.name))):
            return attempt.save(partial(end, ErrorCode.teacher_required(), None), change=True)
        count = min(left, max(LEAST_ROUND, (job.total or 0) // ROUNDS))
        chosen = _choose(database, models, attempt, classifier, count, failed) if count else []
        if not chosen:
            warning = WarningCode.nothing_left_to_teach() if count else None
            return attempt.save(partial(end, None, warning), change=True)
        for start in range(0, len(chosen), teacher.at_once):
            while teacher.resting:
                attempt.interrupt()
                attempt.pause_if_blocking()
                time.sleep(LOOK_SECONDS)
            step = chosen[start : start + teacher.at_once]
            if (said := _step(attempt, setting, teacher, task, step)) is None:
                break
            if not said:
                spent = WarningCode.daily_calls_spent()
                return attempt.save(partial(end, None, spent), change=True)
            # While others succeed, the fault lies with the text.
            succeeded = any(not x.fault for x in said)
            blamed = [bool(x.fault and succeeded) or x.blames_text for x in said]
            failed |= {text for text, _ in compress(step, blamed)}
            if (failing := 0 if succeeded else failing + 1) >= STEPS_BORNE:
                error = ErrorCode.teacher_failing(fault=said[-1].fault)
                return attempt.save(partial(end, error, None), change=True)
            attempt.interrupt()
            attempt.pause_if_blocking()


def _choose(
    database: Database,
    models: Models,
    attempt: Attempt,
    classifier: ClassifierRow,
    count: int,
    failed: set[Text],
) -> list[tuple[Text, bool]]:
    """Texts that nobody has answered, each with whether it was picked and not drawn at random."""
    embedder = Embedder(database, models, attempt, classifier)
    with database.read() as session:
        missing = samples.unembedded(session, classifier.id, embedder.key)
    for _ in embedder.each_chunk(missing):
        attempt.pause_if_blocking()
    with database.read() as session:
        held = PoolInputs.read(session, models, classifier)
        rows = [*held.sample, *held.spare]
        closed = non_answers(session, [x.id for x in rows])
        for table in (TeacherAnswer, StoredExample):
            closed |= set(
                session.scalars(select(table.digest).filter_by(classifier_id=classifier.id))
            )
    closed |= set(map(digest, failed))
    free = {x.digest: row for row, x in reversed(list(enumerate(rows))) if x.digest not in closed}
    picks = (
        held.pool(models, rows).suggest(sorted(free.values()), count, held.shares) if free else []
    )
    reasons = {rows[x.row].id: x.reason for x in picks}
    with database.read() as session:
        texts = texts_by_id(session, list(reasons))
    return [(Text(x.text, x.text_pair), reasons[x.id] != "random") for x in texts]


def _step(
    attempt: Attempt,
    setting: TeacherSetting,
    teacher: Teacher,
    task: Task,
    chosen: Sequence[tuple[Text, bool]],
) -> list[Said] | None:
    """Empty once the day's calls are spent. None if the teacher, labels or texts have changed."""
    granted, started = [], time.monotonic()

    def reserve(session: Session, job: Job) -> None:
        classifier = owner_of(session, job)
        if len(_still_stored(session, classifier, chosen)) < len(chosen):
            return
        if teacher_of(classifier) == setting and Task.of(session, classifier).digest == task.digest:
            granted.append(store.reserve(session, classifier.id, setting, len(chosen)))

    def keep(session: Session, job: Job) -> None:
        classifier = owner_of(session, job)
        if (today := teacher_of(classifier)) and today.name == setting.name:
            row = store.cascade_of(session, classifier.id, today, teacher.fingerprint)
            stored = _still_stored(session, classifier, chosen)
            pairs = zip(chosen, said, strict=False)
            answers = [(text, x, picked) for (text, picked), x in pairs if text in stored]
            store.keep_answers(session, classifier, row, task, answers)
        job.done, job.lost_attempts = job.done + sum(not x.fault for x in said), 0
        job.seconds += time.monotonic() - started

    attempt.save(reserve)
    if not granted:
        return None
    with ThreadPoolExecutor(teacher.at_once, "teacher") as pool:
        said = list(
            pool.map(partial(teacher.ask, task), [text for text, _ in chosen[: granted[-1]]])
        )
    attempt.save(keep, step=True)
    return said


def _still_stored(
    session: Session, classifier: ClassifierRow, chosen: Sequence[tuple[Text, bool]]
) -> set[Text]:
    """A text that has been erased must be neither sent nor brought back as an example."""
    texts = {digest(text): text for text, _ in chosen}
    own = select(StoredText.digest).where(own_texts(classifier.id), StoredText.digest.in_(texts))
    return {texts[x] for x in session.scalars(own.distinct())}
