"""The job that groups a sample of a file's texts, or a classifier's texts that no label fits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handful.core.codes import CoreCode
from handful.core.data.non_answers import is_non_answer
from handful.core.data.tokens import Text, digest
from handful.core.errors import InputError
from handful.core.options import Options
from handful.core.trust.inspection import foreign
from handful.core.trust.topics import LEAST_TEXTS, Group, group, non_answer_group
from handful.service.classifiers import LABELLED, StoredText, own_texts, owner_of
from handful.service.examples import embeddings
from handful.service.jobs import AbandonedError, Attempt, FilePart, Job, finish, job_files
from handful.service.models import Models
from handful.service.monitoring import OLDEST_PREDICTION, traffic
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.transactions import Database
from handful.service.texts import (
    TEXTS_AT_ONCE,
    Embedder,
    PoolInputs,
    count_texts,
    samples,
    texts_by_id,
)
from handful.service.uploads import unpack

TYPICAL_SHOWN, LOGGED = 8, 1_000
# The share of the job that embedding is taken to be.
EMBEDDING = 0.9
Member = tuple[str | None, Text]
"""A text with its id, if it has one."""
Result = dict[str, Any]
"""What the job's details gain."""


def run_topics(database: Database, models: Models, attempt: Attempt) -> None:
    find = _of_classifier if attempt.claim.classifier_id else _of_file
    attempt.save(partial(_publish, find(database, models, attempt)))


def _of_file(database: Database, models: Models, attempt: Attempt) -> Result:
    details = attempt.claim.details
    with database.read() as session:
        if (part := session.get(FilePart, (attempt.claim.job_id, 0))) is None:
            raise AbandonedError
    members = [(key, Text(text, pair)) for key, text, pair in unpack(part.rows)]
    model = models.by_hash(details["checkpoint"])
    options, features = Options(clean=details["clean"]), list[torch.Tensor]()
    for chunk in bulk.in_chunks(members, TEXTS_AT_ONCE):
        attempt.report(EMBEDDING * len(features) * TEXTS_AT_ONCE / len(members))
        features.append(models.embed(model, options, [x for _, x in chunk], attempt.interrupt))
    read = [options.preparation(x, model.backbone.tokenizer).text for _, x in members]
    silent = non_answer_group([x for _, x in members])
    rows = sorted(set(range(len(members))) - set(silent.rows))
    found = group(torch.cat(features).float()[rows], [read[x] for x in rows], details["count"])
    groups = [Group([rows[x] for x in one.rows], one.words) for one in found]
    groups += [silent] if silent.rows else []
    worth = [details["texts"] / len(members)] * len(members)
    result: Result = {"groups": _described(groups, members, worth, details["texts"])}
    if foreign(model.backbone.tokenizer, read):
        warning = CoreCode.texts_language_unknown().coded()
        result["warnings"] = [*details.get("warnings", []), warning]
    return result


def _of_classifier(database: Database, models: Models, attempt: Attempt) -> Result:
    with database.read() as session:
        classifier = owner_of(session, attempt.claim)
        missing = samples.unembedded(session, classifier.id, embeddings.build_key(classifier))
    for share in Embedder(database, models, attempt, classifier).each_chunk(missing):
        attempt.report(EMBEDDING * share)
    model, options = (
        models.by_hash(classifier.checkpoint),
        Options(**classifier.options),
    )
    with database.read() as session:
        held = PoolInputs.read(session, models, classifier := owner_of(session, attempt.claim))
        rows = [x for x in held.sample if x.digest not in held.labelled]
        stored = texts_by_id(session, [x.id for x in rows])
        own = select(func.count()).select_from(StoredText).where(own_texts(classifier.id))
        unlabelled = session.execute(own.where(~LABELLED)).scalar_one()
        total = count_texts(session, classifier.id)
        taken = {x.digest for x in held.sample} | held.labelled.keys()
        logged = [
            x
            for x in traffic.newest_texts(session, classifier, LOGGED)
            if digest(x[1]) not in taken and not is_non_answer(x[1])
        ]
    worth = unlabelled / max(len(rows), 1)
    # No label is missing for a text that says nothing.
    stored = [x for x in stored if not is_non_answer(Text(x.text, x.text_pair))]
    members: list[Member] = [(x.public_id, Text(x.text, x.text_pair)) for x in stored]
    if len(members := [*members, *logged]) < LEAST_TEXTS:
        raise InputError(ErrorCode.too_few_unlabelled_texts(least=LEAST_TEXTS, count=len(members)))
    features = [held.vectors[x.id] for x in stored]
    for chunk in bulk.in_chunks(logged, TEXTS_AT_ONCE):
        features += (
            models.embed(model, options, [x for _, x in chunk], attempt.interrupt).half().cpu()
        )
    read = [options.preparation(text, model.backbone.tokenizer).text for _, text in members]
    groups = held.pool_of(models, features).unplaced(read, attempt.claim.details["count"])
    worths = [worth] * len(stored) + [1] * len(logged)
    described = _described(groups, members, worths, total + len(logged))
    from_log = {key for key, _ in logged}
    for typical in (x for found in described for x in found["typical"] if x["id"] in from_log):
        typical["prediction"], typical["id"] = typical["id"], None
    return {"groups": described, OLDEST_PREDICTION: min(from_log, default=None)}


def _described(
    groups: Sequence[Group], members: Sequence[Member], worth: Sequence[float], total: int
) -> list[dict[str, Any]]:
    """Each member stands for its `worth` of the `total` texts."""
    described = []
    for found in groups:
        distinct: dict[int, Member] = {}
        for row in found.rows:
            distinct.setdefault(digest(members[row][1]), members[row])
        typical = [
            {"id": key, "text": x.text, "text_pair": x.text_pair}
            for key, x in list(distinct.values())[:TYPICAL_SHOWN]
        ]
        size = sum(worth[row] for row in found.rows)
        described.append(
            {"size": round(size), "share": size / total, "words": found.words, "typical": typical}
        )
    return described


def _publish(result: Result, session: Session, job: Job) -> None:
    job.details = job.details | result
    job_files.erase(session, job.id)
    finish(job, "succeeded")
