"""Store a build as a version, in the transaction that decides whether it serves."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from handful.service.jobs.scoring import Scored, check_current
from handful.service.jobs.snapshot import Snapshot, has_version
from handful.service.storage import (
    drawn_scores,
    file_parts,
    history,
    promotion,
    refreshing,
    shares,
)
from handful.service.storage.answering import settings_of
from handful.service.storage.drawn import Drawn
from handful.service.storage.jobs import finish
from handful.service.storage.labels import Labels, forget_descriptions
from handful.service.storage.suspects import with_dismissals
from handful.service.storage.tables import Classifier, Job, Version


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
    if not has_version(session, classifier, snapshot.classifier.content_revision):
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
    succeed(session, classifier, job)


def succeed(session: Session, classifier: Classifier, job: Job) -> None:
    file_parts.erase(session, job.id)  # Those of a classifier that was sent.
    job.version = classifier.latest_version
    finish(job, "succeeded")
