"""Label and skip stored texts, in steps that can be undone. Writers hold the classifier's lock.

A verdict is on a text and all its copies, so it goes by the text's digest.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Text, delete, select
from sqlalchemy.orm import Session

from handful.service.domain.commands import HasText, NewExample
from handful.service.domain.texts import Verdict
from handful.service.storage import bulk, example_edits, labels
from handful.service.storage.example_edits import Answer
from handful.service.storage.example_tables import StoredExample, UndoStep
from handful.service.storage.labelled_texts import Staged
from handful.service.storage.tables import Classifier
from handful.service.storage.text_tables import Skip

STEPS_KEPT = 20
"""For each text."""
LABEL_COLUMNS = ("description", "weight", "since")


@dataclass(eq=False)
class Judging:
    """The state of the texts that one request is about, and what is to change."""

    session: Session
    classifier: Classifier
    answers: Mapping[int, Sequence[Answer]]
    skipped: set[int]
    steps: Mapping[int, Sequence[tuple[int, str]]]
    """Each text's ids and contents, oldest first."""
    new_answers: list[Answer] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    spent_steps: list[int] = field(default_factory=list)
    restored: dict[int, int] = field(default_factory=dict)
    """Today's ids for the labels that undoing gives back."""

    @classmethod
    def read(cls, session: Session, classifier: Classifier, digests: Collection[int]) -> "Judging":
        def rows(table: type[Skip | UndoStep], *columns: Any) -> Sequence[Sequence[Any]]:
            own = select(table.digest, *columns).where(table.classifier_id == classifier.id)
            return bulk.fetch_all(session, own.where(bulk.among(session, table.digest, digests)))

        answers, steps = defaultdict(list), defaultdict(list)
        chosen = bulk.among(session, StoredExample.digest, digests)
        for example in example_edits.outlines(session, classifier.id, chosen):
            answers[example.digest].append(example.answer)
        stored = rows(UndoStep, UndoStep.id, UndoStep.before.cast(Text))
        for digest, key, before in sorted(map(tuple, stored)):
            steps[digest].append((key, before))
        return cls(session, classifier, answers, {digest for (digest,) in rows(Skip)}, steps)

    def apply(self, verdicts: Mapping[int, tuple[Verdict, HasText]], staged: Staged) -> bool:
        """By digest. Returns whether any example changed."""
        session, classifier = self.session, self.classifier
        labelling = {
            digest: verdict.labelling
            for digest, (verdict, _) in verdicts.items()
            if verdict.labelling and (verdict.overwrite or not self.answers[digest])
        }
        ids = labels.ensure(session, classifier, {y for x in labelling.values() for y in x.labels})
        revision, new, steps = example_edits.next_revision(classifier), [], []
        droppable = {
            label.id: {name: getattr(label, name) for name in LABEL_COLUMNS}
            for label in labels.labels_of(session, classifier.id)
            if not label.declared
        }
        for digest, (verdict, text) in verdicts.items():
            if not verdict.labelling and not verdict.skip:
                self._undo(digest)
                continue
            before: dict[str, Any] = {"skipped": digest in self.skipped}
            if verdict.skip:
                self.skipped.add(digest)
            elif given := labelling.get(digest):
                self.skipped.discard(digest)
                old, label_ids = self.answers[digest], example_edits.label_ids_of(given, ids)
                self.new_answers += [Answer(x.id, label_ids, revision, "person") for x in old]
                if not old:
                    new.append(NewExample.of(text, given))
                had = {key for x in old for key in x.label_ids or ()} & droppable.keys()
                before |= {"revision": revision, "answers": old}
                before["labels"] = {key: droppable[key] for key in had}
            steps.append({"digest": digest, "before": before})
            self.spent_steps += [key for key, _ in self.steps[digest][: 1 - STEPS_KEPT]]
        self._save(verdicts, steps)
        example_edits.insert(session, classifier, new, staged, ids, revision)
        return bool(new or self.new_answers or self.removed)

    def _undo(self, digest: int) -> None:
        """An example that was changed again since, by another route, stays as it is."""
        if not self.steps[digest]:
            return
        key, content = self.steps[digest][-1]
        self.spent_steps.append(key)
        before = json.loads(content)
        (self.skipped.add if before["skipped"] else self.skipped.discard)(digest)
        earlier = {x[0]: Answer(*x) for x in before.get("answers", ())}
        for answer in self.answers[digest]:
            if answer.revision != before.get("revision"):
                continue
            if old := earlier.get(answer.id):
                self.new_answers.append(self._with_todays_labels(old, before["labels"]))
            else:
                self.removed.append(answer.id)

    def _with_todays_labels(self, answer: Answer, columns: Mapping[str, Any]) -> Answer:
        if answer.label_ids is None:
            return answer
        for key in answer.label_ids:
            if key not in self.restored:
                kept = columns.get(str(key), {})
                self.restored[key] = labels.restore(self.session, self.classifier, key, **kept)
        return answer._replace(label_ids=sorted({self.restored[x] for x in answer.label_ids}))

    def _save(self, digests: Collection[int], steps: Sequence[Mapping[str, Any]]) -> None:
        session, owner = self.session, self.classifier.id
        example_edits.remove_ids(session, self.classifier, self.removed)
        example_edits.set_answers(session, self.new_answers)
        spent = bulk.among(session, UndoStep.id, self.spent_steps)
        session.connection().execute(delete(UndoStep).where(spent))
        bulk.insert_all(session, UndoStep, steps, classifier_id=owner)
        skips = delete(Skip).filter_by(classifier_id=owner)
        session.connection().execute(skips.where(bulk.among(session, Skip.digest, digests)))
        bulk.insert_all(session, Skip, [{"digest": x} for x in self.skipped], classifier_id=owner)
