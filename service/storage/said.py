"""What people have said of texts, whether or not a version has learned it."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from handful.service.domain.options import Source
from handful.service.domain.texts import Said
from handful.service.storage.example_edits import outlines
from handful.service.storage.example_tables import Label
from handful.service.storage.labels import Labels


def by_digest(session: Session, classifier_id: str) -> dict[int, Said]:
    """A text's latest example speaks for it."""
    labels, found = Labels.read(session, classifier_id), {}
    for example in sorted(outlines(session, classifier_id), key=lambda x: x.answer.revision):
        _, label_ids, revision, source = example.answer
        later = later_labels(labels.live, revision, source, mark=label_ids is None)
        found[example.digest] = Said(labels.names(label_ids or ()), label_ids is None, later)
    return found


def later_labels(
    labels: Sequence[Label], revision: int, source: Source | None, *, mark: bool
) -> tuple[str, ...]:
    """Those that an example's answer says nothing about, since they did not exist yet.

    A definition is sent whole, so its examples speak of all its labels. Its marks of "no label
    fits" still cannot speak of a label that a person adds.
    """
    return tuple(
        label.name
        for label in labels
        if revision < label.since and (source != "definition" or (mark and label.source != source))
    )
