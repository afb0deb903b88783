"""Start the jobs that group texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from handful.core.errors import InputError
from handful.core.learning.pool import POOL
from handful.core.messages import Message
from handful.core.trust.topics import LEAST_TEXTS
from handful.service.access import TenantRow
from handful.service.classifiers import Target, lock
from handful.service.jobs import (
    OF_STORED_TEXTS,
    Deliver,
    FilePart,
    JobReply,
    check_stored_results,
    describe_job,
    queue,
    record_start,
)
from handful.service.models import Models, NamedModel, checkpoints
from handful.service.monitoring import traffic
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.transactions import Database, insert_if_absent
from handful.service.platform.settings import Settings
from handful.service.texts import check_new_texts, count_texts, without_blanks
from handful.service.topics.schemas import TopicOptions, TopicsForm, TopicsOfTexts
from handful.service.uploads import Upload, notes_of, pack, parse_sample, sample_texts


@dataclass(frozen=True)
class Topics:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def of_file(self, tenant: str, upload: Upload) -> JobReply:
        named = self.models.named((form := upload.form(TopicsForm)).model)
        found = upload.parse(form, partial(parse_sample, size=POOL))
        return self._start(tenant, named, form, notes_of(found), **found["body"])

    def of_texts(self, tenant: str, body: TopicsOfTexts) -> JobReply:
        check_new_texts(body.texts, self.settings)
        given, notes = without_blanks(body.texts)
        found = sample_texts(((x.id, x) for x in given), POOL, self.settings)
        return self._start(tenant, self.models.named(body.model), body, notes, **found)

    def _start(
        self,
        tenant: str,
        named: NamedModel,
        options: TopicOptions,
        notes: Sequence[Message],
        sample: list[Any],
        texts: int,
    ) -> JobReply:
        _check_enough(len({tuple(row[1:]) for row in sample}))
        details: dict[str, Any] = {"count": options.count, "clean": options.clean, "texts": texts}
        details |= {"checkpoint": named.checkpoint.hash, "warnings": [x.coded() for x in notes]}
        with self.database.write() as session:
            insert_if_absent(session, TenantRow, name=tenant)
            checkpoints.keep(session, named.checkpoint)
            check_stored_results(session, tenant, self.settings)
            job = queue(session, tenant, self.settings, "topics", details=details)
            record_start(session, tenant, job)
            session.add(FilePart(job_id=job.id, first_row=0, rows=pack(sample)))
        self.deliver(job.id)
        return describe_job(job, "", self.settings)

    def of_classifier(self, target: Target, count: int | None) -> JobReply:
        with self.database.write() as session:
            classifier = lock(session, target)
            logged = traffic.newest_texts(session, classifier, LEAST_TEXTS)
            _check_enough(count_texts(session, classifier.id) + len(logged))
            check_stored_results(session, target.tenant, self.settings)
            details = {"count": count, OF_STORED_TEXTS: True}
            job = queue(session, classifier, self.settings, "topics", details=details)
            record_start(session, classifier, job)
        self.deliver(job.id)
        return describe_job(job, classifier.name, self.settings)


def _check_enough(count: int) -> None:
    if count < LEAST_TEXTS:
        raise InputError(ErrorCode.too_few_texts(field="texts", least=LEAST_TEXTS, count=count))
