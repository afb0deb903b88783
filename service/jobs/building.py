"""The job that turns a classifier's examples into a version."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.classifier import codec
from handful.core.data.tokens import Text
from handful.core.learning.build import Built, check_finite
from handful.core.learning.progress import Report
from handful.core.options import Options, plan_for
from handful.core.saved.folder import Saved
from handful.core.trust.inspection import untaught_warnings, warnings_for
from handful.service.domain.records import ExampleRecord
from handful.service.domain.reports import StoredReport
from handful.service.errors import OverloadedError, UnavailableError
from handful.service.jobs.adopting import Adopted, adopt
from handful.service.jobs.attempt import Attempt
from handful.service.jobs.embedding import Embedder
from handful.service.jobs.leases import AbandonedError
from handful.service.jobs.scoring import OvertakenError, Scored, Scorer, check_current
from handful.service.ops.settings import Settings
from handful.service.serving.marks import still_holding
from handful.service.serving.models import Models
from handful.service.serving.tokenising import check_example_tokens
from handful.service.serving.versions import LoadedVersion, LoadedVersions
from handful.service.storage import (
    bulk,
    drawn_scores,
    embeddings,
    examples,
    file_parts,
    history,
    promotion,
    refreshing,
    samples,
    sent,
    shares,
    test_sets,
)
from handful.service.storage.answering import settings_of
from handful.service.storage.database import Database
from handful.service.storage.drawn import Drawn
from handful.service.storage.example_tables import Label
from handful.service.storage.jobs import finish, queue, texts_job
from handful.service.storage.labels import Labels, forget_descriptions, labels_of
from handful.service.storage.suspects import with_dismissals
from handful.service.storage.tables import Classifier, Job, Version

# Roughly, in texts embedded. They only apportion the progress.
WORK_BESIDE_TEXTS, WORK_AN_EXAMPLE = 100, 8


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A classifier as it was when its build began."""

    classifier: Classifier
    records: Sequence[ExampleRecord]
    labels: Sequence[Label]
    embeddings: Mapping[Text, Tensor]
    built: bool
    """Whether an earlier job, which began after the last edit, has made its version."""
    sent: Saved | None = None
    """What was built from these examples elsewhere."""

    @classmethod
    def take(cls, database: Database, classifier_id: str) -> "Snapshot":
        with database.read() as session:
            if (classifier := session.get(Classifier, classifier_id)) is None:
                raise AbandonedError
            records = examples.read(session, classifier)
            stored = embeddings.read(session, classifier_id, embeddings.build_key(classifier))
            known = {x.example.input: stored[x.id] for x in records if x.id in stored}
            labels = labels_of(session, classifier_id)
            built = _has_version(session, classifier, classifier.content_revision)
            if saved := sent.read(session, classifier):
                unlearned = sent.unlearned(session, classifier)
                labels = [x for x in labels if x.name in saved.manifest.counts]
                known_names = {x.name for x in labels}
                records = [
                    x
                    for x in records
                    if x.id not in unlearned and known_names.issuperset(x.example.labels)
                ]
            return cls(classifier, records, labels, known, built, saved)


def run_build(
    database: Database,
    models: Models,
    versions: LoadedVersions,
    settings: Settings,
    attempt: Attempt,
) -> None:
    snapshot = Snapshot.take(database, attempt.claim.classifier_id)
    if snapshot.built:
        attempt.save(_succeed, change=True)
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


def publish(
    snapshot: Snapshot,
    columns: dict[str, object],
    keep_versions: int,
    scored: Scored,
    session: Session,
    classifier: Classifier,
    job: Job,
) -> None:
    # Another worker may have built these examples, or newer ones, in the meantime.
    if not _has_version(session, classifier, snapshot.classifier.content_revision):
        check_current(session, classifier, scored)
        previous = session.get(Version, (classifier.id, classifier.latest_version or 0))
        number = (classifier.latest_version or 0) + 1
        version = Version(classifier_id=classifier.id, number=number, **columns)
        if previous:
            version.report = with_dismissals(version.report, previous)
        drawn = Drawn(session, classifier)
        weighed = drawn.labels
        if classifier.request_digest != snapshot.classifier.request_digest and (
            classifier.content_revision > version.content_revision
        ):  # A later definition has brought settings that are not for this version.
            version.settings = asdict(settings_of(snapshot.classifier))
            weighed = Labels(snapshot.labels, {})
        shares.start(drawn, version, previous, weighed)
        session.add(version)
        scored.keep(drawn, version)
        promotion.judge(session, classifier, version)
        classifier.latest_version = number
        if previous:
            history.mark_run(previous, version, job.created_at)
        forget_descriptions(session, classifier.id)  # Of any removed in the meantime.
        history.prune(session, classifier, keep_versions)
        drawn_scores.drop_unneeded(drawn)
        refreshing.catch_up(drawn)
    _succeed(session, classifier, job)


def _has_version(session: Session, classifier: Classifier, content_revision: int) -> bool:
    latest = session.get(Version, (classifier.id, classifier.latest_version or 0))
    return latest is not None and latest.content_revision >= content_revision


def _succeed(session: Session, classifier: Classifier, job: Job) -> None:
    file_parts.erase(session, job.id)  # Those of a classifier that was sent.
    job.version = classifier.latest_version
    finish(job, "succeeded")
