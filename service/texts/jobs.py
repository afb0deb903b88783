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
from handful.core.messages import Message
from handful.service.classifiers import StoredText, owner_of
from handful.service.examples import embeddings
from handful.service.jobs import Attempt, Job, finish
from handful.service.models import Models
from handful.service.platform.codes import WarningCode
from handful.service.platform.database.transactions import Database
from handful.service.serving import LoadedVersion, LoadedVersions, predict_here
from handful.service.texts import samples, text_predictions
from handful.service.texts.answers import TextPrediction, brief
from handful.service.texts.embedding import TEXTS_AT_ONCE, Embedder
from handful.service.texts.store import texts_by_id
from handful.service.texts.text_predictions import ServingVersion


def run_texts(
    database: Database, models: Models, versions: LoadedVersions, attempt: Attempt
) -> None:
    """`details` hold the `stamp` to answer under, if any, and the id `after` which to go on."""
    with database.read() as session:
        classifier = owner_of(session, attempt.claim)
        missing = samples.unembedded(session, classifier.id, embeddings.build_key(classifier))
    embedder = Embedder(database, models, attempt, classifier)
    stamp = attempt.claim.details.get("stamp")
    for share in embedder.each_chunk(missing):
        if not stamp:
            attempt.report(share)
        if share:
            attempt.pause_if_blocking()
    warnings = (
        []
        if not stamp or _predict_all(embedder, versions, stamp)
        else [WarningCode.prediction_superseded()]
    )
    attempt.save(partial(_end, warnings))


def _predict_all(embedder: Embedder, versions: LoadedVersions, stamp: str) -> bool:
    """Returns whether it came to the end."""
    attempt, after = embedder.attempt, embedder.attempt.claim.details.get("after", 0)
    while True:
        started = time.monotonic()
        with embedder.database.read() as session:
            classifier = owner_of(session, attempt.claim)
            serving = ServingVersion.of(session, classifier)
            if serving is None or serving.stamp != stamp:
                return False
            ids = text_predictions.lacking(session, serving, after, TEXTS_AT_ONCE)
            if not (rows := texts_by_id(session, ids)):
                return True
        if (loaded := versions.get(classifier.id, serving.version)) is None:
            return False
        attempt.interrupt()
        texts = [Text(x.text, x.text_pair) for x in rows]
        found = predict_here(
            loaded,
            texts,
            replace(serving.rules, top_k=1),
            _features(embedder, loaded, serving, rows),
        )
        answers = {
            x.id: brief(loaded, text, y) for x, text, y in zip(rows, texts, found, strict=True)
        }
        attempt.save(partial(_keep, serving, answers, time.monotonic() - started))
        after = rows[-1].id
        attempt.pause_if_blocking()


def _features(
    embedder: Embedder, loaded: LoadedVersion, serving: ServingVersion, rows: Sequence[StoredText]
) -> Tensor | None:
    """The stored ones, if they are what this version's encoder would give."""
    exact = embedder.models.exact(loaded.model)
    if loaded.encoder is not exact or serving.embedding_key != embedder.key:
        return None
    with embedder.database.read() as session:
        ids = [x.id for x in rows]
        found = samples.vectors(session, ids, embedder.key, loaded.model.feature_width)
    if missing := [x for x in rows if x.id not in found]:
        found |= zip((x.id for x in missing), embedder.embed(missing), strict=True)
    return torch.stack([found[key] for key in ids])


def _keep(
    serving: ServingVersion,
    answers: Mapping[int, TextPrediction],
    seconds: float,
    session: Session,
    job: Job,
) -> None:
    text_predictions.keep(session, serving, answers)
    job.details = job.details | {"after": max(answers)}
    job.done, job.seconds, job.lost_attempts = job.done + len(answers), job.seconds + seconds, 0
    job.total = max(job.total or 0, job.done)  # Texts may have been added meanwhile.


def _end(warnings: Sequence[Message], _: Session, job: Job) -> None:
    job.details = job.details | {"warnings": [x.coded() for x in warnings]}
    finish(job, "succeeded")
