"""Start the jobs that group texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from random import Random
from typing import Any

from handful.core.errors import InputError
from handful.core.learning.pool import POOL
from handful.core.trust.topics import LEAST_TEXTS
from handful.service.domain import limits
from handful.service.domain.commands import NewText
from handful.service.domain.jobs import Deliver, JobRecord
from handful.service.domain.target import Target
from handful.service.domain.texts import TopicOptions
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models
from handful.service.storage import checkpoints, file_parts, jobs, texts
from handful.service.storage.classifiers import lock
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.tables import FilePart, Tenant

# More than an encoder reads of a text. It bounds what a job keeps.
KEPT_CHARACTERS = 10_000


@dataclass(frozen=True)
class Topics:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def of_texts(
        self, tenant: str, given: Iterable[NewText], options: TopicOptions, notes: Sequence[str]
    ) -> JobRecord:
        """`notes` are read once the texts have been."""
        named, random, total = self.models.named(options.model), Random(0), 0

        def rows() -> Iterator[list[Any]]:
            nonlocal total
            for total, x in enumerate(given, start=1):
                limits.check_count("texts", total, self.settings.max_batch_rows, "Send a sample.")
                yield [
                    x.id,
                    x.text[:KEPT_CHARACTERS],
                    x.text_pair and x.text_pair[:KEPT_CHARACTERS],
                ]

        sample = nsmallest(POOL, rows(), key=lambda _: random.random())
        _check_enough(len({tuple(row[1:]) for row in sample}))
        details: dict[str, Any] = {"count": options.count, "clean": options.clean, "texts": total}
        details |= {"checkpoint": named.checkpoint.hash, "warnings": list(notes)}
        with self.database.write() as session:
            insert_if_absent(session, Tenant, name=tenant)
            checkpoints.keep(session, named.checkpoint)
            jobs.check_stored_results(session, tenant, self.settings)
            job = jobs.queue(session, tenant, self.settings, "topics", details=details)
            session.add(FilePart(job_id=job.id, first_row=0, rows=file_parts.pack(sample)))
        self.deliver(job.id)
        return jobs.job_record(job, None, self.settings)

    def of_classifier(self, target: Target, count: int | None) -> JobRecord:
        with self.database.write() as session:
            classifier = lock(session, target)
            _check_enough(texts.count(session, classifier.id))
            jobs.check_stored_results(session, target.tenant, self.settings)
            details = {"count": count, jobs.OF_STORED_TEXTS: True}
            job = jobs.queue(session, classifier, self.settings, "topics", details=details)
        self.deliver(job.id)
        return jobs.job_record(job, classifier, self.settings)


def _check_enough(count: int) -> None:
    if count < LEAST_TEXTS:
        raise InputError(
            f"texts: topics need {LEAST_TEXTS} different texts, and there are {count}. Add more."
        )
