"""Record what the right answers to logged predictions were, and perhaps learn from them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.domain import limits
from handful.service.domain.commands import NewExample
from handful.service.domain.log import Feedback, time_of
from handful.service.domain.records import ClassifierRecord
from handful.service.domain.target import Target
from handful.service.errors import NotFoundError
from handful.service.ops.settings import Settings
from handful.service.storage import examples, log
from handful.service.storage.classifiers import find, lock
from handful.service.storage.database import Database
from handful.service.storage.log_tables import LoggedPrediction as Row
from handful.service.storage.tables import Classifier, Version, now
from handful.service.storage.tallies import Changes, given_labels
from handful.service.usecases.examples import Examples

ON_ITS_WAY = timedelta(seconds=30)
"""How long a prediction may take to reach the database, with room for clocks to differ."""


@dataclass(frozen=True)
class Feedbacks:
    database: Database
    examples: Examples
    settings: Settings

    def on_their_way(self, target: Target, ids: Collection[str]) -> bool:
        """Whether any of these predictions is so new that a replica may have yet to write it."""
        if not (young := [x for x in set(ids) if abs(now() - time_of(x)) < ON_ITS_WAY]):
            return False
        with self.database.read() as session:
            classifier = find(session, target)
            young = [x for x in young if x > (classifier.log_erased or "")]
            logs = classifier.log_share is not None
            return logs and len(log.by_id(session, classifier, young)) < len(young)

    def give(self, target: Target, given: Sequence[Feedback]) -> ClassifierRecord | None:
        """All or nothing. Returns the classifier if it has something to learn."""
        limits.check_count("feedback", len(given), self.settings.max_inputs, "Split the call.")

        def edit(session: Session, classifier: Classifier) -> None:
            options = Options(**classifier.options)
            rows = log.by_id(session, classifier, [x.prediction for x in given])
            today = _names_today(session, classifier, {row.version for row in rows.values()})
            known = {label.name for label in examples.labels_of(session, classifier.id)}
            for place, x in enumerate(given):
                field = f"feedback[{place}]"
                if not x.undo:
                    limits.check_labelling(f"{field}.", x.labelling, options, self.settings)
                _check(field, x, rows.get(x.prediction), known)
            changes = Changes()
            changes.count(rows.values(), -1)
            for x in given:
                _judge(rows[x.prediction], x, today)
            changes.count(rows.values())
            changes.save(session)
            last = {x.prediction: x for x in given if x.learn}.values()
            examples.remove_named(session, classifier.id, [x.prediction for x in last if x.undo])
            learned = [_example(rows[x.prediction], x) for x in last if not x.undo]
            examples.add(session, classifier.id, learned)

        if any(x.learn for x in given):
            return self.examples.edit(target, edit, erases=any(x.undo for x in given))
        with self.database.write() as session:
            edit(session, lock(session, target))
        return None


def _check(field: str, given: Feedback, row: Row | None, known: Collection[str]) -> None:
    if row is None:
        raise NotFoundError(
            f"{field}.prediction: the log has no prediction {given.prediction}. It may have "
            "expired, or been erased or dropped. None of this feedback was stored."
        )
    if given.learn and not (row.text or "").strip():
        raise InputError(f"{field}.learn: the prediction was logged without a text to learn from.")
    if not given.learn and (unknown := [x for x in given.labelling.labels if x not in known]):
        raise InputError(
            f"{field}.label: the classifier has no label {unknown[0][:60]!r}. Check its spelling, "
            'or send "learn": true to add it.'
        )


def _judge(row: Row, given: Feedback, today: Mapping[tuple[int, str], str]) -> None:
    if given.undo:
        row.right = row.truth = None
    elif given.labelling.out_of_scope:
        row.right, row.truth = row.abstain == "out_of_scope", None
    else:
        predicted = {today.get((row.version, name), name) for name in given_labels(row)}
        row.right, row.truth = (
            predicted == set(given.labelling.labels),
            json.dumps(given.labelling.labels),
        )


def _example(row: Row, given: Feedback) -> NewExample:
    return NewExample(
        id=row.id,
        text=row.text or "",
        text_pair=row.text_pair,
        labels=given.labelling.labels,
        out_of_scope=given.labelling.out_of_scope,
    )


def _names_today(
    session: Session, classifier: Classifier, versions: Collection[int]
) -> dict[tuple[int, str], str]:
    """(version, a label's name then) -> its name now, so that a rename makes no answer wrong."""
    heirs = examples.heirs(examples.labels_of(session, classifier.id))
    kept = select(Version.number, Version.labels).filter_by(classifier_id=classifier.id)
    return {
        (number, x["name"]): heirs[x["id"]].name
        for number, then in session.execute(kept.where(Version.number.in_(versions)))
        for x in then
        if x["id"] in heirs
    }
