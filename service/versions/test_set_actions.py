"""Store, read and erase a classifier's test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from handful.core.data.paths import all_parents
from handful.core.messages import Message
from handful.core.options import Options
from handful.service.classifiers import Target, check_match, find, labels_of, lock, revise
from handful.service.examples import (
    LabelledExample,
    check_examples,
    labelled_texts,
    show_example,
    staging,
)
from handful.service.jobs import Deliver
from handful.service.platform import limits
from handful.service.platform.codes import WarningCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.versions import test_sets
from handful.service.versions.schemas import StoredTestSetReply
from handful.service.versions.shares.settings import follow_evidence

FEW_ROWS = 50


@dataclass(frozen=True)
class StoredTestSets:
    database: Database
    settings: Settings
    deliver: Deliver

    def replace(self, target: Target, new: Sequence[LabelledExample]) -> str | None:
        """Returns the job that scores the kept versions on it."""
        settings = self.settings
        limits.check_count("examples", len(new), settings.max_test_rows, "Keep a random sample.")
        names = {name for example in new for name in example.labels}
        limits.check_count("labels", len(names), settings.max_labels, "Check the labels.")
        with self.database.read() as session:
            before, digest = check_match(find(session, target), target), test_sets.digest_of(new)
        check_examples(new, Options(**before.options), settings)
        with (
            staging(
                self.database, target.tenant, () if digest == before.test_set else new
            ) as staged,
            self.database.change() as session,
        ):
            classifier = lock(session, target)
            if digest == classifier.test_set:
                audit.unchanged()
            else:
                audit.record(session, classifier, "test_set.stored", rows=len(new))
            test_sets.replace(session, classifier, new, digest, staged)
            follow_evidence(session, classifier)
            job = test_sets.queue_scoring(session, classifier, settings)
            revise(session, classifier)
        labelled_texts.purge_unused(self.database, target.tenant)
        if job:
            self.deliver(job)
        return job

    def show(self, target: Target, start: int, limit: int) -> StoredTestSetReply:
        with self.database.read() as session:
            classifier = find(session, target)
            rows = test_sets.read(session, classifier)
            overlap = sum(test_sets.overlap(session, classifier, (x.example for x in rows)))
            labels = {label.name for label in labels_of(session, classifier.id)}
            job = test_sets.scoring_job(session, classifier)
        tested = {name for row in rows for name in row.example.labels}
        if not classifier.options["multi_label"]:  # A row may name only a parent.
            parents = set(all_parents(labels))
            tested, labels = tested - parents, labels - parents
        warnings = _warnings(len(rows), overlap, tested, labels) if rows else []
        end = start + limit
        return StoredTestSetReply(
            items=list(map(show_example, rows[start:end])),
            next_cursor=str(end) if rows[end:] else None,
            count=len(rows),
            overlap=overlap,
            warnings=warnings,
            job=job,
        )

    def erase(self, target: Target) -> None:
        with self.database.change(erases=True, urgent=True) as session:
            classifier = lock(session, target)
            if rows := test_sets.count(session, classifier):
                audit.record(session, classifier, "test_set.erased", rows=rows)
            else:
                audit.unchanged()
            test_sets.erase(session, classifier)
            follow_evidence(session, classifier)
            revise(session, classifier)
        labelled_texts.purge_unused(self.database, target.tenant)


def _warnings(count: int, overlap: int, tested: set[str], labels: set[str]) -> list[Message]:
    warnings = []
    if overlap:
        warnings.append(WarningCode.test_rows_overlap(count=overlap, total=count))
    if unknown := sorted(tested - labels):
        warnings.append(WarningCode.test_labels_unknown(labels=unknown))
    if untested := sorted(labels - tested):
        warnings.append(WarningCode.test_labels_missing(labels=untested))
    if count - overlap < FEW_ROWS:
        warnings.append(WarningCode.test_set_small(least=FEW_ROWS))
    return warnings
