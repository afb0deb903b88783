"""Store a build as a version, in the transaction that decides whether it serves."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from handful.service.builds.snapshot import Snapshot, has_version
from handful.service.classifiers import (
    ClassifierRow,
    Labels,
    Version,
    branches,
    forget_descriptions,
    owner_of,
    settings_of,
    why_unserved,
)
from handful.service.jobs import Job, finish, job_files
from handful.service.platform.database import audit
from handful.service.platform.settings import Settings
from handful.service.reports import with_dismissals
from handful.service.versions import (
    RandomSamples,
    Scored,
    check_current,
    history,
    promotion,
    refreshing,
    sample_scores,
    start_answering,
)
from handful.service.webhooks import announce


def publish(
    snapshot: Snapshot,
    columns: dict[str, object],
    settings: Settings,
    scored: Scored,
    session: Session,
    job: Job,
) -> None:
    classifier = owner_of(session, job)
    # Another worker may have built these examples, or newer ones, in the meantime.
    if not has_version(session, classifier, snapshot.classifier.content_revision):
        check_current(session, classifier, scored)
        previous = session.get(Version, (classifier.id, classifier.latest_version or 0))
        number = max(classifier.latest_version or 0, classifier.highest_version) + 1
        version = Version(classifier_id=classifier.id, number=number, author=job.author, **columns)
        if unknown := [name for name, key in (version.parents or {}).items() if key is None]:
            ids = branches.ensure_parents(session, classifier.id, unknown)
            version.parents = (version.parents or {}) | ids
        if previous:
            version.report = with_dismissals(version.report, previous)
        drawn = RandomSamples(session, classifier)
        weighed = drawn.labels
        if classifier.request_digest != snapshot.classifier.request_digest and (
            classifier.content_revision > version.content_revision
        ):  # A later definition has brought settings that are not for this version.
            version.settings = asdict(settings_of(snapshot.classifier))
            weighed = Labels(snapshot.labels, {})
        start_answering(drawn, version, previous, weighed)
        session.add(version)
        scored.keep(drawn, version)
        with promotion.announcing(session, classifier, settings):
            promotion.judge(session, classifier, version)
            classifier.latest_version = number
        _announce_if_held(session, classifier, version, settings)
        serves = classifier.serving_version == number
        action = "version.built" if serves else "version.held"
        audit.record(session, classifier, action, version=number, serves=serves)
        if previous:
            history.mark_run(previous, version, job.created_at)
        forget_descriptions(session, classifier.id)  # Of any removed in the meantime.
        history.prune(session, classifier, settings.keep_versions)
        sample_scores.drop_unneeded(drawn)
        refreshing.catch_up(drawn)
    succeed(session, job)


def succeed(session: Session, job: Job) -> None:
    job_files.erase(session, job.id)  # Those of a classifier that was sent.
    job.version = owner_of(session, job).latest_version
    finish(job, "succeeded")


def _announce_if_held(
    session: Session, classifier: ClassifierRow, version: Version, settings: Settings
) -> None:
    if reason := why_unserved(classifier, version.number, version.held):
        numbers = {"version": version.number, "serving": classifier.serving_version}
        data = {"classifier": classifier.name, **numbers, "code": reason.code}
        announce(session, settings, classifier.tenant, "version.held", **data)


def announce_failure(session: Session, job: Job, settings: Settings) -> None:
    name, code = owner_of(session, job).name, job.error and job.error.code
    announce(session, settings, job.tenant, "build.failed", classifier=name, job=job.id, code=code)
