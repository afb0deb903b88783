"""The examples that a version doubts, and those that a person has found to be right.

The newest version's report holds the dismissals, and hands them on to the next. Each names an
example's revision, so it ends when the example is relabelled. Writers hold the classifier's lock.
"""

from typing import Any

from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Labels, StoredExample, Version
from handful.service.examples import example_fields, examples_by_id
from handful.service.reports.schemas import Suspect
from handful.service.reports.store import MAX_SHOWN, StoredReport

DISMISSED = "dismissed"


def still_open(
    session: Session, classifier: ClassifierRow, version: Version, report: StoredReport
) -> list[Suspect]:
    """Those that were not removed, relabelled or dismissed since, with today's labels."""
    if not report.suspects:
        return []
    found = examples_by_id(session, classifier, [key for key, _, _ in report.suspects])
    dismissed, members = _dismissed(_newest(session, classifier)), dict(version.members)
    followed = Labels.read(session, classifier.id).of_version(version)
    today = {
        x["id"]: current.name
        for x, current in zip(version.labels, followed, strict=True)
        if current
    }
    ids = {x["name"]: x["id"] for x in version.labels}
    suspects = []
    for key, doubt, chance in report.suspects:
        if key not in found or not (likelier := today.get(ids[doubt])):
            continue
        example, then = found[key].example, {today[x] for x in members[key] if x in today}
        unchanged = set(example.labels) == then and not example.out_of_scope
        if unchanged and likelier not in then and dismissed.get(key) != example.revision:
            suspects.append(
                Suspect(**example_fields(found[key]), predicted=likelier, confidence=chance)
            )
    return suspects[:MAX_SHOWN]


def set_dismissed(
    session: Session, classifier: ClassifierRow, example: StoredExample, dismissed: bool
) -> None:
    newest = _newest(session, classifier)
    revisions = _dismissed(newest) | {example.id: example.revision}
    if not dismissed:
        del revisions[example.id]
    stored = examples_by_id(session, classifier, revisions)
    newest.report = newest.report | {DISMISSED: [[key, revisions[key]] for key in stored]}


def with_dismissals(report: dict[str, Any], earlier: Version) -> dict[str, Any]:
    """A new report, with the dismissals that the earlier one held."""
    return report | {DISMISSED: earlier.report.get(DISMISSED, [])}


def _newest(session: Session, classifier: ClassifierRow) -> Version:
    return session.get_one(Version, (classifier.id, classifier.latest_version))


def _dismissed(version: Version) -> dict[int, int]:
    return dict(version.report.get(DISMISSED, ()))
