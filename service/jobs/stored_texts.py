"""The job that embeds the rest of a classifier's pool and, if asked, predicts all its texts.

It goes a chunk at a time, lets other jobs go first, and ends when another version serves.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import torch
from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.data.tokens import Text
from handful.service.domain.texts import Answer
from handful.service.jobs.attempt import Attempt
from handful.service.jobs.embedding import TEXTS_AT_ONCE, Embedder
from handful.service.jobs.leases import AbandonedError, GivingWayError
from handful.service.serving.models import Models
from handful.service.serving.text_predictions import brief, predict_here
from handful.service.serving.versions import LoadedVersion, LoadedVersions
from handful.service.storage import embeddings, samples, text_answers, texts
from handful.service.storage.database import Database
from handful.service.storage.jobs import finish
from handful.service.storage.tables import Classifier, Job
from handful.service.storage.text_answers import Answering
from handful.service.storage.text_tables import StoredText

OVERTAKEN = "It stopped because the classifier changed. Asking again starts on the new answers."


def run_texts(
    database: Database, models: Models, versions: LoadedVersions, attempt: Attempt
) -> None:
    """`details` hold the `stamp` to answer under, if any, and the id `after` which to go on."""
    with database.read() as session:
        if (classifier := session.get(Classifier, attempt.claim.classifier_id)) is None:
            raise AbandonedError
        missing = samples.unembedded(session, classifier.id, embeddings.build_key(classifier))
    embedder = Embedder(database, models, attempt, classifier)
    stamp = attempt.claim.details.get("stamp")
    for share in embedder.each_chunk(missing):
        if not stamp:
            attempt.report(share)
        if share and attempt.holds_up_another():
            raise GivingWayError
    warnings = [] if not stamp or _predict_all(embedder, versions, stamp) else [OVERTAKEN]
    attempt.save(partial(_end, warnings))


def _predict_all(embedder: Embedder, versions: LoadedVersions, stamp: str) -> bool:
    """Returns whether it came to the end."""
    attempt, after = embedder.attempt, embedder.attempt.claim.details.get("after", 0)
    while True:
        started = time.monotonic()
        with embedder.database.read() as session:
            if (classifier := session.get(Classifier, embedder.classifier.id)) is None:
                raise AbandonedError
            answering = Answering.of(session, classifier)
            if answering is None or answering.stamp != stamp:
                return False
            ids = text_answers.lacking(session, answering, after, TEXTS_AT_ONCE)
            if not (rows := texts.by_id(session, ids)):
                return True
        if (loaded := versions.get(classifier.id, answering.version)) is None:
            return False
        attempt.interrupt()
        found = predict_here(
            loaded,
            [Text(x.text, x.text_pair) for x in rows],
            replace(answering.rules, top_k=1),
            _features(embedder, loaded, answering, rows),
        )
        answers = {x.id: brief(loaded, y) for x, y in zip(rows, found, strict=True)}
        attempt.save(partial(_keep, answering, answers, time.monotonic() - started))
        after = rows[-1].id
        if attempt.holds_up_another():
            raise GivingWayError


def _features(
    embedder: Embedder, loaded: LoadedVersion, answering: Answering, rows: Sequence[StoredText]
) -> Tensor | None:
    """The stored ones, if they are what this version's encoder would give."""
    exact = embedder.models.exact(loaded.model)
    if loaded.encoder is not exact or answering.embedding_key != embedder.key:
        return None
    with embedder.database.read() as session:
        ids = [x.id for x in rows]
        found = samples.vectors(session, ids, embedder.key, loaded.model.feature_width)
    if missing := [x for x in rows if x.id not in found]:
        found |= zip((x.id for x in missing), embedder.embed(missing), strict=True)
    return torch.stack([found[key] for key in ids])


def _keep(
    answering: Answering,
    answers: Mapping[int, Answer],
    seconds: float,
    session: Session,
    _: Classifier,
    job: Job,
) -> None:
    text_answers.keep(session, answering, answers)
    job.details = job.details | {"after": max(answers)}
    job.done, job.seconds, job.lost_attempts = job.done + len(answers), job.seconds + seconds, 0
    job.total = max(job.total or 0, job.done)  # Texts may have been added meanwhile.


def _end(warnings: Sequence[str], _: Session, __: Classifier, job: Job) -> None:
    job.details = job.details | {"warnings": warnings}
    finish(job, "succeeded")
