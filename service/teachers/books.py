"""A cascade's two visits to the database: before it calls the teacher, and after."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy.orm import Session

from handful.core.classifier.answers import Prediction
from handful.core.data.tokens import Text, digest
from handful.core.trust.cascade import HAND_BACK, Ledger, Policy, Round
from handful.service.classifiers import ClassifierRow, Labels, TeacherSetting
from handful.service.jobs import Deliver
from handful.service.monitoring import being_erased
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.teachers import store
from handful.service.teachers.calling import Teacher
from handful.service.teachers.task import Said, Task


class Given(NamedTuple):
    """An answer that outranks the classifier's."""

    label_ids: frozenset[int] | None
    """None if a person has marked the text out of scope."""
    chances: Mapping[str, float]
    """By the version's names. Empty if the version cannot give it."""
    by_person: bool


@dataclass(frozen=True, eq=False)
class Consulted:
    task: Task
    today: Mapping[str, int]
    """Today's id for each of the version's names."""
    known: Mapping[int, store.Known]
    to_ask: Mapping[int, Text]
    """By digest. Their calls are reserved."""
    can_call: bool
    """False while the teacher rests, and once the day's calls are spent."""

    def answer_for(self, text: Text, said: Mapping[int, Said]) -> Given | None:
        known = self.known.get(key := digest(text))
        if (new := said.get(key)) and new.labels is not None:
            known = store.Known(*self.task.by_id(new), False)
        if known is None or known.label_ids is None:
            return Given(None, {}, True) if known and known.by_person else None
        ids = frozenset(known.label_ids)
        names = {key: x for x, key in reversed([*self.today.items()])}
        chances = known.chances or dict.fromkeys(ids, 1)
        named = {name: chances.get(key, 0) for key, name in names.items()}
        return Given(ids, named if ids <= names.keys() else {}, known.by_person)

    def differs(self, own: Prediction, given: Given) -> bool:
        names = [own.label] if own.labels is None else own.labels
        return frozenset(self.today.get(x, 0) for x in names) != given.label_ids


class Entry(NamedTuple):
    """What a replica has to tell the database."""

    rounds: Sequence[Round]
    tallies: Mapping[str, int]
    consulted: Consulted | None
    said: Mapping[int, Said]


@dataclass(frozen=True)
class Books:
    database: Database
    settings: Settings
    deliver: Deliver

    def prepare(
        self,
        classifier_id: str,
        setting: TeacherSetting,
        teacher: Teacher,
        label_ids: Mapping[str, int],
        texts: Mapping[int, Text],
    ) -> Consulted | None:
        """`texts` are by digest, and `label_ids` a version's. None if the teacher is gone."""
        with self.database.write() as session:
            if (classifier := _locked(session, classifier_id, setting)) is None:
                return None
            row = store.cascade_of(session, classifier_id, setting, teacher.fingerprint)
            task = Task.of(session, classifier)
            store.follow_task(session, row, task)
            known = store.known_answers(session, classifier_id, list(texts))
            spent = store.calls_today(session, classifier_id) >= setting.daily_calls
            can_call = not (teacher.resting or spent)
            new = [(key, x) for key, x in texts.items() if can_call and key not in known]
            granted = store.reserve(session, classifier_id, setting, len(new))
            labels = Labels.read(session, classifier_id)
            today = {name: labels.follow(key) for name, key in label_ids.items()}
            return Consulted(task, today, known, dict(new[:granted]), can_call)

    def write(
        self, classifier_id: str, setting: TeacherSetting, teacher: Teacher, entry: Entry
    ) -> tuple[Policy, bool]:
        """Returns the policy for the next requests, and whether the last round was covered."""
        audits = [x.differed for each in entry.rounds for x in each.checks if x.audit]
        tallies = Counter({**entry.tallies, "audits": len(audits), "audits_differed": sum(audits)})
        with self.database.write() as session:
            if (classifier := _locked(session, classifier_id, setting)) is None:
                return HAND_BACK, True
            row = store.cascade_of(session, classifier_id, setting, teacher.fingerprint)
            ledger, builds = Ledger(**row.ledger), False
            *_, covered = map(ledger.admit, entry.rounds)
            row.ledger = ledger.model_dump()
            if consulted := entry.consulted:
                # Some that were reserved may never have been made.
                tallies["calls"] -= len(consulted.to_ask) - len(entry.said)
                picked = entry.rounds[-1].policy.threshold is not None
                erased = being_erased(session, classifier_id)
                asked = [(consulted.to_ask[key], x) for key, x in entry.said.items()]
                answers = [
                    (text, said, picked)
                    for text, said in asked
                    if not any(x.found_in(text.text, text.text_pair, None) for x in erased)
                ]
                store.keep_answers(session, classifier, row, consulted.task, answers)
                builds = store.rebuild_if_due(session, classifier, row, self.settings)
            if any(tallies.values()):
                store.tally(session, classifier_id, tallies)
            policy = Ledger(**row.ledger).policy  # Another model's answers have begun a new ledger.
        if builds and classifier.job:
            self.deliver(classifier.job)
        return policy, covered


def _locked(session: Session, classifier_id: str, setting: TeacherSetting) -> ClassifierRow | None:
    """None unless it still has this teacher."""
    found = session.get(ClassifierRow, classifier_id, with_for_update=True)
    return found if found and found.teacher == setting.model_dump() else None
