"""The job in which the reader reads a classifier's texts, and then asks for a better version.

A build uses whatever scores are kept, and never waits for the reader. If it finds too few, its
version says so and this job is queued. Each chunk is committed, so the job can pause for others.
"""

import time
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import torch
from sqlalchemy import select
from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.data.tokens import Text, digest
from handful.core.devices import memory_errors
from handful.core.errors import BackboneError
from handful.core.options import Options
from handful.core.reader import lessons
from handful.core.reader.reader import Reader
from handful.service.builds.lesson import Lesson
from handful.service.classifiers import (
    ClassifierRow,
    Version,
    labels_of,
    owner_of,
    queue_build,
    recorded,
)
from handful.service.examples import embeddings, not_outranked, read_examples
from handful.service.jobs import Attempt, Job, finish, queue
from handful.service.models import Models
from handful.service.platform.codes import WarningCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import OverloadedError
from handful.service.platform.settings import Settings
from handful.service.texts import ExampleScores, TextScores, new_pool, reader_scores, samples

AWAITS_READER = "awaits_reader"
"""In a version's evidence."""
CHUNK_CHARACTERS_A_CORE, CHUNK_CHARACTERS_ON_CARD = 12_000, 1_000_000
LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class _Unread:
    table: type[TextScores | ExampleScores]
    id: int
    text: Text
    keys: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        characters = min(len(self.text.text), lessons.MOST_CHARACTERS)
        return len(self.keys) * (characters + lessons.STATEMENT_CHARACTERS)


def queue_reading(session: Session, classifier: ClassifierRow, settings: Settings) -> None:
    active = select(Job).filter_by(classifier_id=classifier.id, kind="reading", finished_at=None)
    if session.scalar(active.limit(1)) is None:
        with suppress(OverloadedError):  # The next build will ask again.
            queue(session, classifier, settings, "reading")


def run_reading(database: Database, models: Models, settings: Settings, attempt: Attempt) -> None:
    ended = False

    def end(revision: int, helped: bool, session: Session, job: Job) -> None:
        nonlocal ended
        classifier = owner_of(session, job)
        if not (ended := classifier.content_revision == revision):
            return  # An edit may have brought more to read.
        latest = session.get(Version, (classifier.id, classifier.latest_version or 0))
        # A build that is under way will queue this job again if it began too early.
        current = latest and latest.content_revision == revision
        if helped and latest and current and recorded(latest, AWAITS_READER):
            queue_build(session, classifier, settings)
        finish(job, "succeeded")

    while not ended:
        with database.read() as session:
            classifier = owner_of(session, attempt.claim)
            lesson = Lesson.of(
                session, models, classifier, not_outranked(read_examples(session, classifier))
            )
        if lesson and (unread := _unread(database, models, classifier, lesson)):
            if (reader := _reader(models, attempt)) is None:
                return
            if not _read(database, models, attempt, reader, classifier, lesson, unread):
                continue
        with database.read() as session:
            lesson = Lesson.of(
                session, models, classifier, not_outranked(read_examples(session, classifier))
            )
        helped = bool(lesson and not lesson.is_worth_reading)
        attempt.save(partial(end, classifier.content_revision, helped), change=True)


def _reader(models: Models, attempt: Attempt) -> Reader | None:
    """If it cannot be had, the job fails and the newest version says why."""
    warning = WarningCode.reader_forbidden()
    if models.reader.allowed:
        future = models.reader.load()
        while not wait([future], LOOK_SECONDS).done:
            attempt.progress.download = models.reader.download
            attempt.interrupt()
            attempt.pause_if_blocking()
        attempt.progress.download = None
        if not isinstance(error := future.exception(), BackboneError):
            return future.result()
        warning = WarningCode.reader_missing(cause=error.message)

    def fail(session: Session, job: Job) -> None:
        classifier = owner_of(session, job)
        latest = session.get(Version, (classifier.id, classifier.latest_version or 0))
        if latest and warning not in latest.warnings:
            latest.warnings = [*latest.warnings, warning]
        finish(job, "failed", warning)

    attempt.save(fail, change=True)
    return None


