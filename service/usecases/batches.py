"""Take a file to label, and give back its result."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, repeat
from tempfile import TemporaryFile
from typing import IO, Any

from handful.core.data.tables.columns import choose_columns
from handful.core.data.tables.hints import Hints
from handful.core.data.tables.results.extending import extend
from handful.core.data.tables.results.names import added_columns
from handful.core.data.tables.results.survey import MAX_COLUMNS, MAX_ROWS
from handful.core.data.tables.results.writing import Format, write
from handful.core.data.tables.table import Table
from handful.core.errors import InputError
from handful.service.domain.jobs import BatchOptions, Deliver, JobRecord
from handful.service.domain.target import Target
from handful.service.errors import ConflictError, NotFoundError, NotReadyError
from handful.service.ops.settings import Settings
from handful.service.storage import file_parts, job_files
from handful.service.storage.classifiers import find, find_version, lock, rules_of
from handful.service.storage.database import Database
from handful.service.storage.jobs import check_stored_results, find_job, job_record, queue
from handful.service.storage.tables import Classifier, FilePart, Job, WorkbookBlock
from handful.service.usecases.batch_files import spool_rows, spool_workbook

MAX_SCORES = 50_000_000
"""Rows times labels. Stored, so many take about half as much as the largest upload."""


def check_scores(rows: int, labels: int) -> None:
    if rows * labels > MAX_SCORES:
        raise InputError(
            f"scores: with {labels:,} labels, a file may have at most "
            f"{MAX_SCORES // labels:,} rows. Split it, or leave the scores out."
        )


@dataclass(frozen=True)
class Batches:
    database: Database
    settings: Settings
    deliver: Deliver

    def start(
        self, target: Target, upload: IO[bytes], table: Table, hints: Hints, options: BatchOptions
    ) -> JobRecord:
        """The version, thresholds and shares of this moment hold for the whole file."""
        with self.database.read() as session:
            version = find_version(session, find(session, target), options.version)
        scored = [label["name"] for label in version.labels] if options.scores else []
        multi_label = version.options["multi_label"]
        columns = choose_columns(table, hints, labelled=False)
        # Read to the end first: a fault then stores nothing, and no lock is held meanwhile.
        with TemporaryFile() as parts, TemporaryFile() as original:
            found = spool_rows(table, columns, parts, self.settings.max_batch_rows)
            total = sum(rows for rows, _ in found.parts)
            check_scores(total, len(scored))
            added = added_columns(found.names, multi_label, scored)
            workbook = spool_workbook(table, upload, original, added)
            firsts = accumulate((rows for rows, _ in found.parts), initial=0)
            spooled = (
                {"first_row": first, "rows": parts.read(size)}
                for (_, size), first in zip(found.parts, firsts, strict=False)
            )
            blocks = file_parts.blocks_of(original) if workbook else ()
            with (
                job_files.staging(self.database, target.tenant, spooled, blocks) as staged,
                self.database.write() as session,
            ):
                classifier = lock(session, target)
                if classifier.id != version.classifier_id:
                    raise ConflictError("The classifier was replaced meanwhile. Try again.")
                # The columns are this version's, even if a newer one has been built meanwhile.
                version = find_version(session, classifier, version.number)
                check_stored_results(session, target.tenant, self.settings)
                rules = rules_of(classifier, version)
                layout = file_parts.Layout(
                    columns=found.names,
                    delimiter=found.delimiter,
                    multi_label=multi_label,
                    min_confidence=rules.min_confidence,
                    min_in_scope=rules.min_in_scope,
                    warnings=table.notes,
                    shares=rules.shares,
                    scored=scored,
                    empty_on_abstain=options.empty_on_abstain,
                    blank_rows=found.blank_rows,
                    guarded_cells=found.guarded_cells,
                    workbook=workbook,
                )
                job = queue(
                    session,
                    classifier,
                    self.settings,
                    "batch",
                    staged,
                    version=version.number,
                    total=total,
                    details=layout.model_dump(),
                )
        self.deliver(job.id)
        return job_record(job, classifier, self.settings)

    def finished(self, tenant: str, job_id: str) -> tuple[Job, Classifier]:
        with self.database.read() as session:
            job, classifier = find_job(session, tenant, job_id)
        if job.kind != "batch" or classifier is None:
            raise NotFoundError(f"Only a batch has a file as its result, and this is a {job.kind}.")
        if job.active:
            raise NotReadyError(f"{job.done:,} of {job.total:,} rows are labelled so far.")
        if job.error:
            raise ConflictError(f"There is no result. {job.error}")
        return job, classifier

    def result(
        self, tenant: str, job_id: str, kind: Format, guard: bool
    ) -> tuple[str, Iterator[bytes]]:
        """A file name, and the content."""
        job, classifier = self.finished(tenant, job_id)
        name, layout = f"{classifier.name}-labelled.{kind}", file_parts.Layout(**job.details)
        added = added_columns(layout.columns, layout.multi_label, layout.scored)
        if kind == "xlsx" and layout.workbook:
            return name, self._workbook(job, layout.workbook, added)
        columns = [*layout.columns, *added]
        if kind == "xlsx" and job.done + layout.blank_rows >= MAX_ROWS:
            raise InputError("format: there are more rows than a workbook holds. Use csv.")
        if kind == "xlsx" and len(columns) > MAX_COLUMNS:
            raise InputError("format: there are more columns than a workbook holds. Use csv.")
        rows = self._rows(job, len(layout.columns), len(added))
        return name, write(kind, columns, rows, layout.delimiter, guard)

    def _workbook(
        self, job: Job, kept: file_parts.KeptWorkbook, added: list[str]
    ) -> Iterator[bytes]:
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
            rows, answers = file_parts.unpack(part.rows), file_parts.unpack(part.answers or b"")
            for (_, _, cells, *number), answer in zip(rows, answers, strict=True):
                done += 1
                yield number[0] if number else done, cells, answer
