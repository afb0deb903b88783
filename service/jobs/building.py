"""The job that turns a classifier's examples into a version."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.classifier import codec
from handful.core.learning.build import Built, check_finite
from handful.core.learning.progress import Report
from handful.core.options import Options, plan_for
from handful.core.trust.inspection import untaught_warnings, warnings_for
from handful.service.domain.reports import StoredReport
from handful.service.errors import OverloadedError, UnavailableError
from handful.service.jobs.adopting import Adopted, adopt
from handful.service.jobs.attempt import Attempt
from handful.service.jobs.embedding import Embedder
from handful.service.jobs.leases import AbandonedError
from handful.service.jobs.publishing import publish, succeed
from handful.service.jobs.scoring import OvertakenError, Scored, Scorer
from handful.service.jobs.snapshot import Snapshot
from handful.service.ops.settings import Settings
from handful.service.serving.marks import still_holding
from handful.service.serving.models import Models
from handful.service.serving.tokenising import check_example_tokens
from handful.service.serving.versions import LoadedVersion, LoadedVersions
from handful.service.storage import (
    bulk,
    embeddings,
    samples,
    test_sets,
)
from handful.service.storage.database import Database
from handful.service.storage.jobs import queue, texts_job
from handful.service.storage.tables import Classifier, Job, Version

# Roughly, in texts embedded. They only apportion the progress.
WORK_BESIDE_TEXTS, WORK_AN_EXAMPLE = 100, 8


def run_build(
    database: Database,
    models: Models,
    versions: LoadedVersions,
    settings: Settings,
    attempt: Attempt,
) -> None:
    snapshot = Snapshot.take(database, attempt.claim.classifier_id)
    if snapshot.built:
        attempt.save(succeed, change=True)
        return
    texts, spent = _sample(Embedder(database, models, attempt, snapshot.classifier), snapshot)
    if not snapshot.sent:
        known = snapshot.classifier, snapshot.labels, snapshot.records, snapshot.embeddings
        holding = still_holding(models, *known, texts, attempt.interrupt)
        snapshot = replace(snapshot, records=holding)

    def progress(share: float) -> None:
        attempt.report(spent + (1 - spent) * share)

    built, version = build_version(models, snapshot, settings.max_example_tokens, progress, texts)
    _keep_embeddings(attempt, snapshot, built, version["embedding_key"])
    _drop_old_vectors(database, snapshot.classifier.id, version["embedding_key"])

    def load() -> LoadedVersion:
        """From its stored form, as a replica will."""
        model, options = models.by_hash(version["checkpoint"]), Options(**version["options"])
        return LoadedVersion.of(models, model, codec.from_bytes(version["weights"]), options, 0)

    def write(scored: Scored, session: Session, classifier: Classifier, job: Job) -> None:
        publish(snapshot, version, settings.keep_versions, scored, session, classifier, job)
        with suppress(OverloadedError):  # The next build or comparison will ask again.
            test_sets.queue_scoring(session, classifier, settings)
        if texts is not None:
            _embed_the_rest(session, classifier, settings)

    scorer, members = Scorer(database, versions, attempt), {x.id for x in snapshot.records}
    while True:
        with suppress(OvertakenError):
            attempt.save(partial(write, scorer.score_new(load, members)), change=True)
            with suppress(UnavailableError):  # The next build will do it.
                embeddings.drop_unused(database, snapshot.classifier.id)
            return


def _keep_embeddings(
    attempt: Attempt, snapshot: Snapshot, built: Built | Adopted, key: str
) -> None:
    """Before the version is published, so that its explanations find them."""
    by_text = dict(zip((x.input for x in built.examples), built.embeddings, strict=True))
    inputs = {x.id: x.example.input for x in snapshot.records if x.example.input in by_text}
    vectors = ((row, by_text[text]) for row, text in inputs.items())
    for step in bulk.in_steps(vectors, lambda pair: pair[1].nbytes):
        attempt.save_step(partial(embeddings.keep, key=key, vectors=dict(step)))


def _drop_old_vectors(database: Database, classifier_id: str, key: str) -> None:
    """Those of the stored texts, once a version reads texts in a new way."""
    with database.read() as session:
        if (classifier := session.get(Classifier, classifier_id)) is None:
            raise AbandonedError
        previous = session.get(Version, (classifier_id, classifier.latest_version or 0))
    if previous and previous.embedding_key != key:
        samples.drop_other_keys(database, classifier_id, embeddings.build_key(classifier))


def _sample(embedder: Embedder, snapshot: Snapshot) -> tuple[Tensor | None, float]:
    """The features of the stored texts to learn from, and the share of the build that they took."""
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
        return samples.learned_from(session, classifier.id, key, width), spent


def _embed_the_rest(session: Session, classifier: Classifier, settings: Settings) -> None:
    """Suggestions and counts draw on more texts than the version had to wait for."""
    key = embeddings.build_key(classifier)
    if not texts_job(session, classifier) and samples.unembedded(session, classifier.id, key):
        with suppress(OverloadedError):  # The next build or count will ask again.
            queue(session, classifier, settings, "texts")


def build_version(
    models: Models,
    snapshot: Snapshot,
    token_limit: int,
    progress: Report,
    texts: Tensor | None = None,
) -> tuple[Built | Adopted, dict[str, Any]]:
    """The classifier, and the columns of its version."""
    classifier, records = snapshot.classifier, snapshot.records
    model, saved = models.by_hash(classifier.checkpoint), snapshot.sent
    options = saved.manifest.options if saved else Options(**classifier.options).for_build()
    given = [record.example for record in records]
    descriptions = {x.name: x.description for x in snapshot.labels if x.description}
    plan = replace(plan_for(model, options, descriptions), labels=[x.name for x in snapshot.labels])
    if plan.chunk:  # Otherwise the limits on examples and max_tokens bound it.
        check_example_tokens(model, plan, given, token_limit)
    built: Built | Adopted
    if saved:
        built, counts = adopt(models, model, plan, given, saved, progress), saved.manifest.counts
    else:
        built = models.build(model, plan, given, snapshot.embeddings, progress, texts)
        counts = Counter(name for record in records for name in record.example.labels)
    check_finite(built.classifier)
    ids = {label.name: label.id for label in snapshot.labels}
    report = StoredReport.of(
        built.examples,
        built.support,
        built.held_out.rows,
        built.chances,
        built.quality,
        built.basis,
        records,
    )
    warnings = warnings_for(
        built.examples, built.support, model.backbone.tokenizer, plan.max_tokens, plan.prepare
    )
    return built, {
        "content_revision": classifier.content_revision,
        "edited": classifier.edited,
        "model": classifier.model,
        "checkpoint": classifier.checkpoint,
        "options": asdict(options),
        "labels": [
            {"id": x.id, "name": x.name, "description": x.description, "examples": counts[x.name]}
            for x in snapshot.labels
        ],
        "warnings": [*warnings, *untaught_warnings(built.support)],
        "embedding_key": embeddings.key_of(classifier.checkpoint, options),
        "members": [
            [x.id, None if x.example.out_of_scope else [ids[name] for name in x.example.labels]]
            for x in records
        ],
        "weights": codec.to_bytes(built.classifier),
        "format": codec.FORMAT_VERSION if built.classifier.memory else 1,
        "tested": built.tested.to_bytes(),
        "evidence": {
            "regime": built.regime and asdict(built.regime),
            "picked": Counter(name for x in given if x.picked for name in x.labels),
        },
        **report.columns(),
    }