def _unread(
    database: Database, models: Models, classifier: ClassifierRow, lesson: Lesson
) -> list[_Unread]:
    """Copies of a text are read once."""
    owners = [_Unread(TextScores, *x) for x in lesson.texts.items()]
    rows = [*owners, *(_Unread(ExampleScores, *x) for x in lesson.examples.items())]
    many = lessons.has_many_labels(lesson.wording)
    logits = _logits(database, models, classifier, lesson) if many else None
    wanted: list[set[str]] = []
    for part in (slice(len(owners)), slice(len(owners), None)):
        if count := len(rows[part]):
            wanted += lessons.shortlists(
                lesson.wording, count, logits if logits is None else logits[part]
            )
    found: dict[int, _Unread] = {}
    for row, keys in zip(rows, wanted, strict=True):
        first = found.get(key := digest(row.text), row)
        missing = {*first.keys, *keys} - lesson.scores_of(row.text).keys()
        found[key] = replace(first, keys=tuple(sorted(missing)))
    return [x for x in found.values() if x.keys]


@torch.no_grad()
def _logits(
    database: Database, models: Models, classifier: ClassifierRow, lesson: Lesson
) -> Tensor:
    """The first stage's, for the lesson's texts and then its examples."""
    model, key = models.by_hash(classifier.checkpoint), embeddings.build_key(classifier)
    with database.read() as session:
        vectors = samples.vectors(session, list(lesson.texts), key, model.feature_width)
        stored = embeddings.read(session, classifier.id, key)
        records, labels = (
            not_outranked(read_examples(session, classifier)),
            labels_of(session, classifier.id),
        )
    known = {x.example.input: stored[x.id] for x in records if x.id in stored}
    known |= {lesson.texts[row]: vector for row, vector in vectors.items()}
    texts = [*lesson.texts.values(), *lesson.examples.values()]
    if missing := [x for x in texts if x not in known]:
        found = models.embed(model, Options(**classifier.options), missing, lambda: None)
        known |= zip(missing, found, strict=True)
    features = torch.stack([known[x] for x in texts])
    examples = [x.example for x in records if not x.example.out_of_scope]
    pool = new_pool(models, classifier, labels, examples, known, features[: len(lesson.texts)])
    with memory_errors():
        logits = pool.head(features.to(model.device, model.dtype)).cpu()
    if len(labels) != len(lesson.wording.statements):  # An edit, after which the job starts again.
        return torch.zeros(len(texts), len(lesson.wording.statements))
    # A hierarchy's parents have no logit of their own, and get a last column of zeros.
    columns = [pool.labels.index(x.name) if x.name in pool.labels else -1 for x in labels]
    return torch.nn.functional.pad(logits, (0, 1))[:, columns]


def _read(
    database: Database,
    models: Models,
    attempt: Attempt,
    reader: Reader,
    classifier: ClassifierRow,
    lesson: Lesson,
    unread: list[_Unread],
) -> bool:
    """Returns False if an edit came first."""
    on_cpu, prepare = models.device.type == "cpu", Options(**classifier.options).preparation
    room = CHUNK_CHARACTERS_A_CORE * models.threads if on_cpu else CHUNK_CHARACTERS_ON_CARD
    while unread:
        left, size, count = sum(len(x.keys) for x in unread), 0, 0
        while count < len(unread) and size < room:
            size, count = size + unread[count].size, count + 1
        chunk, unread = unread[:count], unread[count:]
        texts = [prepare(x.text, reader.tokenizer).text[: lessons.MOST_CHARACTERS] for x in chunk]
        wanted = [
            (x, lesson.statements[k]) for x, y in zip(texts, chunk, strict=True) for k in y.keys
        ]
        started = time.monotonic()
        scores = iter(reader.scores(reader.pairs(wanted), lambda _: attempt.interrupt()).tolist())
        found = {x: {key: round(next(scores), 3) for key in x.keys} for x in chunk}
        attempt.save(partial(_keep, lesson, found, left, time.monotonic() - started), step=True)
        attempt.pause_if_blocking()
        with database.read() as session:
            if owner_of(session, attempt.claim).content_revision != classifier.content_revision:
                return False
    return True


def _keep(
    lesson: Lesson,
    found: Mapping[_Unread, lessons.Scores],
    left: int,
    seconds: float,
    session: Session,
    job: Job,
) -> None:
    """`left` counts the pairs that were unread before these."""
    for table in (TextScores, ExampleScores):
        own = {x.id: scores for x, scores in found.items() if x.table is table}
        reader_scores.keep(session, str(job.classifier_id), table, own, lesson.wording)
    job.total, job.seconds = job.done + left, job.seconds + seconds
    job.done += sum(map(len, found.values()))
