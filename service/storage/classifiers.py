"""Find classifiers and describe them."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from sqlalchemy import case, func, select, tuple_
from sqlalchemy.orm import Session

from handful.core.classifier.answers import Rules
from handful.core.classifier.shares import LabelShares, completed
from handful.core.options import Options
from handful.core.trust.comparison import Score
from handful.service.domain.answering import WEIGHTS
from handful.service.domain.promotion import UNCHECKED
from handful.service.domain.records import (
    ClassifierRecord,
    LabelRecord,
    PageRecord,
    ServingRecord,
    VersionRecord,
    Waiting,
)
from handful.service.domain.target import Target, entity_tag, no_version, not_ready
from handful.service.errors import ChangedError
from handful.service.storage import log, texts
from handful.service.storage.answering import precision_from, rules_from, settings_of
from handful.service.storage.example_tables import ExampleLabel, Label
from handful.service.storage.labels import Labels
from handful.service.storage.shares import setting
from handful.service.storage.tables import HIDDEN, Classifier, Job, Version, now
from handful.service.storage.version_shares import shares_today

# They are read only where there is a target, since a version without one holds a whole curve.
THRESHOLDS = case(
    (Classifier.target_precision.is_not(None), Version.thresholds),
    (Version.settings["target_precision"].as_float().is_not(None), Version.thresholds),
)


def find(session: Session, target: Target) -> Classifier:
    found = session.scalar(select(Classifier).filter_by(tenant=target.tenant, name=target.name))
    if found is None:
        raise target.missing()
    return found


def lock(session: Session, target: Target) -> Classifier:
    """Find it, and keep every other writer from it until the transaction ends."""
    query = select(Classifier).filter_by(tenant=target.tenant, name=target.name)
    if (found := session.scalar(query.with_for_update())) is None:
        raise target.missing()
    return check_match(found, target)


def check_match(found: Classifier, target: Target) -> Classifier:
    if not target.matches(entity_tag(found.id, found.revision)):
        raise ChangedError(
            "If-Match: the classifier has changed since that ETag. Read it again, and repeat "
            "the change if it still applies."
        )
    return found


def describe(session: Session, classifier: Classifier) -> ClassifierRecord:
    return _describe_all(session, [classifier])[0]


def revise(session: Session, classifier: Classifier) -> ClassifierRecord:
    """Give a locked classifier a new ETag, and describe it."""
    classifier.revision += 1
    classifier.updated_at = now()
    return describe(session, classifier)


def page(
    session: Session, tenant: str, cursor: str | None, limit: int
) -> PageRecord[ClassifierRecord]:
    # PostgreSQL would otherwise sort by its locale, and SQLite by bytes.
    by_bytes = "C" if session.get_bind().dialect.name == "postgresql" else "BINARY"
    name = Classifier.name.collate(by_bytes)
    query = select(Classifier).filter_by(tenant=tenant).where(name > (cursor or ""))
    query = query.where(~Classifier.name.startswith(HIDDEN))
    rows = session.scalars(query.order_by(name).limit(limit + 1)).all()
    following = rows[limit - 1].name if len(rows) > limit else None
    return PageRecord(_describe_all(session, rows[:limit]), following)


def _describe_all(session: Session, classifiers: Sequence[Classifier]) -> list[ClassifierRecord]:
    ids = [classifier.id for classifier in classifiers]
    labels: dict[str, dict[Label, LabelRecord]] = {}
    counted = select(Label, func.count(ExampleLabel.example_id)).outerjoin(ExampleLabel)
    counted = counted.where(Label.classifier_id.in_(ids))
    for label, count in session.execute(counted.group_by(Label.id)):
        described = LabelRecord(name=label.name, examples=count, description=label.description)
        labels.setdefault(label.classifier_id, {})[label] = described
    newest = (
        select(Job, Version.warnings)
        .outerjoin(
            Version, (Version.classifier_id == Job.classifier_id) & (Version.number == Job.version)
        )
        .where(Job.id.in_([classifier.job for classifier in classifiers]))
    )
    builds = {job.classifier_id: (job, warnings) for job, warnings in session.execute(newest)}
    old = select(Version.classifier_id, Version.number).filter_by(format=1)
    outdated = set(map(tuple, session.execute(old.where(Version.classifier_id.in_(ids)))))
    latest = select(Version.classifier_id, Version.held).join(Classifier)
    latest = latest.where(Classifier.id.in_(ids), Version.number == Classifier.latest_version)
    held = dict(session.execute(latest).all())
    keys = [(x.id, x.serving_version) for x in classifiers if x.serving_version]
    query = select(Version.classifier_id, Version.settings, THRESHOLDS).join(Classifier)
    query = query.where(tuple_(Version.classifier_id, Version.number).in_(keys))
    serving = {key: (own, thresholds) for key, own, thresholds in session.execute(query)}
    records = []
    for classifier in classifiers:
        job, warnings = builds[classifier.id]
        own, thresholds = serving.get(classifier.id, (None, None))
        settings = settings_of(classifier, own)
        precision = precision_from(settings, thresholds)
        warnings = [*([] if classifier.edited else classifier.notes), *(warnings or [])]
        if classifier.promote == "unless_worse" and not classifier.test_set:
            warnings.append(UNCHECKED)
        number = classifier.latest_version or 0
        reason = _why_unserved(classifier, number, held.get(classifier.id))
        records.append(
            ClassifierRecord(
                id=classifier.id,
                name=classifier.name,
                status="adapting" if job.active else "failed" if job.error else "ready",
                error=job.error,
                version=classifier.serving_version,
                pinned=classifier.pinned_version is not None,
                promote=classifier.promote,
                waiting=Waiting(number, reason) if reason else None,
                model=classifier.model,
                checkpoint=classifier.checkpoint,
                labels=sorted(labels[classifier.id].values(), key=lambda label: label.name),
                warnings=warnings,
                outdated=(classifier.id, classifier.serving_version) in outdated,
                min_confidence=precision.min_confidence if precision else settings.min_confidence,
                min_in_scope=settings.scope_threshold,
                target_precision=settings.target_precision,
                precision=precision,
                label_shares=_shares_shown(session, classifier, list(labels[classifier.id]), own),
                texts=classifier.text_count,
                checked=texts.count_checked(session, classifier.id) if classifier.text_count else 0,
                log=log.setting(classifier),
                job=job.id,
                created_at=classifier.created_at,
                updated_at=classifier.updated_at,
                revision=classifier.revision,
                options=Options(**classifier.options),
            )
        )
    return records


def _shares_shown(
    session: Session, classifier: Classifier, labels: Sequence[Label], own: dict[str, Any] | None
) -> LabelShares:
    """Those of the version that serves, whose `own` settings these are."""
    if not (kept := (own or {}).get("label_shares")):
        return setting(classifier, labels)
    if kept != WEIGHTS:
        return cast(LabelShares, kept)
    version = find_version(session, classifier, None)
    weights = shares_today(Labels.read(session, classifier.id), version)
    return completed(weights, sorted(weights))


def version_record(classifier: Classifier, version: Version, test: Score | None) -> VersionRecord:
    return VersionRecord(
        version=version.number,
        examples=version.example_count,
        serving=version.number == classifier.serving_version,
        kept=version.kept,
        held=_why_unserved(classifier, version.number, version.held),
        test=test,
        model=version.model,
        checkpoint=version.checkpoint,
        options=Options(**version.options),
        labels=[LabelRecord(x["name"], x["examples"]) for x in version.labels],
        warnings=version.warnings,
        outdated=version.format == 1,
        created_at=version.created_at,
    )


def _why_unserved(classifier: Classifier, number: int, held: str | None) -> str | None:
    """None for the version that serves, and for those that a newer one has simply replaced."""
    if number == (serving := classifier.serving_version):
        return None
    if held or number != classifier.latest_version:
        return held
    return (
        f"Version {serving} {'is pinned' if classifier.pinned_version else 'was chosen instead'}."
    )


def find_version(session: Session, classifier: Classifier, number: int | None) -> Version:
    """The given version, or the one that serves."""
    if classifier.serving_version is None:
        raise not_ready(classifier.name)
    version = session.get(Version, (classifier.id, number or classifier.serving_version))
    if version is None:
        raise no_version(classifier.name, number)
    return version


def rules_of(classifier: Classifier, version: Version) -> Rules:
    settings = settings_of(classifier, version.settings)
    thresholds = None if settings.target_precision is None else version.thresholds
    return rules_from(settings, thresholds, version.shares)


def find_serving(
    session: Session, names: Collection[tuple[str, str]]
) -> dict[tuple[str, str], ServingRecord]:
    """By (tenant, name). One query, since every change makes every replica ask again."""
    named = tuple_(Classifier.tenant, Classifier.name).in_(list(names))
    found: dict[Classifier, dict[int, Rules]] = {}
    for classifier, number, own, thresholds, shares in session.execute(
        select(Classifier, Version.number, Version.settings, THRESHOLDS, Version.shares)
        .outerjoin(Version)
        .where(named)
    ).all():
        versions = found.setdefault(classifier, {})
        if number:
            versions[number] = rules_from(settings_of(classifier, own), thresholds, shares)
    return {
        (x.tenant, x.name): ServingRecord(
            x.id, x.serving_version, x.content_revision, rules, log.setting(x)
        )
        for x, rules in found.items()
    }
