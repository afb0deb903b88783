"""Take a file to label, and give back its result."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, repeat
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy.orm import Session

from handful.core.data.tables.hints import ReadColumns
from handful.core.data.tables.results.extending import extend
from handful.core.data.tables.results.survey import MAX_COLUMNS, MAX_ROWS
from handful.core.data.tables.results.writing import Format, write
from handful.core.errors import InputError
from handful.service.classifiers import ClassifierRow, Target, find, find_version, lock, rules_of
from handful.service.files.layout import Answering, Layout, Member
from handful.service.files.schemas import BatchOptions, LabellingForm, SeveralForm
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
    record_start,
)
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, NotFoundError, NotReadyError, naming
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
        form = upload.form(LabellingForm)
        return self._start({None: target}, upload, form, form.version)

    def start_several(self, tenant: str, upload: Upload) -> JobReply:
        """The first classifier owns the job, but it goes when any of them is deleted."""
        form = upload.form(SeveralForm)
        return self._start({x: Target(tenant, x) for x in form.classifier}, upload, form, None)

    def _start(
        self,
        targets: Mapping[str | None, Target],
        upload: Upload,
        form: LabellingForm | SeveralForm,
        number: int | None,
    ) -> JobReply:
        """The versions, thresholds and shares of this moment hold for the whole file. `targets`
        has each under the name that its columns and its refusals get, if any."""
        members, remembered = list[Member](), dict[str | None, ReadColumns]()
        with self.database.read() as session:
            for name, target in targets.items():
                with naming(name):
                    classifier = find(session, target)
                    members.append(_member(session, classifier, number, form))
                remembered[name] = ReadColumns(**classifier.columns_to_read)
        several, tenant = None not in targets, target.tenant
        named = members if several else [Answering(**dict(members[0]))]
        wanted = [column for one in named for column in one.answer_columns]
        # Any of their columns' names tells which row is the header.
        known = ReadColumns(
            text=[x for one in remembered.values() for x in (*one.text, *one.fields)],
            labels=[x for one in remembered.values() for x in one.labels],
        )
        reader = partial(parse_batch, wanted=wanted, remembered=remembered)
        # Read to the end first: a fault then stores nothing, and no lock is held meanwhile.
        with closing(Spool()) as spool:
            found = replace(upload, remembered=known).parse(form, reader, spool)
            *firsts, total = accumulate(found["parts"], initial=0)
            check_scores(total, sum(len(x.scored) + x.multi_label * len(x.quoted) for x in members))
            spooled = iter(spool)
            parts = ({"first_row": first, "rows": next(spooled)} for first in firsts)
            blocks = ({"number": number, "content": x} for number, x in enumerate(spooled))
            with (
                job_files.staging(self.database, tenant, parts, blocks) as staged,
                self.database.write() as session,
            ):
                owner, members = _as_locked(session, tenant, members, form)
                for member, reading in zip(members, found["readings"], strict=True):
                    member.reading = reading
                check_stored_results(session, tenant, self.settings)
                layout = Layout(
                    **dict(members[0]),
                    **found["layout"],
                    empty_on_abstain=form.empty_on_abstain,
                    classifiers=members if several else [],
                )
                columns = {
                    "version": members[0].version,
                    "total": total,
                    "details": layout.model_dump(),
                }
                job = queue(session, owner, self.settings, "batch", staged, **columns)
                record_start(session, owner, job)
        self.deliver(job.id)
        return describe_job(job, owner.name, self.settings)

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
        layout = Layout(**job.details)
        name = f"labelled.{kind}" if layout.classifiers[1:] else f"{classifier}-labelled.{kind}"
        added = layout.added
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
        for (_, _, cells, number, *_), answer in self.rows(job):
            yield number, cells, answer

    def rows(self, job: Job) -> Iterator[tuple[list[Any], list[Any]]]:
        """Each row as `Layout` describes it, with its answer."""
        done = 0
        while done < job.done:
            # If the result is deleted meanwhile this raises, and the download visibly breaks.
            with self.database.read() as session:
                part = session.get_one(FilePart, (job.id, done))
            rows, answers = unpack(part.rows), unpack(part.answers or b"")
            yield from zip(rows, answers, strict=True)
            done += len(rows)


def _member(
    session: Session, classifier: ClassifierRow, number: int | None, options: BatchOptions
) -> Member:
    version = find_version(session, classifier, number)
    labels = [label["name"] for label in version.labels]
    return Member.of(
        rules_of(classifier, version),
        name=classifier.name,
        id=classifier.id,
        version=version.number,
        multi_label=version.options["multi_label"],
        ordered=bool(version.levels),
        scored=labels if options.scores else [],
        quoted=labels if options.passages else [],
    )


def _as_locked(
    session: Session, tenant: str, members: Sequence[Member], options: BatchOptions
) -> tuple[ClassifierRow, list[Member]]:
    """The first one's row, and all of them with the rules that hold once they are locked."""
    # In one order, or two calls could each wait for the other's.
    rows = {name: lock(session, Target(tenant, name)) for name in sorted(x.name for x in members)}
    now = []
    for member in members:
        with naming(member.name):
            if rows[member.name].id != member.id:
                raise ConflictError(ErrorCode.classifier_changed())
            # The columns are this version's, even if a newer one has been built meanwhile.
            now.append(_member(session, rows[member.name], member.version, options))
    return rows[members[0].name], now
