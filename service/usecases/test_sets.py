"""Store, read and erase a classifier's test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from handful.core.data.tables.cells import listed
from handful.core.options import Options
from handful.service.domain import limits
from handful.service.domain.commands import NewExample
from handful.service.domain.jobs import Deliver
from handful.service.domain.promotion import StoredTestSet
from handful.service.domain.records import PageRecord
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.storage import removal, shares, test_sets
from handful.service.storage.classifiers import check_match, find, lock, revise
from handful.service.storage.database import Database
from handful.service.storage.labelled_texts import staging
from handful.service.storage.labels import labels_of

FEW_ROWS = 50


@dataclass(frozen=True)
class StoredTestSets:
    database: Database
    settings: Settings
    deliver: Deliver

    def replace(self, target: Target, new: Sequence[NewExample]) -> str | None:
        """Returns the job that scores the kept versions on it."""
        settings = self.settings
        limits.check_count("examples", len(new), settings.max_test_rows, "Keep a random sample.")
        names = {name for example in new for name in example.labels}
        limits.check_count("labels", len(names), settings.max_labels, "Check the labels.")
        with self.database.read() as session:
            before, digest = check_match(find(session, target), target), test_sets.digest_of(new)
        limits.check_examples(new, Options(**before.options), settings)
        with (
            staging(
                self.database, target.tenant, () if digest == before.test_set else new
            ) as staged,
            self.database.change() as session,
        ):
            classifier = lock(session, target)
            test_sets.replace(session, classifier, new, digest, staged)
            shares.follow_evidence(session, classifier)
            job = test_sets.queue_scoring(session, classifier, settings)
            revise(session, classifier)
        removal.purge(self.database, target.tenant)
        if job:
            self.deliver(job)
        return job

    def show(self, target: Target, start: int, limit: int) -> StoredTestSet:
        with self.database.read() as session:
            classifier = find(session, target)
            rows = test_sets.read(session, classifier)
            overlap = sum(test_sets.overlap(session, classifier, (x.example for x in rows)))
            labels = {label.name for label in labels_of(session, classifier.id)}
            job = test_sets.scoring_job(session, classifier)
        tested = {name for row in rows for name in row.example.labels}
        warnings = _warnings(len(rows), overlap, tested, labels) if rows else []
        end = start + limit
        page = PageRecord(rows[start:end], str(end) if rows[end:] else None)
        return StoredTestSet(len(rows), overlap, warnings, job, page)

    def erase(self, target: Target) -> None:
        with self.database.change(erases=True, urgent=True) as session:
            classifier = lock(session, target)
            test_sets.erase(session, classifier)
            shares.follow_evidence(session, classifier)
            revise(session, classifier)
        removal.purge(self.database, target.tenant)


def _warnings(count: int, overlap: int, tested: set[str], labels: set[str]) -> list[str]:
    warnings = []
    if overlap:
        warnings.append(
            f"Rows that overlap the examples: {overlap:,} of {count:,}. An example is always "
            "answered with its own label, so they are left out of the figures of any version "
            "that learned from them."
        )
    if unknown := sorted(tested - labels):
        warnings.append(
            f"The classifier lacks these labels, so they count as wrong: {listed(unknown)}."
        )
    if untested := sorted(labels - tested):
        warnings.append(
            f"No row has these labels, so harm to them goes unseen: {listed(untested)}."
        )
    if count - overlap < FEW_ROWS:
        warnings.append(f"With under {FEW_ROWS} rows to count, only large differences will show.")
    return warnings
