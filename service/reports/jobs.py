"""The job that measures a version by making it again, whole, without each part of its examples."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from sqlalchemy.orm import Session

from handful.core.classifier.answers import score
from handful.core.classifier.focus import outputs_of
from handful.core.data.examples import canonical
from handful.core.data.paths import nodes_of
from handful.core.data.scales import in_order
from handful.core.errors import InputError
from handful.core.learning.regime import choose_regime
from handful.core.learning.unlabelled import count_distinct
from handful.core.options import Options, plan_for
from handful.core.reader.statements import Wording
from handful.core.trust.folds import folds
from handful.core.trust.tested import Tested
from handful.service.classifiers import Version, owner_of, recorded, regime_of
from handful.service.examples import embeddings
from handful.service.jobs import AbandonedError, Attempt, Job, finish
from handful.service.models import Models
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.transactions import Database
from handful.service.reports.store import StoredReport
from handful.service.reports.suspects import with_dismissals
from handful.service.texts import reader_scores, samples
from handful.service.versions import RandomSamples, history, precision

FOLDS = 5


def run_cross_validation(database: Database, models: Models, attempt: Attempt) -> None:
    key = (attempt.claim.classifier_id, attempt.claim.version)
    with database.read() as session:
        if (version := session.get(Version, key)) is None:
            raise AbandonedError
        records = history.examples_of(session, version)
        stored = embeddings.read(session, version.classifier_id, version.embedding_key)
    known = {x.example.input: stored[x.id] for x in records if x.id in stored}
    model = models.by_hash(version.checkpoint)
    with database.read() as session:
        texts = samples.learned_from(
            session, version.classifier_id, version.embedding_key, model.feature_width
        )
    descriptions = {x["name"]: x["description"] for x in version.labels if x["description"]}
    plan = plan_for(model, Options(**version.options), descriptions)
    plan = replace(plan, labels=[x["name"] for x in version.labels if not x["examples"]])
    names = [x["name"] for x in version.labels]
    plan = replace(plan, scale=in_order(names, version.levels))
    plan = replace(plan, hierarchy=version.hierarchy, parents=version.parents or ())
    given = canonical(x.example for x in records if not x.example.out_of_scope)
    wanted = [x for x in given if not plan.names_a_parent(x)]
    # A parent's examples teach every fold, unless the labels beneath it have lost all of theirs.
    left = nodes_of({*plan.labels, *(name for x in wanted for name in x.labels)})
    vague = [x for x in given if plan.names_a_parent(x) and x.labels[0] in left]
    support = plan.support(model, wanted)
    if not (splits := list(folds(support, FOLDS))):
        raise InputError(ErrorCode.nothing_to_hold_out())

    # Chosen from all the examples, since a fold has fewer and might choose otherwise.
    regime = regime_of(version) or choose_regime(model, plan.method, support, count_distinct(texts))
    advice, names = None, [x["name"] for x in version.labels]
    if regime.reader and (wording := recorded(version, "wording")):
        reading = version.embedding_key, model.feature_width
        with database.read() as session:
            advice = reader_scores.advice_from(
                session, version.classifier_id, reading, names, Wording(**wording), wanted
            )
    plan = replace(plan, regime=regime, advice=advice)

    def within(fold: int, share: float) -> None:
        attempt.report((fold + share) / len(splits))

    chances = torch.zeros(len(wanted), len(support.labels))
    for fold, (kept, held) in enumerate(splits):
        attempt.save(partial(_count, fold, len(splits)))
        rest = [*(wanted[row] for row in kept), *vague]
        classifier = models.build(model, plan, rest, known, partial(within, fold), texts).classifier
        encoder = partial(models.compile(model, classifier), watch=lambda _: attempt.interrupt())
        tokens = plan.tokenise(model, [wanted[row].input for row in held], classifier)
        with torch.no_grad():
            outputs = outputs_of(classifier, encoder, tokens)
        # When multi-label, a fold may lack a rare label; its chances stay 0.
        columns = torch.tensor([support.labels.index(label) for label in classifier.labels])
        chances[torch.tensor(held)[:, None], columns] = score(classifier, outputs).chances.cpu()
    rows = [row for _, held in splits for row in held]
    fair = [row for row in rows if row not in support.picked]
    tested = Tested(chances[fair], support.truth(chances)[fair], plan.multi_label)
    tested = tested.of_people([wanted[row] for row in fair])
    quality = tested.quality(support.labels, None, None, support.levels, version.hierarchy)
    report = StoredReport.of(
        wanted, support, rows, chances[rows], quality, "cross_validation", records
    )
    # Shares go by position, and a label whose examples were all removed since has no column.
    content = tested.widened(support.labels, names).to_bytes()

    def publish(session: Session, job: Job) -> None:
        stored = session.get_one(Version, key)
        columns: dict[str, Any] = report.columns() | {"tested": content}
        columns["report"] = with_dismissals(columns["report"], stored)
        for name, value in columns.items():
            setattr(stored, name, value)
        precision.choose(RandomSamples(session, owner_of(session, job)), stored)
        job.done = len(splits)
        finish(job, "succeeded")

    attempt.save(publish, change=True)


def _count(done: int, total: int, _: Session, job: Job) -> None:
    job.done, job.total = done, total
