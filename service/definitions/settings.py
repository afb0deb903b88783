"""What a person has set on a classifier, apart from its examples and labels."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy.orm import Session

from handful.core.classifier.thresholds import PerLabel
from handful.core.data.tables.hints import ReadColumns
from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.classifiers import (
    ClassifierRow,
    Labels,
    LogSetting,
    OptionFields,
    log_setting,
    question_of,
    scale_of,
    shares_setting,
    thresholds,
)
from handful.service.monitoring import log
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.tables import now

Differences = dict[str, dict[str, Any]]
"""Each setting's `from` and `to`."""


def settings_set(session: Session, classifier: ClassifierRow) -> dict[str, Any]:
    """As a definition gives them, by today's names."""
    labels = Labels.read(session, classifier.id)
    asked, logging = question_of(classifier, labels), log_setting(classifier)
    options = asdict(Options(**classifier.options))
    return {name: options[name] for name in OptionFields.model_fields} | {
        "model": classifier.model,
        "labels": scale_of(classifier, labels.live),
        "label_shares": shares_setting(classifier, labels.live),
        "min_confidence": _by_name(classifier.min_confidence, labels),
        "min_in_scope": classifier.min_in_scope,
        "target_precision": _by_name(classifier.target_precision, labels),
        "promote": classifier.promote,
        "log": logging and logging.model_dump(),
        "question": asked and asked.question.stored,
        "question_labels": asked and dict(asked.labels),
        "learn_from_traffic": classifier.gather_since is not None,
        "reader": classifier.reader,
        "teacher": classifier.teacher,
        "read_columns": column_names(classifier.read_columns),
    }


def column_names(stored: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Without a record's fields, which are an option."""
    return ReadColumns(**stored).model_dump(exclude={"fields"}) if stored else None


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Differences:
    differing = (name for name, x in after.items() if not _same(before[name], x))
    return {name: {"from": before[name], "to": after[name]} for name in differing}


def _same(old: Any, new: Any) -> bool:
    """Shares are scaled to sum to 1 each time that they are given, which moves their last digit."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(_same(old[x], new[x]) for x in old)
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-12)
    return bool(old == new)


def with_effects(
    classifier: ClassifierRow, before: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The `given` settings, and those that follow from them."""
    wanted = dict(given)
    if given.get("min_confidence") is not None or given.get("target_precision") is not None:
        wanted = {"min_confidence": None, "target_precision": None} | wanted
    if given.get("learn_from_traffic"):
        if not {**before, **given}["question"]:
            raise InputError(ErrorCode.question_required(field="learn_from_traffic"))
        # A log that is off still expires what it holds, and must go on at that pace.
        days = {"keep_days": classifier.log_days} if classifier.log_days else {}
        logging = LogSetting(share=classifier.log_share or 1, texts=True, **days)
        wanted.setdefault("log", logging.model_dump())
    after = {**before, **wanted}
    if not (after["question"] and after["log"] and after["log"]["texts"]):
        wanted["learn_from_traffic"] = False
    return wanted


def set_plain(classifier: ClassifierRow, wanted: Mapping[str, Any]) -> None:
    """Those of the settings that no version depends on."""
    if "log" in wanted:
        log.configure(classifier, wanted["log"] and LogSetting(**wanted["log"]))
    if "learn_from_traffic" in wanted:
        since = classifier.gather_since or now()
        classifier.gather_since = since if wanted["learn_from_traffic"] else None
    classifier.teacher = wanted.get("teacher", classifier.teacher)
    classifier.read_columns = wanted.get("read_columns", classifier.read_columns)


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
