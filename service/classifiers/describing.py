"""Describe classifiers to their owner."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session

from handful.core.classifier.shares import LabelShares, completed
from handful.core.data.paths import all_parents
from handful.core.data.scales import offered_scale
from handful.core.messages import Message
from handful.service.classifiers.answering import WEIGHTS, Precision, precision_from, settings_of
from handful.service.classifiers.content_tables import (
    LABELLED,
    ExampleLabel,
    Label,
    StoredText,
    own_texts,
)
from handful.service.classifiers.labels import Labels
from handful.service.classifiers.questions import question_of
from handful.service.classifiers.scales import scale_of
from handful.service.classifiers.schemas import ClassifierReply, DescribedLabel, Waiting
from handful.service.classifiers.shares import shares_setting, shares_today
from handful.service.classifiers.store import THRESHOLDS, find_version, log_setting
from handful.service.classifiers.tables import ClassifierRow, Version
from handful.service.classifiers.target import entity_tag
from handful.service.classifiers.teacher import teacher_of
from handful.service.classifiers.thresholds import ShownThresholds
from handful.service.jobs import Job
from handful.service.platform.codes import WarningCode
from handful.service.platform.database.tables import HIDDEN, now
from handful.service.platform.http.schemas import Page


def describe(session: Session, classifier: ClassifierRow) -> ClassifierReply:
    return _describe_all(session, [classifier])[0]


def revise(session: Session, classifier: ClassifierRow) -> ClassifierReply:
    """Give a locked classifier a new ETag, and describe it."""
    classifier.revision += 1
    classifier.updated_at = now()
    return describe(session, classifier)


def page_of_classifiers(
    session: Session, tenant: str, cursor: str | None, limit: int
) -> Page[ClassifierReply]:
    # PostgreSQL would otherwise sort by its locale, and SQLite by bytes.
    by_bytes = "C" if session.get_bind().dialect.name == "postgresql" else "BINARY"
    name = ClassifierRow.name.collate(by_bytes)
    query = select(ClassifierRow).filter_by(tenant=tenant).where(name > (cursor or ""))
    query = query.where(~ClassifierRow.name.startswith(HIDDEN))
    rows = session.scalars(query.order_by(name).limit(limit + 1)).all()
    following = rows[limit - 1].name if len(rows) > limit else None
    return Page(items=_describe_all(session, rows[:limit]), next_cursor=following)


def _describe_all(session: Session, classifiers: Sequence[ClassifierRow]) -> list[ClassifierReply]:
    ids = [classifier.id for classifier in classifiers]
    labels: dict[str, dict[Label, DescribedLabel]] = {}
    counted = select(Label, func.count(ExampleLabel.example_id)).outerjoin(ExampleLabel)
    counted = counted.where(Label.classifier_id.in_(ids))
    for label, count in session.execute(counted.group_by(Label.id)):
        described = DescribedLabel(name=label.name, examples=count, description=label.description)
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
    latest = select(Version.classifier_id, Version.held).join(ClassifierRow)
    latest = latest.where(ClassifierRow.id.in_(ids), Version.number == ClassifierRow.latest_version)
    held = dict(session.execute(latest).all())
    keys = [(x.id, x.serving_version) for x in classifiers if x.serving_version]
    query = select(Version.classifier_id, Version.settings, THRESHOLDS, Version.parents).join(
        ClassifierRow
    )
    query = query.where(tuple_(Version.classifier_id, Version.number).in_(keys))
    reading = select(Job.classifier_id, Job.id).filter_by(kind="reading", finished_at=None)
    readings = dict(session.execute(reading.where(Job.classifier_id.in_(ids))).all())
    serving: dict[str, tuple[Any, ...]] = {x[0]: tuple(x[1:]) for x in session.execute(query)}
    records = []
    for classifier in classifiers:
        job, warnings = builds[classifier.id]
        own, thresholds, parents = serving.get(classifier.id, (None, None, {}))
        settings = settings_of(classifier, own)
        precision = precision_from(settings, thresholds)
        warnings = [*([] if classifier.edited else classifier.notes), *warnings]
        if classifier.promote == "unless_worse" and not classifier.test_set:
            warnings.append(WarningCode.promotion_needs_test_set())
        if (classifier.id, classifier.serving_version) in outdated:
            warnings.append(WarningCode.version_outdated(model=classifier.model))
        target = settings.target_precision
        shown = ShownThresholds(
            precision.min_confidence if precision else settings.min_confidence, target
        )
        if isinstance(target, Mapping) or isinstance(settings.min_confidence, Mapping):
            today = Labels.read(session, classifier.id)
            version = session.get(Version, (classifier.id, classifier.serving_version or 0))
            shown = ShownThresholds.of(settings, today, version)
            warnings += shown.warnings(today)
        elif target is not None and not (precision and precision.supported):
            warnings.append(_unsupported_target(target, precision))
        number = classifier.latest_version or 0
        reason = why_unserved(classifier, number, held.get(classifier.id))
        named = {x.name: x for x in labels[classifier.id].values()}
        scale = scale_of(classifier, labels[classifier.id])
        multi_label = classifier.options["multi_label"]
        asked = classifier.question and question_of(classifier, Labels.read(session, classifier.id))
        newest_serves = classifier.serving_version == job.version and not job.error
        if parents is None and newest_serves and not scale and all_parents(named):
            warnings.append(WarningCode.version_flat())
        records.append(
            ClassifierReply(
                id=classifier.id,
                name=classifier.name,
                status="adapting" if job.active else "failed" if job.error else "ready",
                error=job.error,
                version=classifier.serving_version,
                pinned=classifier.pinned_version is not None,
                promote=classifier.promote,
                waiting=Waiting(version=number, reason=reason) if reason else None,
                model=classifier.model,
                checkpoint=classifier.checkpoint,
                labels=[named[x] for x in scale or sorted(named)],
                offered_scale=None if scale or multi_label else offered_scale(named),
                warnings=warnings,
                **vars(shown),
                min_in_scope=settings.scope_threshold,
                precision=precision,
                label_shares=_shares_shown(session, classifier, list(labels[classifier.id]), own),
                texts=classifier.text_count,
                text_columns=classifier.text_columns or [],
                checked=count_checked(session, classifier.id) if classifier.text_count else 0,
                log=log_setting(classifier),
                question=asked.question if asked else None,
                question_labels=dict(asked.labels) if asked else None,
                learn_from_traffic=classifier.gather_since is not None,
                teacher=teacher_of(classifier),
                reader=classifier.reader,
                reading=readings.get(classifier.id),
                job=job.id,
                created_at=classifier.created_at,
                updated_at=classifier.updated_at,
                etag=entity_tag(classifier.id, classifier.revision),
                **classifier.options,
            )
        )
    return records


def _shares_shown(
    session: Session, classifier: ClassifierRow, labels: Sequence[Label], own: dict[str, Any] | None
) -> LabelShares:
    """Those of the version that serves, whose `own` settings these are."""
    if not (kept := (own or {}).get("label_shares")):
        return shares_setting(classifier, labels)
    if kept != WEIGHTS:
        return cast(LabelShares, kept)
    version = find_version(session, classifier, None)
    weights = shares_today(Labels.read(session, classifier.id), version)
    return completed(weights, sorted(weights))


def why_unserved(classifier: ClassifierRow, number: int, held: Message | None) -> Message | None:
    """None for the version that serves, and for those that a newer one has simply replaced."""
    if number == (serving := classifier.serving_version):
        return None
    if held or number != classifier.latest_version:
        return held
    if classifier.pinned_version:
        return WarningCode.other_version_pinned(version=serving)
    return WarningCode.other_version_chosen(version=serving)


def _unsupported_target(target: float, nearest: Precision | None) -> Message:
    if nearest is None:
        return WarningCode.target_untested(target=target)
    basis = "texts drawn at random" if nearest.basis == "random_samples" else "examples"
    if nearest.tested is None:
        return WarningCode.target_by_hindsight(target=target, basis=basis)
    if (precision := nearest.precision_at_least) >= target:
        return WarningCode.target_needs_shares(target=target, basis=basis)
    return WarningCode.target_unreached(
        target=target, basis=basis, precision=precision, answered=nearest.answered
    )


def count_checked(session: Session, classifier_id: str) -> int:
    drawn = select(func.count()).select_from(StoredText).filter_by(drawn=True)
    return session.execute(drawn.where(own_texts(classifier_id), LABELLED)).scalar_one()
