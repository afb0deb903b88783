"""Tell a classifier's owner how good a version is, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import select

from handful.core.classifier.answers import Rules
from handful.core.classifier.thresholds import PerLabel
from handful.core.trust.quality import Quality
from handful.core.trust.tested import Tested
from handful.service.classifiers import (
    Target,
    Version,
    find,
    find_version,
    lock,
    recorded,
    regime_of,
    rules_of,
    shares_evidence,
    shares_of,
)
from handful.service.examples import ExampleRecord, examples_by_id, find_example, show_example
from handful.service.jobs import Deliver, Job, JobReply, describe_job, queue, record_start
from handful.service.platform.codes import WarningCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.reports import suspects
from handful.service.reports.advice import advise
from handful.service.reports.method import UNTESTED, describe_method
from handful.service.reports.schemas import Report
from handful.service.reports.store import StoredReport


@dataclass(frozen=True)
class Reports:
    database: Database
    settings: Settings
    deliver: Deliver

    def show(self, target: Target, number: int | None) -> Report:
        with self.database.read() as session:
            classifier = find(session, target)
            version = find_version(session, classifier, number)
            stored = StoredReport.model_validate(version.report)
            groups = [*stored.duplicates, *stored.conflicts]
            found = examples_by_id(session, classifier, set(chain(*groups)))
            doubted = suspects.still_open(session, classifier, version, stored)
            multi_label, threshold = version.options["multi_label"], None
            if multi_label and version.tested:
                threshold = rules_of(classifier, version).min_confidence
            quality = _quality(version, stored.quality, threshold)
            followed = version.shares if version.shares and version.tested else None
        counts = {label["name"]: label["examples"] for label in version.labels}
        repeats = [[found[key] for key in group if key in found] for group in groups]
        evidence, picked = shares_evidence(classifier, version), bool(recorded(version, "picked"))
        how = describe_method(
            stored.basis, evidence, multi_label=multi_label, shares=bool(followed), picked=picked
        )
        report = Report(
            **dict(quality),
            classifier=target.name,
            version=version.number,
            multi_label=multi_label,
            label_shares=dict(zip(counts, followed["values"], strict=True)) if followed else "even",
            shares_evidence=evidence,
            threshold=Rules(threshold).threshold(multi_label) if multi_label else None,
            regime=regime_of(version),
            basis=stored.basis,
            how=how if any(counts.values()) else UNTESTED,
            duplicates=[list(map(show_example, x)) for x in repeats if len(x) > 1 and _agree(x)],
            conflicts=[list(map(show_example, x)) for x in repeats if not _agree(x)],
            suspects=doubted,
            advice=[WarningCode.version_outdated(model=classifier.model)]
            if version.format == 1
            else [],
        )
        if taught := recorded(version, "by_teacher"):
            report.advice.append(WarningCode.teachers_examples_untested(count=taught))
        if report.accuracy or not taught:
            shared = bool(version.shares)
            report.advice.extend(advise(report, counts, has_shares=shared, picked=picked))
        return report

    def dismiss(self, target: Target, example_id: str, *, dismissed: bool) -> None:
        """No answer changes, so there is no build."""
        with self.database.write() as session:
            classifier = lock(session, target)
            find_version(session, classifier, None)
            example = find_example(session, classifier, example_id)
            suspects.set_dismissed(session, classifier, example, dismissed)
            audit.record(
                session, classifier, "suspect.dismissed" if dismissed else "suspect.restored"
            )

    def cross_validate(self, target: Target, number: int | None) -> JobReply:
        """Asking again while it runs gives the same job."""
        with self.database.write() as session:
            classifier = lock(session, target)
            version = find_version(session, classifier, number).number
            same = select(Job).filter_by(
                classifier_id=classifier.id, kind="cross_validation", version=version
            )
            if job := session.scalar(same.filter_by(finished_at=None)):
                audit.unchanged()
            else:
                job = queue(session, classifier, self.settings, "cross_validation", version=version)
                record_start(session, classifier, job)
        self.deliver(job.id)
        return describe_job(job, classifier.name, self.settings)


def _quality(version: Version, quality: Quality, threshold: PerLabel | None) -> Quality:
    """Under the version's shares and a multi-label threshold, if it has the held-out
    probabilities that this takes."""
    incomplete = any(x.expected_precision is None for x in quality.thresholds)
    if (version.shares or threshold is not None or incomplete) and version.tested:
        names, shares = [label["name"] for label in version.labels], shares_of(version.shares)
        return Tested.from_bytes(version.tested).quality(
            names, shares, threshold, version.levels, version.hierarchy
        )
    if quality.plain_accuracy or version.shares or version.options["multi_label"]:
        return quality
    return quality.model_copy(update={"plain_accuracy": quality.accuracy})  # From format 1.


def _agree(group: Sequence[ExampleRecord]) -> bool:
    """By today's labels, which may not be the version's."""
    return len({(x.example.labels, x.example.out_of_scope) for x in group}) <= 1
