"""The job that turns a classifier's examples into a version."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.classifier import codec
from handful.core.learning.advice import Advice
from handful.core.learning.build import Built
from handful.core.options import Options
from handful.service.builds.adopting import Adopted
from handful.service.builds.lesson import Lesson
from handful.service.builds.marks import still_holding
from handful.service.builds.publishing import announce_failure, publish, succeed
from handful.service.builds.reading import AWAITS_READER, queue_reading
from handful.service.builds.snapshot import Snapshot
from handful.service.builds.superseding import supersede_if_stale
from handful.service.builds.version import build_version
from handful.service.classifiers import ClassifierRow, StoredExample, Version, owner_of
from handful.service.examples import embeddings
from handful.service.jobs import AbandonedError, Attempt, Job, Scheduling, queue
from handful.service.models import Models
from handful.service.platform.database import bulk
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import OverloadedError, UnavailableError
from handful.service.platform.settings import Settings
from handful.service.serving import LoadedVersion, LoadedVersions
from handful.service.texts import Embedder, reader_scores, samples, texts_job
from handful.service.versions import Scored, Scorer, StaleScoresError, test_sets

# Roughly, in texts embedded. They only apportion the progress.
WORK_BESIDE_TEXTS, WORK_AN_EXAMPLE = 100, 8
SMALL_BUILD = 300
"""The most examples of a build that runs beside its tenant's long job."""

_examples = select(StoredExample.id).where(StoredExample.classifier_id == Job.classifier_id)
BUILDS = Scheduling(
    is_small=lambda: _examples.offset(SMALL_BUILD).limit(1).scalar_subquery().is_(None),
    supersede=supersede_if_stale,
    failed=announce_failure,
)


def run_build(
    database: Database,
    models: Models,
    versions: LoadedVersions,
    settings: Settings,
    attempt: Attempt,
) -> None:
    with database.read() as session:
        checkpoint = owner_of(session, attempt.claim).checkpoint
    models.by_hash(checkpoint)  # Outside any transaction, since it may wait for a download.
    snapshot = Snapshot.take(database, models, attempt.claim.classifier_id)
    if snapshot.built:
        attempt.save(succeed, change=True)
        return
    texts, digests, spent = _sample(
        Embedder(database, models, attempt, snapshot.classifier), snapshot
    )
    if not snapshot.sent:
        known = snapshot.classifier, snapshot.labels, snapshot.records, snapshot.embeddings
        holding = still_holding(models, *known, texts, attempt.interrupt)
        snapshot = replace(snapshot, records=holding)
    if snapshot.lesson and models.reader.allowed:
        snapshot = replace(snapshot, advice=_advice(database, models, snapshot, snapshot.lesson))
        with database.read() as session:  # The advice is for the texts as they are by now.
            digests |= _sampled_digests(session, snapshot.classifier)

    def progress(share: float) -> None:
        attempt.report(spent + (1 - spent) * share)

    built, version = build_version(models, snapshot, settings.max_example_tokens, progress, texts)
    if not snapshot.sent:
        version["text_digests"] = np.array(sorted(digests), "<i8").tobytes()
    _keep_embeddings(attempt, snapshot, built, version["embedding_key"])
    _drop_old_vectors(database, snapshot.classifier.id, version["embedding_key"])

    def load() -> LoadedVersion:
        """From its stored form, as a replica will."""
        model, options = models.by_hash(version["checkpoint"]), Options(**version["options"])
        return LoadedVersion.of(models, model, codec.from_bytes(version["weights"]), options, 0)

    def write(scored: Scored, session: Session, job: Job) -> None:
        publish(snapshot, version, settings, scored, session, job)
        classifier = owner_of(session, job)
        with suppress(OverloadedError):  # The next build or comparison will ask again.
            test_sets.queue_scoring(session, classifier, settings)
        if texts is not None:
            _embed_the_rest(session, classifier, settings)
        if version["evidence"].get(AWAITS_READER):
            queue_reading(session, classifier, settings)

    scorer, members = Scorer(database, versions, attempt), {x.id for x in snapshot.records}
    while True:
        with suppress(StaleScoresError):
            attempt.save(partial(write, scorer.score_new(load, members)), change=True)
            with suppress(UnavailableError):  # The next build will do it.
                embeddings.drop_unused(database, snapshot.classifier.id)
            return


def _advice(
    database: Database, models: Models, snapshot: Snapshot, lesson: Lesson
) -> Advice | None:
    classifier, examples = snapshot.classifier, [x.example for x in snapshot.records]
    reading = embeddings.build_key(classifier), models.by_hash(classifier.checkpoint).feature_width
    names = [x.name for x in snapshot.labels]
    with database.read() as session:
        return reader_scores.advice_from(
            session, classifier.id, reading, names, lesson.wording, examples
        )


def _keep_embeddings(
    attempt: Attempt, snapshot: Snapshot, built: Built | Adopted, key: str
) -> None:
    """Before the version is published, so that its explanations find them."""
    by_text = dict(zip((x.input for x in built.examples), built.embeddings, strict=True))
    by_text |= built.of_parents.embeddings if built.of_parents else {}
    inputs = {x.id: x.example.input for x in snapshot.records if x.example.input in by_text}
    vectors = ((row, by_text[text]) for row, text in inputs.items())
    for step in bulk.in_steps(vectors, lambda pair: pair[1].nbytes):
        attempt.save(partial(_keep_step, key, dict(step)), step=True)


def _keep_step(key: str, vectors: Mapping[int, Tensor], session: Session, _: Job) -> None:
    embeddings.keep(session, key, vectors)


def _drop_old_vectors(database: Database, classifier_id: str, key: str) -> None:
    """Those of the stored texts, once a version reads texts in a new way."""
    with database.read() as session:
        if (classifier := session.get(ClassifierRow, classifier_id)) is None:
            raise AbandonedError
        previous = session.get(Version, (classifier_id, classifier.latest_version or 0))
    if previous and previous.embedding_key != key:
        samples.drop_other_keys(database, classifier_id, embeddings.build_key(classifier))


def _sample(embedder: Embedder, snapshot: Snapshot) -> tuple[Tensor | None, set[int], float]:
    """The stored texts to learn from, as features and as digests, and their share of the build."""
    classifier, key = snapshot.classifier, embedder.key
    with embedder.database.read() as session:
        missing = [x.id for x in samples.first(session, classifier.id, key) if not x.embedded]
    spent = len(missing) / (
        len(missing) + WORK_BESIDE_TEXTS + WORK_AN_EXAMPLE * len(snapshot.records)
    )
    for share in embedder.each_chunk(missing):
        embedder.attempt.report(spent * share)
    width = embedder.models.by_hash(classifier.checkpoint).feature_width
    with embedder.database.read() as session:
        features = samples.learned_from(session, classifier.id, key, width)
        return features, _sampled_digests(session, classifier), spent


def _sampled_digests(session: Session, classifier: ClassifierRow) -> set[int]:
    key = embeddings.build_key(classifier)
    return {x.digest for x in samples.first(session, classifier.id, key)}


def _embed_the_rest(session: Session, classifier: ClassifierRow, settings: Settings) -> None:
    """Suggestions and counts draw on more texts than the version had to wait for."""
    key = embeddings.build_key(classifier)
    if not texts_job(session, classifier) and samples.unembedded(session, classifier.id, key):
        with suppress(OverloadedError):  # The next build or count will ask again.
            queue(session, classifier, settings, "texts")
