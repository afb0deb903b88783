"""Make a batch of a classifier's stored texts, so that they download as a labelled file does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from handful.core.data.tables.hints import name_key
from handful.core.data.tables.results.cells import count_guarded
from handful.core.errors import InputError
from handful.service.domain.jobs import BatchOptions, Deliver, JobRecord
from handful.service.domain.target import Target, not_ready
from handful.service.domain.texts import Answer, outcome
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.storage import file_parts, job_files, jobs, text_answers, texts
from handful.service.storage.classifiers import find, lock
from handful.service.storage.database import Database
from handful.service.storage.text_answers import TODAYS_NAMES, Answering
from handful.service.storage.text_tables import StoredText
from handful.service.usecases.batches import check_scores

Part = tuple[list[Any], list[Answer | None]]


@dataclass(frozen=True)
class TextDownloads:
    database: Database
    settings: Settings
    deliver: Deliver

    def start(self, target: Target, options: BatchOptions) -> JobRecord:
        """Predictions that are current are taken over, and the job makes the rest."""
        with TemporaryFile() as spool:
            with self.database.read() as session:
                classifier = find(session, target)
                if (answering := Answering.of(session, classifier)) is None:
                    raise not_ready(target.name)
                if not (total := texts.count(session, classifier.id)):
                    raise InputError(
                        "No texts are stored. Add some with "
                        f"POST /v1/classifiers/{target.name}/texts."
                    )
                paired = exists().where(texts.own(classifier.id), StoredText.text_pair.is_not(None))
                own = ["id", "text", *["text_pair"] * bool(session.scalar(select(paired)))]
                others = classifier.text_columns or []
                layout = _layout(answering, options, [*_apart(own, others), *others])
                check_scores(total, len(layout.scored))
                sizes, done, first = [], 0, 0
                guarded = count_guarded(layout.columns, ",")
                for rows, found in _parts(session, answering, len(own), others):
                    known = [x.cells(options.empty_on_abstain) for x in found if x]
                    if options.scores or done < first or len(known) < len(rows):
                        known = []
                    guarded += sum(count_guarded(cells, ",") for _, _, cells, *_ in rows)
                    guarded += count_guarded((label for label, *_ in known), ",")
                    packed = file_parts.pack(rows), file_parts.pack(known) if known else b""
                    sizes.append((first, *map(spool.write, packed)))
                    done, first = done + len(known), first + len(rows)
            spool.seek(0)
            spooled = (
                {"first_row": start, "rows": spool.read(size), "answers": spool.read(more) or None}
                for start, size, more in sizes
            )
            with (
                job_files.staging(self.database, target.tenant, spooled) as staged,
                self.database.write() as session,
            ):
                now = lock(session, target)
                if (now.id, now.content_revision) != (classifier.id, classifier.content_revision):
                    raise ConflictError("The classifier changed meanwhile. Try again.")
                jobs.check_stored_results(session, target.tenant, self.settings)
                details = layout.model_dump() | {"guarded_cells": guarded}
                job = jobs.queue(
                    session,
                    now,
                    self.settings,
                    "batch",
                    staged,
                    version=answering.version,
                    done=done,
                    total=total,
                    details=details | {jobs.OF_STORED_TEXTS: True, TODAYS_NAMES: answering.names},
                )
                if done == total:
                    jobs.finish(job, "succeeded")
        self.deliver(job.id)
        return jobs.job_record(job, now, self.settings)


def _layout(answering: Answering, options: BatchOptions, columns: list[str]) -> file_parts.Layout:
    return file_parts.Layout(
        columns=columns,
        delimiter=",",
        multi_label=answering.multi_label,
        min_confidence=answering.rules.min_confidence,
        min_in_scope=answering.rules.min_in_scope,
        warnings=[],
        shares=answering.rules.shares,
        scored=sorted(set(answering.labels)) if options.scores else [],
        empty_on_abstain=options.empty_on_abstain,
    )


def _apart(own: Sequence[str], others: Sequence[str]) -> Iterator[str]:
    """Our columns' names, where the user's do not have them."""
    taken = set(map(name_key, others))
    for name in own:
        while name in taken:
            name = f"stored_{name}"
        yield name


def _parts(
    session: Session, answering: Answering, own: int, others: Sequence[str]
) -> Iterator[Part]:
    """Rows as `file_parts` keeps them, each followed by what a person said, and their answers."""
    columns = StoredText.public_id, StoredText.text, StoredText.text_pair, StoredText.cells
    part: Part = ([], [])
    characters = 0
    found = text_answers.each(session, answering, *columns)
    for number, (row, said, predicted) in enumerate(found, 1):
        if len(part[0]) >= file_parts.ROWS or characters >= file_parts.CHARACTERS:
            yield part
            part, characters = ([], []), 0
        cells = [*row[:own], *map(row[3].get, others)]
        part[0].append([row[1], row[2], cells, number, said])
        # A prediction may yet add a label that is later than a person's answer.
        part[1].append(predicted and outcome(said, predicted, answering.multi_label))
        characters += len(str(cells))
    yield part
