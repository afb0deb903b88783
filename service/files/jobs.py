"""The job that labels a file, a part at a time."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

from handful.core.classifier.answers import Outputs, Prediction
from handful.core.classifier.passage_answers import Detailed, detailed
from handful.core.data.tables.results.cells import count_guarded
from handful.core.data.tokens import Text
from handful.service.classifiers import owner_of
from handful.service.files.layout import Answering, Layout
from handful.service.jobs import AbandonedError, Attempt, FilePart, Job, Scheduling, finish
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import naming
from handful.service.platform.settings import Settings
from handful.service.serving import (
    Batcher,
    LoadedVersion,
    LoadedVersions,
    Rounds,
    Tokenised,
    Work,
    renamed,
)
from handful.service.texts import TODAYS_NAMES, PersonAnswer, TextPrediction, brief, outcome
from handful.service.uploads import pack, unpack
from handful.service.webhooks import announce

WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Asked:
    """A classifier that labels the file."""

    name: str | None
    """For its errors, where there are several."""
    loaded: LoadedVersion
    answering: Answering
    reading: int

    def row_of(self, row: list[Any]) -> list[Any]:
        """With the text of its own columns in front."""
        return [*row[3 + self.reading], *row[2:4]] if self.reading else row


def run_batch(
    database: Database,
    versions: LoadedVersions,
    batcher: Batcher,
    settings: Settings,
    attempt: Attempt,
) -> None:
    claim, layout = attempt.claim, Layout(**attempt.claim.details)
    asked = _asked(versions, attempt, layout)
    while True:
        started = time.monotonic()
        with database.read() as session:
            job = session.get(Job, claim.job_id)
            if job is None or (part := session.get(FilePart, (job.id, job.done))) is None:
                raise AbandonedError
        answers = _label(batcher, settings, attempt, asked, layout, unpack(part.rows))
        attempt.save(partial(_keep, settings, part.first_row, answers, time.monotonic() - started))
        if part.first_row + len(answers) == job.total:
            return
        attempt.pause_if_blocking()


def _asked(versions: LoadedVersions, attempt: Attempt, layout: Layout) -> list[Asked]:
    claim, asked = attempt.claim, list[Asked]()
    alone = [(None, claim.classifier_id, claim.version or 0, layout, 0)]
    several = [(x.name, x.id, x.version, x, x.reading) for x in layout.classifiers]
    for name, key, number, answering, reading in several or alone:
        with naming(name):
            if (loaded := versions.get(key, number)) is None:
                raise AbandonedError
        asked.append(Asked(name, loaded, answering, reading))
    return asked


def _label(
    batcher: Batcher,
    settings: Settings,
    attempt: Attempt,
    asked: Sequence[Asked],
    layout: Layout,
    rows: list[Any],
) -> list[Any]:
    limit, read, each = settings.max_text_characters, dict[int, tuple[list[Text], Tokenised]](), []
    for x in asked:
        if x.reading not in read:
            texts = [Text(a[:limit], b and b[:limit]) for a, b, *_ in map(x.row_of, rows)]
            read[x.reading] = texts, Tokenised()
        texts, tokenised = read[x.reading]
        tokenise = partial(LoadedVersion.tokenise, texts=texts, spans=bool(x.answering.quoted))
        each.append(tokenised.of(x.loaded, tokenise))
    rounds = Rounds([x.loaded for x in asked], each)
    for work in rounds:
        rounds.add(_outputs(batcher, attempt, asked, work))
    names, answers = attempt.claim.details.get(TODAYS_NAMES), [list[Any]() for _ in rows]
    for x, (loaded, tokens, outputs) in zip(asked, rounds.results(), strict=True):
        pairs, answering = list(zip(read[x.reading][0], tokens, strict=True)), x.answering
        found = detailed(
            loaded.classifier, pairs, outputs, answering.rules, evidence=bool(answering.quoted)
        )
        for cells, row, prediction in zip(answers, rows, found, strict=True):
            cells += _cells(x, layout, names, x.row_of(row), prediction, limit)
    return answers


def _outputs(
    batcher: Batcher, attempt: Attempt, asked: Sequence[Asked], work: Sequence[Work]
) -> list[Outputs]:
    futures, found = batcher.submit_each(work, attempt.claim.tenant), []
    try:
        while True:
            attempt.interrupt()
            if not wait(futures, WATCH_SECONDS).not_done:
                break
    finally:
        for future in futures:
            future.cancel()
    for x, future in zip(asked, futures, strict=True):
        with naming(x.name):
            found.append(future.result())
    return found


def _cells(
    asked: Asked,
    layout: Layout,
    names: Mapping[str, str] | None,
    row: list[Any],
    detail: Detailed,
    limit: int,
) -> list[Any]:
    """Only a download of stored texts has `names`, and what a person said after each row. `limit`
    is the number of characters that the texts were cut to."""
    found, answering = renamed(detail, names) if names else detail, asked.answering
    given = (
        TextPrediction(None, None, None, "empty")
        if found.abstain == "empty"
        else brief(asked.loaded, Text(*row[:2]), found)
    )
    unscored = given.confidence is None
    if names:
        given = outcome(row[4] and PersonAnswer(*row[4]), given, layout.multi_label) or given
    cells = given.cells(layout.empty_on_abstain)
    if answering.ordered:
        cells.append(_score(asked.loaded, names, given, found))
    cells += [None if unscored else round(found.scores.get(x, 0.0), 4) for x in answering.scored]
    if answering.marks_truncated:
        cells.append(found.truncated or any(len(x or "") > limit for x in row[:2]))
    if answering.quoted:
        spans = reversed(detail.evidence or ())  # So that the strongest stays.
        quotes = {names[x.label] if names else x.label: x.quoted(row[0][:limit]) for x in spans}
        whole = "\n".join(asked.loaded.options.preparation.parts(row[0]).values())
        # A label that a person has just given may have no passage yet.
        quotes = {x: quotes.get(x, whole) for x in given.given if cells[0] is not None}
        cells += map(quotes.get, answering.quoted if answering.multi_label else [given.label or ""])
    return cells


def _score(
    loaded: LoadedVersion, names: Mapping[str, str] | None, given: TextPrediction, found: Prediction
) -> float | None:
    """A person's answer is certain, so its score is its level."""
    if given.label is None or found.score is None:
        return None
    if (given.label, given.confidence) == (found.label, found.confidence):
        return round(found.score, 4)
    labels = [(names or {}).get(x, x) for x in loaded.classifier.labels]
    return dict(zip(labels, loaded.classifier.levels, strict=True)).get(given.label)


def _keep(
    settings: Settings,
    first_row: int,
    answers: list[Any],
    seconds: float,
    session: Session,
    job: Job,
) -> None:
    part = update(FilePart).filter_by(job_id=job.id, first_row=first_row)
    session.execute(part.values(answers=pack(answers)))
    guarded = count_guarded(
        (x for row in answers for x in row if isinstance(x, str | list)), job.details["delimiter"]
    )
    if guarded and job.details.get("guarded_cells") is not None:
        job.details = job.details | {"guarded_cells": job.details["guarded_cells"] + guarded}
    job.done, job.seconds, job.lost_attempts = first_row + len(answers), job.seconds + seconds, 0
    if job.done == job.total:
        finish(job, "succeeded")
        announce_end(session, job, settings)


def announce_end(session: Session, job: Job, settings: Settings) -> None:
    data = {"classifier": owner_of(session, job).name, "job": job.id, "status": job.status}
    code = job.error and job.error.code
    announce(session, settings, job.tenant, "batch.finished", **data, rows=job.done, code=code)


BATCHES = Scheduling(resumes=True, failed=announce_end)
