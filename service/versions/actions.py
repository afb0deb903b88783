"""List, keep, compare and promote a classifier's versions."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handful.core.trust.comparison import Answer, Score
from handful.service.classifiers import (
    ClassifierReply,
    ClassifierRow,
    Target,
    Version,
    find,
    find_version,
    lock,
    revise,
    why_unserved,
)
from handful.service.examples import ExampleRecord, example_fields
from handful.service.jobs import Deliver
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings
from handful.service.versions import promotion, test_sets
from handful.service.versions.schemas import Changed, ComparisonReply, Outcome, VersionReply
from handful.service.versions.shares import refreshing
from handful.service.versions.shares.samples import RandomSamples
from handful.service.versions.tables import StoredTestRow
from handful.service.versions.trials import Trials

BROKEN_FIRST = ("broken", "fixed", "changed")


@dataclass(frozen=True)
class Versions:
    database: Database
    settings: Settings
    deliver: Deliver

    def page(self, target: Target, cursor: str | None, limit: int) -> Page[VersionReply]:
        """Newest first."""
        with self.database.read() as session:
            classifier = find(session, target)
            trials = Trials.read(session, classifier)
            query = select(Version).filter_by(classifier_id=classifier.id)
            query = query.where(Version.number < int(cursor)) if cursor else query
            found = session.scalars(query.order_by(Version.number.desc()).limit(limit + 1)).all()
            return Page(
                items=[_describe(classifier, x, trials.score(x)) for x in found[:limit]],
                next_cursor=str(found[limit - 1].number) if found[limit:] else None,
            )

    def keep(self, target: Target, number: int, kept: bool) -> VersionReply:
        with self.database.write() as session:
            classifier = lock(session, target)
            version, most = find_version(session, classifier, number), self.settings.max_kept
            others = select(func.count()).where(
                Version.classifier_id == classifier.id, Version.kept
            )
            if kept and not version.kept and session.execute(others).scalar_one() >= most:
                raise ConflictError(ErrorCode.too_many_kept(field="kept", limit=most))
            if kept == version.kept:
                audit.unchanged()
            else:
                audit.record(
                    session,
                    classifier,
                    "version.kept" if kept else "version.released",
                    version=number,
                )
            version.kept = kept
            revise(session, classifier)
            score = Trials.read(session, classifier).score(version)
            return _describe(classifier, version, score)

    def promote(self, target: Target, number: int | None) -> ClassifierReply:
        with self.database.change() as session:
            classifier = lock(session, target)
            version = find_version(session, classifier, number or classifier.latest_version)
            change = {"from": classifier.serving_version, "to": version.number}
            audit.record(session, classifier, "version.promoted", version=change)
            with promotion.announcing(session, classifier, self.settings):
                promotion.promote(classifier, version)
            refreshing.catch_up(RandomSamples(session, classifier))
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
    ) -> ComparisonReply | None:
        """None while either lacks its score."""
        with self.database.read() as session:
            classifier = find(session, target)
            second = find_version(session, classifier, b or classifier.latest_version)
            first = find_version(session, classifier, a or _rival(session, classifier, second))
            if not classifier.test_set:
                raise ConflictError(ErrorCode.test_set_required(classifier=target.name))
            if first.trial is None or second.trial is None:
                return None
            trials = Trials.read(session, classifier)
            old, new, truth = trials.answers(first), trials.answers(second), trials.truth
            if (figures := trials.compare(old, new)) is None:
                raise ConflictError(ErrorCode.test_set_overlaps())
            flipped = [x for x in old if x in new and old[x] != new[x]]
            outcomes = {x: _outcome(truth[x], old[x], new[x]) for x in flipped}
            flipped.sort(key=lambda x: BROKEN_FIRST.index(outcomes[x]))
            shown = flipped[start : (end := start + limit)]
            found = test_sets.read(session, classifier, StoredTestRow.number.in_(shown))
        rows, kinds = {row.id: row for row in found}, list(outcomes.values())
        text = promotion.summary(f"Version {second.number}", f"version {first.number}", figures)
        if left_out := len(truth) - figures.count:
            text += f" Rows left out for being examples: {left_out:,}."
        return ComparisonReply(
            **dict(figures),
            a=first.number,
            b=second.number,
            summary=text,
            left_out=left_out,
            fixed=kinds.count("fixed"),
            broken=kinds.count("broken"),
            changed=[_changed(rows[x], truth=truth[x], a=old[x], b=new[x]) for x in shown],
            next_cursor=f"{first.number}.{second.number}.{end}" if flipped[end:] else None,
        )


def _rival(session: Session, classifier: ClassifierRow, version: Version) -> int | None:
    """The one that serves. If that is this one, the last before it that was not held back."""
    if version.number != classifier.serving_version:
        return classifier.serving_version
    earlier = select(func.max(Version.number)).where(Version.number < version.number)
    return session.scalar(earlier.filter_by(classifier_id=classifier.id, held=None))


def _outcome(truth: Answer, a: Answer, b: Answer) -> Outcome:
    """Of a row that the two answer differently."""
    return "broken" if a == truth else "fixed" if b == truth else "changed"


def _changed(row: ExampleRecord, **answers: Answer) -> Changed:
    return Changed.model_validate(
        example_fields(row)
        | {name: sorted(x or ()) for name, x in answers.items()}
        | {"out_of_scope": [name for name, x in answers.items() if x is None]}
        | {"outcome": _outcome(**answers)}
    )


def _describe(classifier: ClassifierRow, version: Version, test: Score | None) -> VersionReply:
    outdated = [WarningCode.version_outdated(model=version.model)] if version.format == 1 else []
    return VersionReply(
        **version.options,
        version=version.number,
        examples=version.example_count,
        serving=version.number == classifier.serving_version,
        kept=version.kept,
        author=version.author,
        held=why_unserved(classifier, version.number, version.held),
        test=test,
        model=version.model,
        checkpoint=version.checkpoint,
        labels=version.labels,
        warnings=[*version.warnings, *outdated],
        created_at=version.created_at,
    )
