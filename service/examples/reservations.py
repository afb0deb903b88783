"""Give people who label at once different texts. Writers hold the classifier's lock.

A person is a key's name, so a server without keys reserves nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow
from handful.service.examples.tables import Reservation
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import now
from handful.service.platform.errors import ForbiddenError

RESERVED_FOR = timedelta(minutes=15)
REMEMBERED_FOR = timedelta(days=1)
"""An answer may come after its reservation has run out."""
MOST_PASSED_OVER = 500


@dataclass(frozen=True)
class Reservations:
    """One caller's view of a classifier's queue."""

    classifier: ClassifierRow
    caller: Caller
    queue: Literal["texts", "log"]

    def of_others(self, session: Session) -> set[str]:
        live = select(Reservation.item).where(self._all, Reservation.expires_at > now())
        found = session.scalars(live.where(Reservation.holder != (self.caller.name or "")))
        return {item.removeprefix(self._prefix) for item in found}

    def offered(self, session: Session) -> dict[str, int]:
        """The `example_revision` at which each text was last offered to this caller."""
        own = select(Reservation.item, Reservation.revision).where(self._all, self._own)
        return {item.removeprefix(self._prefix): x for item, x in session.execute(own)}

    def take(self, session: Session, items: Collection[str], in_hand: Collection[str]) -> None:
        """The caller's earlier ones are let go, unless it says that they are still `in_hand`."""
        if self.caller.name is None:
            return
        new, kept = ([self._prefix + x for x in each] for each in (items, in_hand))
        given_up = self._own & (Reservation.expires_at > now())
        given_up &= ~bulk.among(session, Reservation.item, kept)
        run = session.connection().execute
        run(update(Reservation).where(self._all, given_up).values(expires_at=now()))
        old = Reservation.expires_at < now() - REMEMBERED_FOR
        run(delete(Reservation).where(self._all, old | bulk.among(session, Reservation.item, new)))
        bulk.insert_all(
            session,
            Reservation,
            [{"item": x} for x in new],
            classifier_id=self.classifier.id,
            holder=self.caller.name,
            revision=self.classifier.example_revision,
            expires_at=now() + RESERVED_FOR,
        )

    @property
    def _prefix(self) -> str:
        return f"{self.queue}/"

    @property
    def _all(self) -> ColumnElement[bool]:
        own = Reservation.classifier_id == self.classifier.id
        return own & Reservation.item.startswith(self._prefix)

    @property
    def _own(self) -> ColumnElement[bool]:
        return Reservation.holder == (self.caller.name or "")


def check_passed_over(caller: Caller, exclude: Collection[str]) -> None:
    """Or a key that may not list the texts could page through them, and leave no trace."""
    if len(exclude) > MOST_PASSED_OVER and not caller.may("write"):
        raise ForbiddenError(ErrorCode.too_many_in_hand(field="exclude", limit=MOST_PASSED_OVER))
