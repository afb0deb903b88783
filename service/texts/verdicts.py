"""Label and skip stored texts, in steps that can be undone.

A verdict is on a text and all its copies, so it goes by the text's digest. Thousands may come at
once, so what they change is worked out first, and only written under the classifier's lock.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Text, delete, select
from sqlalchemy.orm import Session

from handful.service.classifiers import BY_PEOPLE, ClassifierRow, StoredExample, StoredText, labels
from handful.service.examples import ExampleAnswer, Labelled, LabelledExample, Staged, edits
from handful.service.platform.callers import Caller
from handful.service.platform.database import audit, bulk
from handful.service.platform.limits import HasText
from handful.service.texts.labellers import Labeller
from handful.service.texts.schemas import Verdict
from handful.service.texts.tables import Skip, UndoStep

STEPS_KEPT = 20
"""For each text."""
LABEL_COLUMNS = ("description", "weight", "since", "source")


@dataclass
class TextState:
    """All that is stored of one text."""

    answers: list[ExampleAnswer] = field(default_factory=list)
    skipped: bool = False
    steps: list[tuple[int, str]] = field(default_factory=list)
    """Their ids and contents, oldest first."""


@dataclass(eq=False)
class VerdictPlan:
    """What some verdicts change."""

    state: object
    revision: int
    droppable: Mapping[int, Mapping[str, Any]]
    """The columns of each label that would go with its last example."""
    new: list[LabelledExample] = field(default_factory=list)
    relabelled: dict[Labelled, list[int]] = field(default_factory=lambda: defaultdict(list))
    restored: list[ExampleAnswer] = field(default_factory=list)
    restored_labels: dict[int, Mapping[str, Any]] = field(default_factory=dict)
    removed: list[int] = field(default_factory=list)
    skips: dict[int, bool] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    spent_steps: list[int] = field(default_factory=list)

    @classmethod
    def plan(
        cls,
        session: Session,
        classifier: ClassifierRow,
        given: Mapping[int, tuple[Verdict, StoredText]],
        caller: Caller,
    ) -> "VerdictPlan":
        """`given` are by digest."""
        droppable = {
            label.id: {name: getattr(label, name) for name in LABEL_COLUMNS}
            for label in labels.labels_of(session, classifier.id)
            if not label.declared
        }
        plan = cls(_state(classifier), classifier.example_revision + 1, droppable)
        standings = _standings(session, classifier.id, given)
        labeller = Labeller.of(session, classifier, caller)
        for digest, (verdict, text) in given.items():
            standing = standings[digest]
            if not verdict.undo:
                labeller.check_answer(verdict, text.id, standing.answers)
                skipped = plan._judge(digest, standing, verdict, text)
            else:
                for _, step in standing.steps[-1:]:
                    labeller.check_undo(verdict, step)
                skipped = plan._undo(standing)
            if skipped != standing.skipped:
                plan.skips[digest] = skipped
        return plan

    def holds_for(self, classifier: ClassifierRow) -> bool:
        return self.state == _state(classifier)

    def _judge(self, digest: int, standing: TextState, verdict: Verdict, text: HasText) -> bool:
        """Returns whether the text is skipped afterwards, as `_undo` does."""
        before: dict[str, Any] = {"skipped": standing.skipped, "author": audit.author()}
        given, old = verdict.labelling, standing.answers
        if labelled := bool(given and (verdict.overwrite is not False or not old)):
            had = {key for x in old for key in x.label_ids or () if key in self.droppable}
            before |= {"revision": self.revision, "answers": old}
            before["labels"] = {key: self.droppable[key] for key in had}
        if given and not old:
            self.new.append(LabelledExample.of(text, given))
        elif given and labelled:
            self.relabelled[given] += [x.id for x in old]
        self.steps.append({"digest": digest, "before": json.dumps(before)})
        self.spent_steps += [key for key, _ in standing.steps[: 1 - STEPS_KEPT]]
        return verdict.skip or (standing.skipped and not labelled)

    def _undo(self, standing: TextState) -> bool:
        """An example that was changed again since, by another route, stays as it is."""
        if not standing.steps:
            return standing.skipped
        key, content = standing.steps[-1]
        self.spent_steps.append(key)
        before = json.loads(content)
        earlier = {x[0]: ExampleAnswer(*x) for x in before.get("answers", ())}
        for answer in (x for x in standing.answers if x.revision == before.get("revision")):
            if old := earlier.get(answer.id):
                self.restored.append(old)
                for key in old.label_ids or ():
                    self.restored_labels[key] = before["labels"].get(str(key), {})
            else:
                self.removed.append(answer.id)
        return bool(before["skipped"])

    def apply(self, session: Session, classifier: ClassifierRow, staged: Staged) -> bool:
        """Returns whether any example changed."""
        today = labels.restore(session, classifier, self.restored_labels)
        names = {name for x in (*self.new, *self.relabelled) for name in x.labels}
        ids = labels.ensure(session, classifier, names)
        revision = edits.next_revision(classifier)
        answers = [
            old._replace(label_ids=old.label_ids and sorted({today[x] for x in old.label_ids}))
            for old in self.restored
        ]
        for given, keys in self.relabelled.items():
            label_ids = edits.label_ids_of(given, ids)
            answers += [ExampleAnswer(key, label_ids, revision, "person").signed() for key in keys]
        edits.remove_ids(session, classifier, self.removed)
        edits.set_answers(session, answers)
        edits.insert(session, classifier, self.new, staged, ids, revision)

        spent = bulk.among(session, UndoStep.id, self.spent_steps)
        session.connection().execute(delete(UndoStep).where(spent))
        bulk.insert_all(session, UndoStep, self.steps, classifier_id=classifier.id)
        changed = bulk.among(session, Skip.digest, self.skips)
        session.connection().execute(
            delete(Skip).filter_by(classifier_id=classifier.id).where(changed)
        )
        skipped = [{"digest": digest} for digest, skips in self.skips.items() if skips]
        bulk.insert_all(session, Skip, skipped, classifier_id=classifier.id)
        return bool(self.new or answers or self.removed)


def forget_steps(session: Session, classifier_id: str) -> None:
    session.connection().execute(delete(UndoStep).filter_by(classifier_id=classifier_id))


def put_beneath(
    session: Session, classifier_id: str, given: Mapping[int, tuple[int, Sequence[int] | None]]
) -> None:
    """Undoing all of a person's verdicts on a text leaves what the definition says of it now.

    `given` has, by digest, the id of the person's example and the ids of the definition's labels.
    """
    own = select(UndoStep.id, UndoStep.digest, UndoStep.before.cast(Text))
    own = own.filter_by(classifier_id=classifier_id)
    rows = bulk.fetch_all(session, own.where(bulk.among(session, UndoStep.digest, given)))
    oldest, changed = dict[int, tuple[int, dict[str, Any]]](), []
    for key, digest, content in sorted(map(tuple, rows)):
        if digest not in oldest and "revision" in (before := json.loads(content)):
            oldest[digest] = key, before
    for digest, (key, before) in oldest.items():
        answers = [ExampleAnswer(*x) for x in before["answers"]]
        wanted = ExampleAnswer(*given[digest], before["revision"] - 1, "definition")
        theirs = any(x.source == "person" for x in answers)
        if not theirs and [x.label_ids for x in answers] != [wanted.label_ids]:
            changed.append({"id": key, "before": before | {"answers": [wanted]}})
    bulk.update_all(session, UndoStep, changed)


def _state(classifier: ClassifierRow) -> object:
    """It changes with every edit and every verdict."""
    return classifier.id, classifier.content_revision, classifier.example_revision


def _standings(session: Session, owner: str, digests: Collection[int]) -> dict[int, TextState]:
    def rows(table: type[Skip | UndoStep], *columns: Any) -> Sequence[Sequence[Any]]:
        own = select(table.digest, *columns).where(table.classifier_id == owner)
        return bulk.fetch_all(session, own.where(bulk.among(session, table.digest, digests)))

    found = {digest: TextState() for digest in digests}
    chosen = bulk.among(session, StoredExample.digest, digests)
    for example in edits.outlines(session, owner, chosen, BY_PEOPLE):
        found[example.digest].answers.append(example.answer)
    for (digest,) in rows(Skip):
        found[digest].skipped = True
    steps = rows(UndoStep, UndoStep.id, UndoStep.before.cast(Text))
    for digest, key, before in sorted(steps, key=lambda step: int(step[1])):
        found[digest].steps.append((key, before))
    return found
