"""List, keep, compare and promote a classifier's versions."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handful.service.domain.jobs import Deliver
from handful.service.domain.promotion import ComparisonRecord, Flip, outcome
from handful.service.domain.records import ClassifierRecord, PageRecord, VersionRecord
from handful.service.domain.target import Target
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.storage import promotion, refreshing, test_sets
from handful.service.storage.classifiers import find, find_version, lock, revise, version_record
from handful.service.storage.database import Database
from handful.service.storage.drawn import Drawn
from handful.service.storage.tables import Classifier, Version
from handful.service.storage.test_sets import StoredTestRow
from handful.service.storage.trials import Trials

BROKEN_FIRST = ("broken", "fixed", "changed")


@dataclass(frozen=True)
class Versions:
    database: Database
    settings: Settings
    deliver: Deliver

    def page(self, target: Target, cursor: str | None, limit: int) -> PageRecord[VersionRecord]:
        """Newest first."""
        with self.database.read() as session:
            classifier = find(session, target)
            trials = Trials.read(session, classifier)
            query = select(Version).filter_by(classifier_id=classifier.id)
            query = query.where(Version.number < int(cursor)) if cursor else query
            found = session.scalars(query.order_by(Version.number.desc()).limit(limit + 1)).all()
            return PageRecord(
                [version_record(classifier, x, trials.score(x)) for x in found[:limit]],
                str(found[limit - 1].number) if found[limit:] else None,
            )

    def keep(self, target: Target, number: int, kept: bool) -> VersionRecord:
        with self.database.write() as session:
            classifier = lock(session, target)
            version, most = find_version(session, classifier, number), self.settings.max_kept
            others = select(func.count()).where(
                Version.classifier_id == classifier.id, Version.kept
            )
            if kept and not version.kept and session.execute(others).scalar_one() >= most:
                raise ConflictError(
                    f"kept: a classifier may keep {most:,} versions, and this one does. Let one go."
                )
            version.kept = kept
            revise(session, classifier)
            score = Trials.read(session, classifier).score(version)
            return version_record(classifier, version, score)

    def promote(self, target: Target, number: int | None) -> ClassifierRecord:
        with self.database.change() as session:
            classifier = lock(session, target)
            version = find_version(session, classifier, number or classifier.latest_version)
            promotion.promote(classifier, version)
            refreshing.catch_up(Drawn(session, classifier))
            return revise(session, classifier)

    def have_scored(self, target: Target) -> str | None:
        """The job that is at it, which is started again if it was cancelled or failed."""
        with self.database.write() as session:
            classifier = lock(session, target)
            job = test_sets.queue_scoring(session, classifier, self.settings)
        if job:
            self.deliver(job)
        return job

    def compare(
        self, target: Target, a: int | None, b: int | None, start: int, limit: int
    ) -> ComparisonRecord | None:
        """None while either lacks its score."""
        with self.database.read() as session:
            classifier = find(session, target)
            second = find_version(session, classifier, b or classifier.latest_version)
            first = find_version(session, classifier, a or _rival(session, classifier, second))
            if not classifier.test_set:
                raise ConflictError(
                    "There is no test set to compare versions on. Store one with "
                    f"PUT /v1/classifiers/{target.name}/test-set."
                )
            if first.trial is None or second.trial is None:
                return None
            trials = Trials.read(session, classifier)
            old, new, truth = trials.answers(first), trials.answers(second), trials.truth
            if (figures := trials.compare(old, new)) is None:
                raise ConflictError(
                    "Every row of the test set is an example of one of these versions, so none "
                    "can be counted. Store a test set of other texts."
                )
            flipped = [x for x in old if x in new and old[x] != new[x]]
            outcomes = {x: outcome(truth[x], old[x], new[x]) for x in flipped}
            flipped.sort(key=lambda x: BROKEN_FIRST.index(outcomes[x]))
            shown = flipped[start : (end := start + limit)]
            found = test_sets.read(session, classifier, StoredTestRow.number.in_(shown))
        rows, kinds = {row.id: row for row in found}, list(outcomes.values())
        flips = [Flip(rows[x], truth[x], old[x], new[x]) for x in shown]
        return ComparisonRecord(
            a=first.number,
            b=second.number,
            figures=figures,
            left_out=len(truth) - figures.count,
            fixed=kinds.count("fixed"),
            broken=kinds.count("broken"),
            page=PageRecord(
                flips, f"{first.number}.{second.number}.{end}" if flipped[end:] else None
            ),
        )


def _rival(session: Session, classifier: Classifier, version: Version) -> int | None:
    """The one that serves. If that is this one, the last before it that was not held back."""
    if version.number != classifier.serving_version:
        return classifier.serving_version
    earlier = select(func.max(Version.number)).where(Version.number < version.number)
    return session.scalar(earlier.filter_by(classifier_id=classifier.id, held=None))
