"""Find and lock classifiers and their versions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import case, select, tuple_
from sqlalchemy.orm import Session

from handful.core.classifier.answers import Rules
from handful.service.classifiers.answering import rules_from, settings_of
from handful.service.classifiers.schemas import LogSetting
from handful.service.classifiers.tables import ClassifierRow, Version
from handful.service.classifiers.target import Target, entity_tag, no_version, not_ready
from handful.service.classifiers.teacher import TeacherSetting, teacher_of
from handful.service.jobs import AbandonedError, Claim, Job, queue
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.errors import ChangedError
from handful.service.platform.settings import Settings

# They are read only where there is a target, since a version without one holds a whole curve.
THRESHOLDS = case(
    (ClassifierRow.target_precision.is_not(None), Version.thresholds),
    (Version.settings["target_precision"].as_string().is_not(None), Version.thresholds),
)


@dataclass(frozen=True)
class ServingRecord:
    """What a prediction must know of a classifier, beside a version's weights."""

    classifier_id: str
    version: int | None
    content_revision: int
    rules: Mapping[int, Rules]
    """For each version that is kept."""
    log: LogSetting | None
    teacher: TeacherSetting | None


def queue_build(session: Session, classifier: ClassifierRow, settings: Settings) -> None:
    """Record that a locked classifier's content has changed. A burst of edits shares one job."""
    classifier.content_revision += 1
    classifier.options = classifier.options | {"first_cleaning": False}
    if classifier.job and (job := session.get_one(Job, classifier.job)).status == "queued":
        job.author = audit.author() or job.author
        return
    classifier.job = queue(session, classifier, settings, "build").id


def find(session: Session, target: Target) -> ClassifierRow:
    found = session.scalar(select(ClassifierRow).filter_by(tenant=target.tenant, name=target.name))
    if found is None:
        raise target.missing()
    return found


def lock(session: Session, target: Target) -> ClassifierRow:
    """Find it, and keep every other writer from it until the transaction ends."""
    query = select(ClassifierRow).filter_by(tenant=target.tenant, name=target.name)
    if (found := session.scalar(query.with_for_update())) is None:
        raise target.missing()
    return check_match(found, target)


def check_match(found: ClassifierRow, target: Target) -> ClassifierRow:
    if not target.matches(entity_tag(found.id, found.revision)):
        raise ChangedError(ErrorCode.etag_changed(field="If-Match"))
    return found


def find_version(session: Session, classifier: ClassifierRow, number: int | None) -> Version:
    """The given version, or the one that serves."""
    if classifier.serving_version is None:
        raise not_ready(classifier.name)
    version = session.get(Version, (classifier.id, number or classifier.serving_version))
    if version is None:
        raise no_version(classifier.name, number)
    return version


def rules_of(classifier: ClassifierRow, version: Version) -> Rules:
    settings = settings_of(classifier, version.settings)
    thresholds = None if settings.target_precision is None else version.thresholds
    return rules_from(settings, thresholds, version.label_thresholds, version.shares)


def find_serving(
    session: Session, names: Collection[tuple[str, str]]
) -> dict[tuple[str, str], ServingRecord]:
    """By (tenant, name). One query, since every change makes every replica ask again."""
    named = tuple_(ClassifierRow.tenant, ClassifierRow.name).in_(list(names))
    found: dict[ClassifierRow, dict[int, Rules]] = {}
    worked_out = THRESHOLDS, Version.label_thresholds, Version.shares
    for classifier, number, own, chosen, by_label, shares in session.execute(
        select(ClassifierRow, Version.number, Version.settings, *worked_out)
        .outerjoin(Version)
        .where(named)
    ).all():
        versions = found.setdefault(classifier, {})
        if number:
            versions[number] = rules_from(settings_of(classifier, own), chosen, by_label, shares)
    return {
        (x.tenant, x.name): ServingRecord(
            x.id, x.serving_version, x.content_revision, rules, log_setting(x), teacher_of(x)
        )
        for x, rules in found.items()
    }


def log_setting(classifier: ClassifierRow) -> LogSetting | None:
    if classifier.log_share is None:
        return None
    return LogSetting(
        share=classifier.log_share, texts=classifier.log_texts, keep_days=classifier.log_days
    )


def owner_of(session: Session, job: Job | Claim) -> ClassifierRow:
    """A job's classifier. If that has been deleted, the job is abandoned."""
    if (classifier := session.get(ClassifierRow, job.classifier_id)) is None:
        raise AbandonedError
    return classifier
