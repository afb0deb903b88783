"""Read the settings by which each version answers.

A version follows its classifier's settings until a later definition brings its own. It then keeps
those that it had, in `Version.settings`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from handful.core.classifier.answers import Rules
from handful.core.classifier.shares import Shares
from handful.core.trust.quality import Threshold, for_precision
from handful.service.domain.answering import AnswerSettings, Precision, SharesEvidence
from handful.service.storage.tables import Classifier, Version

Stored = Mapping[str, Any] | None


def settings_of(classifier: Classifier, own: Stored = None) -> AnswerSettings:
    """`own` are a version's."""
    shared = {x.name: getattr(classifier, x.name) for x in fields(AnswerSettings)}
    return AnswerSettings(**(shared | dict(own or {})))


def rules_from(settings: AnswerSettings, thresholds: Sequence[Any] | None, shares: Stored) -> Rules:
    precision = precision_from(settings, thresholds)
    confidence = precision.min_confidence if precision else settings.min_confidence
    return Rules(confidence, settings.scope_threshold, shares=shares_of(shares))


def precision_from(settings: AnswerSettings, thresholds: Sequence[Any] | None) -> Precision | None:
    if settings.target_precision is None or not thresholds:
        return None
    if "supported" in thresholds[0]:
        return Precision(**thresholds[0])
    # A whole curve, as earlier releases stored it. The best of so many bounds shows nothing.
    found = for_precision([Threshold(**x) for x in thresholds], settings.target_precision)
    return Precision(**dict(found), supported=False) if found else None


def shares_of(stored: Stored) -> Shares | None:
    return Shares(tuple(stored["values"]), tuple(stored["offsets"])) if stored else None


def shares_evidence(classifier: Classifier, version: Version) -> SharesEvidence:
    if stored := recorded(version, "shares"):
        return SharesEvidence(**stored)
    if not version.shares:
        return SharesEvidence("assumed")
    checked = settings_of(classifier, version.settings).label_shares == "checked"
    return SharesEvidence("random_samples" if checked else "given")


def recorded(version: Version, key: str) -> Any:
    """A part of its evidence, or None."""
    return (version.evidence or {}).get(key)


def record(version: Version, **parts: Any) -> None:
    version.evidence = (version.evidence or {}) | parts
