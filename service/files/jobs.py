"""The job that labels a file, a part at a time."""

import time
from collections.abc import Mapping
from concurrent.futures import wait
from functools import partial
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

from handful.core.classifier.answers import Prediction, Rules, answer
from handful.core.data.tables.results.cells import count_guarded
from handful.core.data.tokens import Text
from handful.core.options import plan_for
from handful.service.files.layout import Layout
from handful.service.jobs import AbandonedError, Attempt, FilePart, Job, finish
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.serving import Batcher, LoadedVersion, LoadedVersions, renamed
from handful.service.texts import TODAYS_NAMES, PersonAnswer, TextPrediction, brief, outcome
from handful.service.uploads import pack, unpack

WATCH_SECONDS = 0.2


def run_batch(
    database: Database,
    versions: LoadedVersions,
    batcher: Batcher,
    settings: Settings,
    attempt: Attempt,
) -> None:
    claim, layout = attempt.claim, Layout(**attempt.claim.details)
    if (loaded := versions.get(claim.classifier_id, claim.version or 0)) is None:
        raise AbandonedError
    while True:
        started = time.monotonic()
        with database.read() as session:
            job = session.get(Job, claim.job_id)
            if job is None or (part := session.get(FilePart, (job.id, job.done))) is None:
                raise AbandonedError
        answers = _label(batcher, settings, attempt, loaded, layout, unpack(part.rows))
        attempt.save(partial(_keep, part.first_row, answers, time.monotonic() - started))
        if part.first_row + len(answers) == job.total:
            return
        attempt.pause_if_blocking()


def _label(
    batcher: Batcher,
    settings: Settings,
    attempt: Attempt,
    loaded: LoadedVersion,
    layout: Layout,
    rows: list[Any],
) -> list[Any]:
    top_k = None if layout.scored else 1
    rules = Rules(layout.min_confidence, layout.min_in_scope, top_k=top_k, shares=layout.shares)
    limit = settings.max_text_characters
    texts = [Text(text[:limit], pair and pair[:limit]) for text, pair, *_ in rows]
    tokens = plan_for(loaded.model, loaded.options, {}).tokenise(loaded.model, texts)
    future = batcher.submit(loaded.encoder, tokens, loaded.readout, attempt.claim.tenant)
    try:
        while True:
            attempt.interrupt()
            if wait([future], WATCH_SECONDS).done:
                break
    finally:
        future.cancel()
    pairs = list(zip(texts, tokens, strict=True))
    found = answer(loaded.classifier, pairs, future.result(), rules)
    names = attempt.claim.details.get(TODAYS_NAMES)
    return [_cells(loaded, layout, names, *x) for x in zip(rows, found, strict=True)]


def _cells(
    loaded: LoadedVersion,
    layout: Layout,
    names: Mapping[str, str] | None,
    row: list[Any],
    found: Prediction,
) -> list[Any]:
    """Only a download of stored texts has `names`, and what a person said after each row."""
    found = renamed(found, names) if names else found
    given = (
        TextPrediction(None, None, None, "empty")
        if found.abstain == "empty"
        else brief(loaded, Text(*row[:2]), found)
    )
    scored = () if given.confidence is None else layout.scored
    if names:
        given = outcome(row[4] and PersonAnswer(*row[4]), given, layout.multi_label) or given
    scores = (round(found.scores.get(name, 0.0), 4) for name in scored)
    return [*given.cells(layout.empty_on_abstain), *scores]


def _keep(first_row: int, answers: list[Any], seconds: float, session: Session, job: Job) -> None:
    part = update(FilePart).filter_by(job_id=job.id, first_row=first_row)
    session.execute(part.values(answers=pack(answers)))
    guarded = count_guarded((label for label, *_ in answers), job.details["delimiter"])
    if guarded and job.details.get("guarded_cells") is not None:
        job.details = job.details | {"guarded_cells": job.details["guarded_cells"] + guarded}
    job.done, job.seconds, job.lost_attempts = first_row + len(answers), job.seconds + seconds, 0
    if job.done == job.total:
        finish(job, "succeeded")
