"""Tell a classifier's owner how good a version is, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import select

from handful.core.classifier.answers import Rules
from handful.core.trust.quality import Quality
from handful.core.trust.tested import Tested
from handful.service.domain.jobs import Deliver, JobRecord
from handful.service.domain.records import ExampleRecord
from handful.service.domain.reports import ReportRecord, StoredReport
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.storage import examples, suspects
from handful.service.storage.answering import recorded, shares_evidence, shares_of
from handful.service.storage.classifiers import find, find_version, lock, rules_of
from handful.service.storage.database import Database
from handful.service.storage.jobs import job_record, queue
from handful.service.storage.tables import Job, Version


@dataclass(frozen=True)
class Reports:
    database: Database
    settings: Settings
    deliver: Deliver

    def show(self, target: Target, number: int | None) -> ReportRecord:
        with self.database.read() as session:
            classifier = find(session, target)
            version = find_version(session, classifier, number)
            stored = StoredReport.model_validate(version.report)
            groups = [*stored.duplicates, *stored.conflicts]
            found = examples.by_id(session, classifier, set(chain(*groups)))
            doubted = suspects.still_open(session, classifier, version, stored)
            multi_label, threshold = version.options["multi_label"], None
            if multi_label and version.tested:
                threshold = rules_of(classifier, version).min_confidence
            quality = _quality(version, stored.quality, threshold)
            followed = version.shares if version.shares and version.tested else None
        counts = {label["name"]: label["examples"] for label in version.labels}
        repeats = [[found[key] for key in group if key in found] for group in groups]
        return ReportRecord(
            version=version.number,
            multi_label=multi_label,
            counts=counts,
            model=classifier.model,
            outdated=version.format == 1,
            has_shares=version.shares is not None,
            shares=dict(zip(counts, followed["values"], strict=True)) if followed else None,
            shares_evidence=shares_evidence(classifier, version),
            picked=bool(recorded(version, "picked")),
            threshold=Rules(threshold).threshold(multi_label) if multi_label else None,
            basis=stored.basis,
            quality=quality,
            duplicates=[group for group in repeats if len(group) > 1 and _agree(group)],
            conflicts=[group for group in repeats if not _agree(group)],
            suspects=doubted,
        )

    def dismiss(self, target: Target, example_id: str, *, dismissed: bool) -> None:
        """No answer changes, so there is no build."""
        with self.database.write() as session:
            classifier = lock(session, target)
            find_version(session, classifier, None)
            example = examples.find(session, classifier, example_id)
            suspects.set_dismissed(session, classifier, example, dismissed)

    def cross_validate(self, target: Target, number: int | None) -> JobRecord:
        """Asking again while it runs gives the same job."""
        with self.database.write() as session:
            classifier = lock(session, target)
            version = find_version(session, classifier, number).number
            same = select(Job).filter_by(
                classifier_id=classifier.id, kind="cross_validation", version=version
            )
            job = session.scalar(same.filter_by(finished_at=None)) or queue(
                session, classifier, self.settings, "cross_validation", version=version
            )
        self.deliver(job.id)
        return job_record(job, classifier, self.settings)


def _quality(version: Version, quality: Quality, threshold: float | None) -> Quality:
    """Under the version's shares and a multi-label threshold, if it has the held-out
    probabilities that this takes."""
    incomplete = any(x.expected_precision is None for x in quality.thresholds)
    if (version.shares or threshold is not None or incomplete) and version.tested:
        names, shares = [label["name"] for label in version.labels], shares_of(version.shares)
        return Tested.from_bytes(version.tested).quality(names, shares, threshold)
    if quality.plain_accuracy or version.shares or version.options["multi_label"]:
        return quality
    return quality.model_copy(update={"plain_accuracy": quality.accuracy})  # From format 1.


def _agree(group: Sequence[ExampleRecord]) -> bool:
    """By today's labels, which may not be the version's."""
    return len({(x.example.labels, x.example.out_of_scope) for x in group}) <= 1
