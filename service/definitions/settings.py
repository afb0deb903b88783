"""What a person has set on a classifier, apart from its examples and labels."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from handful.core.classifier.thresholds import PerLabel
from handful.core.options import Options
from handful.service.classifiers import (
    ClassifierRow,
    Labels,
    OptionFields,
    log_setting,
    question_of,
    scale_of,
    shares_setting,
    thresholds,
)
from handful.service.platform.database import audit

Differences = dict[str, dict[str, Any]]
"""Each setting's `from` and `to`."""


def settings_set(session: Session, classifier: ClassifierRow) -> dict[str, Any]:
    """As a definition gives them, by today's names."""
    labels = Labels.read(session, classifier.id)
    asked, log = question_of(classifier, labels), log_setting(classifier)
    options = asdict(Options(**classifier.options))
    return {name: options[name] for name in OptionFields.model_fields} | {
        "model": classifier.model,
        "labels": scale_of(classifier, labels.live),
        "label_shares": shares_setting(classifier, labels.live),
        "min_confidence": _by_name(classifier.min_confidence, labels),
        "min_in_scope": classifier.min_in_scope,
        "target_precision": _by_name(classifier.target_precision, labels),
        "promote": classifier.promote,
        "log": log and log.model_dump(),
        "question": asked and asked.question.stored,
        "question_labels": asked and dict(asked.labels),
        "learn_from_traffic": classifier.gather_since is not None,
        "reader": classifier.reader,
        "teacher": classifier.teacher,
        "columns": classifier.read_columns,
    }


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Differences:
    return {name: {"from": before[name], "to": x} for name, x in after.items() if x != before[name]}


def record(
    session: Session, classifier: ClassifierRow, action: str, changed: Mapping[str, Any]
) -> None:
    """In the audit. A question is the user's own words, so it is only said to have changed."""
    details = {name: "changed" if name == "question" else x for name, x in changed.items()}
    named = {name: details.pop(name) for name in [*details] if _names_labels(name, details[name])}
    audit.record(session, classifier, action, named, **details)


def _names_labels(name: str, value: Any) -> bool:
    values = value.values() if isinstance(value, Mapping) else ()
    structured = any(isinstance(x, Mapping | list | tuple) for x in values)
    return name.startswith("labels") or (structured and name not in ("log", "teacher"))


def _by_name(stored: PerLabel | None, labels: Labels) -> PerLabel | None:
    if not isinstance(stored, Mapping):
        return stored
    return dict(sorted(thresholds.by_name(stored, labels, labels.node_ids).items())) or None
