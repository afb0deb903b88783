"""The examples that a version doubts, and those that a person has found to be right.

The newest version's report holds the dismissals, and hands them on to the next. Each names an
example's revision, so it ends when the example is relabelled. Writers hold the classifier's lock.
"""

from typing import Any

from sqlalchemy.orm import Session

from handful.service.domain.reports import MAX_SHOWN, StoredReport, SuspectRecord
from handful.service.storage import examples
from handful.service.storage.example_tables import StoredExample
from handful.service.storage.labels import Labels
from handful.service.storage.tables import Classifier, Version

DISMISSED = "dismissed"


def still_open(
    session: Session, classifier: Classifier, version: Version, report: StoredReport
) -> list[SuspectRecord]:
    """Those that were not removed, relabelled or dismissed since, with today's labels."""
    if not report.suspects:
        return []
    found = examples.by_id(session, classifier, [key for key, _, _ in report.suspects])
    dismissed, members = _dismissed(_newest(session, classifier)), dict(version.members)
    heirs = Labels.read(session, classifier.id).of_version(version)
    today = {x["id"]: heir.name for x, heir in zip(version.labels, heirs, strict=True) if heir}
    ids = {x["name"]: x["id"] for x in version.labels}
    suspects = []
    for key, doubt, chance in report.suspects:
        if key not in found or not (likelier := today.get(ids[doubt])):
            continue
        example, then = found[key].example, {today[x] for x in members[key] if x in today}
        unchanged = set(example.labels) == then and not example.out_of_scope
        if unchanged and likelier not in then and dismissed.get(key) != example.revision:
            suspects.append((found[key], likelier, chance))
    return suspects[:MAX_SHOWN]


def set_dismissed(
    session: Session, classifier: Classifier, example: StoredExample, dismissed: bool
) -> None:
    newest = _newest(session, classifier)
    revisions = _dismissed(newest) | {example.id: example.revision}
    if not dismissed:
        del revisions[example.id]
    stored = examples.by_id(session, classifier, revisions)
    newest.report = newest.report | {DISMISSED: [[key, revisions[key]] for key in stored]}


def with_dismissals(report: dict[str, Any], earlier: Version) -> dict[str, Any]:
    """A new report, with the dismissals that the earlier one held."""
    return report | {DISMISSED: earlier.report.get(DISMISSED, [])}


def _newest(session: Session, classifier: Classifier) -> Version:
    return session.get_one(Version, (classifier.id, classifier.latest_version))


def _dismissed(version: Version) -> dict[int, int]:
    return dict(version.report.get(DISMISSED, ()))
