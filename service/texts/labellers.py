"""What one person's verdicts may do to another's, and a request's to its own retry."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Labels
from handful.service.examples import ExampleAnswer, Reservations
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import insert_if_absent
from handful.service.platform.errors import ConflictError, ForbiddenError
from handful.service.texts.schemas import Verdict, Verdicts
from handful.service.texts.tables import Receipt

RETRIED_WITHIN = timedelta(hours=1)


@dataclass(frozen=True)
class Labeller:
    caller: Caller
    label_ids: Mapping[str, int]
    offered: Mapping[str, int]

    @classmethod
    def of(cls, session: Session, classifier: ClassifierRow, caller: Caller) -> "Labeller":
        offered = Reservations(classifier, caller, "texts").offered(session)
        return cls(caller, Labels.read(session, classifier.id).ids, offered)

    def check_answer(self, verdict: Verdict, row: int, answers: list[ExampleAnswer]) -> None:
        """`answers` are those that the stored text in this `row` has."""
        if (given := verdict.labelling) is None:
            return
        trusted = self.caller.may("write")
        if not trusted and (unknown := [x for x in given.labels if x not in self.label_ids]):
            raise ForbiddenError(ErrorCode.label_forbidden(field="texts", label=unknown[0]))
        ids = None if given.out_of_scope else sorted(self.label_ids.get(x, 0) for x in given.labels)
        # A text is offered again when a label is added, and then a new answer is expected.
        asked_at = self.offered.get(str(row), -1)
        for old in answers if verdict.overwrite is None else ():
            theirs = old.author != self.caller.name and old.author and old.source == "person"
            if theirs and old.label_ids != ids and old.revision > asked_at:
                raise ConflictError(
                    ErrorCode.answered_by_another(field="texts", id=verdict.id, author=old.author)
                )

    def check_undo(self, verdict: Verdict, step: str) -> None:
        """`step` is the content of the one that would be taken back."""
        author = json.loads(step).get("author")
        if self.caller.may("write") and (verdict.overwrite or author is None):
            return
        if author != self.caller.name:
            whose = {"field": "texts", "id": verdict.id, "author": author or "someone else"}
            raise ConflictError(ErrorCode.undo_of_another(**whose))


def receipt_for(caller: Caller, key: str, body: Verdicts) -> str:
    content = json.dumps([caller.name, key, body.model_dump()])
    return hashlib.sha256(content.encode()).hexdigest()


def has_receipt(session: Session, classifier: ClassifierRow, digest: str | None) -> bool:
    found = digest and session.get(Receipt, (classifier.id, digest))
    return bool(found and found.expires_at > now())


def keep_receipt(session: Session, classifier: ClassifierRow, digest: str) -> None:
    own = delete(Receipt).filter_by(classifier_id=classifier.id)
    session.execute(own.where(Receipt.expires_at <= now()))
    columns = {"classifier_id": classifier.id, "digest": digest}
    insert_if_absent(session, Receipt, **columns, expires_at=now() + RETRIED_WITHIN)
