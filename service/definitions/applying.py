"""Give a locked classifier a definition's settings, and record what has changed."""

from typing import Any

from sqlalchemy.orm import Session

from handful.core.classifier.shares import LabelShares, completed
from handful.service.classifiers import (
    ClassifierReply,
    ClassifierRow,
    describe,
    labels_of,
    revise,
    set_question,
    shares_setting,
)
from handful.service.definitions.checked import CheckedDefinition
from handful.service.definitions.dry_runs import Changes
from handful.service.definitions.schemas import THRESHOLDS
from handful.service.definitions.settings import (
    Differences,
    differences,
    record,
    set_plain,
    settings_set,
)
from handful.service.platform.database import audit
from handful.service.platform.settings import Settings
from handful.service.versions import change_answering, choose_shares, define_answering, promotion


def apply_settings(
    session: Session,
    request: CheckedDefinition,
    classifier: ClassifierRow,
    settings: Settings,
    *,
    builds: bool,
) -> None:
    """The settings that need no build. With one, shares and thresholds wait for it."""
    definition, before = request.definition, settings_set(session, classifier)
    wanted = {
        name: x["to"]
        for name, x in differences(before, request.settings(classifier, before)).items()
    }
    set_plain(classifier, wanted)
    if "question" in wanted and wanted["question"] is None:
        set_question(session, classifier, None)
    if policy := wanted.get("promote"):
        with promotion.announcing(session, classifier, settings):
            promotion.choose_policy(session, classifier, policy)
    thresholds = {name: wanted[name] for name in THRESHOLDS if name in wanted}
    if builds:
        thresholds |= definition.thresholds
        define_answering(session, classifier, definition.label_shares, thresholds)
        return
    if shares_change(session, classifier, definition.label_shares):
        choose_shares(session, classifier, definition.label_shares)
    if thresholds or policy:
        change_answering(session, classifier, None, thresholds)


def conclude(
    session: Session,
    classifier: ClassifierRow,
    before: dict[str, Any],
    changes: Changes,
    job: str | None,
) -> ClassifierReply:
    """`before` and `job` are its settings and its newest build as the request found them. A request
    that has changed nothing leaves the ETag and the audit trail as they are."""
    changed = changes.made | differences(before, settings_set(session, classifier))
    if not (changed or changes.need_a_build or job != classifier.job):
        audit.unchanged()
        return describe(session, classifier)
    record(session, classifier, "classifier.replaced" if job else "classifier.created", changed)
    return revise(session, classifier)


def shares_change(session: Session, classifier: ClassifierRow, given: LabelShares) -> Differences:
    own = labels_of(session, classifier.id)
    if not isinstance(given, str):
        given = completed(given, sorted({*given, *(label.name for label in own)}))
    return differences({"label_shares": shares_setting(classifier, own)}, {"label_shares": given})
