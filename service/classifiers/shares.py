"""A classifier's label shares, for today's labels. `versions/shares/` works out each version's."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy.orm import Session

from handful.core.classifier.shares import LabelShares, completed, rarest
from handful.service.classifiers.answering import WEIGHTS
from handful.service.classifiers.content_tables import Label
from handful.service.classifiers.labels import Labels, labels_of
from handful.service.classifiers.tables import ClassifierRow, Version


def shares_setting(classifier: ClassifierRow, labels: Sequence[Label]) -> LabelShares:
    """That which goes with today's examples. An older version may have another."""
    if classifier.label_shares == WEIGHTS:
        return shares_in_force(classifier, labels)
    return cast(LabelShares, classifier.label_shares)


def shares_in_force(classifier: ClassifierRow, labels: Sequence[Label]) -> LabelShares:
    """The setting, with the weights that the evidence gives in place of "auto" and "checked"."""
    if not any(label.weight for label in labels):
        return "examples" if classifier.label_shares == "examples" else "even"
    weights = {label.name: label.weight for label in labels if label.weight is not None}
    return completed(weights, sorted(label.name for label in labels))


def weigh_new_labels(session: Session, classifier: ClassifierRow) -> None:
    """After an edit. Earlier versions keep their shares, so an edit never changes their answers."""
    if classifier.label_shares == WEIGHTS:
        labels = labels_of(session, classifier.id)
        known = [label.weight or 0 for label in labels]
        default, none_left = rarest(known), not any(known)
        for label in labels:
            if label.weight is None or none_left:
                label.weight = default


def shares_today(labels: Labels, version: Version) -> dict[str, float]:
    """A version's shares by today's names. Empty if it has none."""
    found: dict[str, float] = {}
    values = version.shares["values"] if version.shares else ()
    for name, share in zip(labels.names_of(version), values, strict=False):
        found[name] = found.get(name, 0) + share
    return found
