"""A classifier's label shares, and what follows from them in each version.

Writers hold the classifier's lock. They work out all that serving needs, so the mirror only reads.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.classifier.shares import (
    LabelShares,
    Shares,
    check_shares,
    checked_weights,
    completed,
    rarest,
)
from handful.core.trust.quality import Quality
from handful.core.trust.tested import Tested
from handful.service.storage.example_tables import Label
from handful.service.storage.labels import Labels, labels_of
from handful.service.storage.tables import Classifier, Version
from handful.service.storage.texts import checked_by_label
from handful.service.storage.traffic import random_feedback

WEIGHTS = "weights"


def setting(classifier: Classifier, labels: Sequence[Label]) -> LabelShares:
    return "checked" if classifier.label_shares == "checked" else in_force(classifier, labels)


def in_force(classifier: Classifier, labels: Sequence[Label]) -> LabelShares:
    """The setting, with the checked texts' weights in place of "checked"."""
    if not any(label.weight for label in labels):
        return "examples" if classifier.label_shares == "examples" else "even"
    weights = {label.name: label.weight or 0 for label in labels}
    return completed(weights, sorted(weights))


def choose(session: Session, classifier: Classifier, given: LabelShares) -> bool:
    """Set them for every kept version. Returns whether they differ from what they were."""
    labels = labels_of(session, classifier.id)
    names = {label.name for label in labels}
    check_shares(given, names, texts=True)
    before = classifier.label_shares, [label.weight for label in labels]
    weights = {} if isinstance(given, str) else completed(given, names)
    classifier.label_shares = given if isinstance(given, str) else WEIGHTS
    for label in labels:
        label.weight = weights.get(label.name)
    follow_checked(session, classifier)
    if before == (classifier.label_shares, [label.weight for label in labels]):
        return False
    _apply_to_all(session, classifier)
    return True


def define(
    session: Session,
    classifier: Classifier,
    label_shares: LabelShares,
    thresholds: Mapping[str, float | None],
) -> None:
    """The settings of a definition that makes a version."""
    set_thresholds(classifier, thresholds)
    choose(session, classifier, label_shares)


def set_thresholds(classifier: Classifier, given: Mapping[str, float | None]) -> None:
    if given.get("min_confidence") is not None or given.get("target_precision") is not None:
        classifier.min_confidence = classifier.target_precision = None  # Each replaces the other.
    for name, value in given.items():
        setattr(classifier, name, value)


def follow_evidence(session: Session, classifier: Classifier) -> None:
    """After the test set or the random reviews have changed."""
    if classifier.label_shares == "checked":
        choose(session, classifier, "checked")


def _apply_to_all(session: Session, classifier: Classifier) -> None:
    labels = Labels.read(session, classifier.id)
    for version in _versions(session, classifier):
        apply(classifier, labels, version)


def weigh_new_labels(session: Session, classifier: Classifier) -> None:
    """After an edit. Earlier versions keep their shares, so an edit never changes their answers."""
    if classifier.label_shares == WEIGHTS:
        labels = labels_of(session, classifier.id)
        known = [label.weight or 0 for label in labels]
        default, none_left = rarest(known), not any(known)
        for label in labels:
            if label.weight is None or none_left:
                label.weight = default
    follow_checked(session, classifier)


def follow_checked(session: Session, classifier: Classifier) -> None:
    if classifier.label_shares == "checked":
        labels = labels_of(session, classifier.id)
        found = checked_by_label(session, classifier.id)
        reviewed = random_feedback(session, classifier)
        counts = {label.name: found.get(label.id, 0) + reviewed[label.id] for label in labels}
        weights = checked_weights(counts, counts) if any(counts.values()) else {}
        for label in labels:
            label.weight = weights.get(label.name)


def apply(classifier: Classifier, labels: Labels, version: Version) -> None:
    given = in_force(classifier, labels.live)
    if not isinstance(given, str):
        given = _weights_then(labels, version)
    counts = {x["name"]: x["examples"] for x in version.labels}
    shares = Shares.chosen(given, counts, version.options["multi_label"])
    version.shares = asdict(shares) if shares else None
    update_thresholds(classifier, version)


def update_thresholds(classifier: Classifier, version: Version) -> None:
    if classifier.target_precision is not None:  # They cost a pass over the held-out examples.
        version.thresholds = [x.model_dump() for x in quality_of(version).thresholds]


def update_all_thresholds(session: Session, classifier: Classifier) -> None:
    for version in _versions(session, classifier):
        update_thresholds(classifier, version)


def shares_of(stored: dict[str, Any] | None) -> Shares | None:
    return Shares(tuple(stored["values"]), tuple(stored["offsets"])) if stored else None


def quality_of(version: Version, threshold: float | None = None) -> Quality:
    """Under the version's shares and a multi-label threshold, if it has the held-out
    probabilities that this takes."""
    quality = Quality.model_validate(version.report["quality"])
    incomplete = any(x.expected_precision is None for x in quality.thresholds)
    if (version.shares or threshold is not None or incomplete) and version.tested:
        names, shares = [label["name"] for label in version.labels], shares_of(version.shares)
        return Tested.from_bytes(version.tested).quality(names, shares, threshold)
    if quality.plain_accuracy or version.shares or version.options["multi_label"]:
        return quality
    return quality.model_copy(update={"plain_accuracy": quality.accuracy})  # From format 1.


def _versions(session: Session, classifier: Classifier) -> Sequence[Version]:
    return session.scalars(select(Version).filter_by(classifier_id=classifier.id)).all()


def _weights_then(labels: Labels, version: Version) -> dict[str, float]:
    """Labels that were merged since divide their heir's weight as their examples do. One that
    was removed is taken to be as rare as the rarest."""
    pairs = list(zip(version.labels, labels.of_version(version), strict=True))
    examples = Counter[Label | None]()
    for x, heir in pairs:
        examples[heir] += x["examples"] or 1
    default = rarest([label.weight or 0 for label in labels.live])
    weights = {
        x["name"]: (heir.weight or 0) * ((x["examples"] or 1) / examples[heir]) if heir else default
        for x, heir in pairs
    }
    return weights if any(weights.values()) else dict.fromkeys(weights, 1.0)
