"""Take a file to label, and give back its result."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, repeat
from tempfile import TemporaryFile
from typing import Any

from handful.core.data.tables.results.extending import extend
from handful.core.data.tables.results.names import added_columns
from handful.core.data.tables.results.survey import MAX_COLUMNS, MAX_ROWS
from handful.core.data.tables.results.writing import Format, write
from handful.core.errors import InputError
from handful.service.classifiers import Target, find, find_version, lock, rules_of
from handful.service.files.layout import Layout
from handful.service.files.schemas import LabellingForm
from handful.service.jobs import (
    Deliver,
    FilePart,
    Job,
    JobReply,
    WorkbookBlock,
    check_stored_results,
    describe_job,
    find_job,
    job_files,
    queue,
)
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, NotFoundError, NotReadyError
from handful.service.platform.settings import Settings
from handful.service.uploads import KeptWorkbook, Spool, Upload, parse_batch, unpack

MAX_SCORES = 50_000_000
"""Rows times labels. Stored, so many take about half as much as the largest upload."""


def check_scores(rows: int, labels: int) -> None:
    if rows * labels > MAX_SCORES:
        raise InputError(
            ErrorCode.too_many_scores(field="scores", labels=labels, limit=MAX_SCORES // labels)
        )


@dataclass(frozen=True)
class Batches:
    database: Database
    settings: Settings
    deliver: Deliver

    def start(self, target: Target, upload: Upload) -> JobReply:
        """The version, thresholds and shares of this moment hold for the whole file."""
        form = upload.form(LabellingForm)
        with self.database.read() as session:
            version = find_version(session, find(session, target), form.version)
        scored = [label["name"] for label in version.labels] if form.scores else []
        known = {"multi_label": version.options["multi_label"], "scored": scored}
        # Read to the end first: a fault then stores nothing, and no lock is held meanwhile.
        with closing(Spool()) as spool:
            found = upload.parse(form, partial(parse_batch, **known), spool)
            *firsts, total = accumulate(found["parts"], initial=0)
            check_scores(total, len(scored))
            spooled = iter(spool)
            parts = ({"first_row": first, "rows": next(spooled)} for first in firsts)
            blocks = ({"number": number, "content": x} for number, x in enumerate(spooled))
            with (
                job_files.staging(self.database, target.tenant, parts, blocks) as staged,
                self.database.write() as session,
            ):
                classifier = lock(session, target)
                if classifier.id != version.classifier_id:
                    raise ConflictError(ErrorCode.classifier_changed())
                # The columns are this version's, even if a newer one has been built meanwhile.
                rules = rules_of(classifier, find_version(session, classifier, version.number))
                check_stored_results(session, target.tenant, self.settings)
                layout = Layout.of(
                    rules, empty_on_abstain=form.empty_on_abstain, **known, **found["layout"]
                )
                columns = {
                    "version": version.number,
                    "total": total,
                    "details": layout.model_dump(),
                }
                job = queue(session, classifier, self.settings, "batch", staged, **columns)
        self.deliver(job.id)
        return describe_job(job, classifier.name, self.settings)

    def finished(self, tenant: str, job_id: str) -> tuple[Job, str]:
        """With its classifier's name."""
        with self.database.read() as session:
            job, classifier = find_job(session, tenant, job_id)
        if job.kind != "batch":
            raise NotFoundError(ErrorCode.job_not_a_batch(kind=job.kind))
        if job.active:
            raise NotReadyError(ErrorCode.batch_not_finished(done=job.done, total=job.total))
        if job.error:
            raise ConflictError(ErrorCode.batch_failed(cause=job.error))
        return job, classifier

    def result(
        self, tenant: str, job_id: str, kind: Format, guard: bool
    ) -> tuple[str, Iterator[bytes]]:
        """A file name, and the content."""
        job, classifier = self.finished(tenant, job_id)
        name, layout = f"{classifier}-labelled.{kind}", Layout(**job.details)
        added = added_columns(layout.columns, layout.multi_label, layout.scored)
        if kind == "xlsx" and layout.workbook:
            return name, self._workbook(job, layout.workbook, added)
        columns = [*layout.columns, *added]
        if kind == "xlsx" and job.done + layout.blank_rows >= MAX_ROWS:
            raise InputError(ErrorCode.workbook_too_long(field="format"))
        if kind == "xlsx" and len(columns) > MAX_COLUMNS:
            raise InputError(ErrorCode.workbook_too_wide(field="format"))
        rows = self._rows(job, len(layout.columns), len(added))
        return name, write(kind, columns, rows, layout.delimiter, guard, layout.heading_with(added))

    def _workbook(self, job: Job, kept: KeptWorkbook, added: list[str]) -> Iterator[bytes]:
        header = [(kept.header_row, added)] if kept.header_row else []
        rows = chain(header, ((number, answer) for number, _, answer in self.answers(job)))
        with TemporaryFile() as file:
            for number in range(kept.blocks):
                with self.database.read() as session:
                    file.write(session.get_one(WorkbookBlock, (job.id, number)).content)
            yield from extend(file, kept.room, len(added), rows, job.done + 1, kept.header_row)

    def _rows(self, job: Job, own: int, added: int) -> Iterator[list[Any]]:
        previous = None
        for number, cells, answer in self.answers(job):
            # Blank rows stay, so that the result lines up with the file.
            yield from repeat([None] * (own + added), number - previous - 1 if previous else 0)
            yield [*cells, *[None] * (own - len(cells)), *answer, *[None] * (added - len(answer))]
            previous = number

    def answers(self, job: Job) -> Iterator[tuple[int, list[Any], list[Any]]]:
        """Each row's number, cells and new cells."""
        done = 0
        while done < job.done:
            # If the result is deleted meanwhile this raises, and the download visibly breaks.
            with self.database.read() as session:
                part = session.get_one(FilePart, (job.id, done))
            rows, answers = unpack(part.rows), unpack(part.answers or b"")
            for (_, _, cells, number, *_), answer in zip(rows, answers, strict=True):
                yield number, cells, answer
            done += len(rows)
