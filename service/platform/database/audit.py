"""Record who changed what, in the transaction of the change. `service/audit/` lists the entries.

Whoever is at work is known from the context, which a request or a job sets. An entry holds counts,
settings and labels' names. It never holds a text, a search phrase, a column's value or an id that a
caller chose. A change to the table needs a migration.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol

from sqlalchemy import JSON, Index, insert
from sqlalchemy.orm import Mapped, Session, mapped_column

from handful.service.platform.database.tables import Serial, Table, now

logger = logging.getLogger(__name__)

Origin = Literal["request", "automatic", "operator"]


class AuditEntry(Table):
    """It has no foreign key, since it outlives its classifier."""

    __tablename__ = "audit_entries"
    __table_args__ = (Index(None, "tenant", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    tenant: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(index=True)
    origin: Mapped[Origin]
    author: Mapped[str | None]
    key_id: Mapped[str | None]
    action: Mapped[str]
    classifier: Mapped[str | None]
    classifier_id: Mapped[str | None] = mapped_column(index=True)
    details: Mapped[dict[str, Any]]
    named: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """The details that name labels or columns, which go when the classifier is deleted."""


class Subject(Protocol):
    """A classifier."""

    @property
    def id(self) -> str: ...

    @property
    def tenant(self) -> str: ...

    @property
    def name(self) -> str: ...


@dataclass(eq=False)
class Debt:
    """The entry that a request to a changing route owes."""

    tenant: str
    route: str
    classifier: str | None
    wrote: bool = False
    paid: bool = False


@dataclass(frozen=True)
class Actor:
    origin: Origin
    author: str | None = None
    """The name of the key that asked: for this request, or for the job that is running."""
    key_id: str | None = None
    debt: Debt | None = None


NOBODY = Actor("automatic")
_actor = ContextVar("actor", default=NOBODY)


@contextmanager
def acting(actor: Actor) -> Iterator[None]:
    token = _actor.set(actor)
    try:
        yield
    finally:
        _actor.reset(token)


def author() -> str | None:
    return _actor.get().author


def record(
    session: Session,
    subject: Subject | str,
    action: str,
    named: Mapping[str, Any] | None = None,
    /,
    **details: Any,
) -> None:
    """`subject` is a classifier, or a tenant. `action` reads like `examples.added`."""
    about = {"tenant": subject}
    if not isinstance(subject, str):
        about = {"tenant": subject.tenant, "classifier": subject.name, "classifier_id": subject.id}
    _add(session, **about, action=action, details=details, named=dict(named or {}) or None)


def unchanged() -> None:
    """Say that this request, though it may have written, changed nothing that needs an entry."""
    if debt := _actor.get().debt:
        debt.paid = True


def note_write() -> None:
    if debt := _actor.get().debt:
        debt.wrote = True


def settle(session: Session) -> None:
    """A route that changes something and does not say what still leaves an entry, by its name."""
    if (debt := _actor.get().debt) and not debt.paid:
        logger.warning("a change was not described for the audit", extra={"route": debt.route})
        _add(session, tenant=debt.tenant, classifier=debt.classifier, action=debt.route, details={})


def _add(session: Session, **columns: Any) -> None:
    actor = _actor.get()
    who = {"origin": actor.origin, "author": actor.author, "key_id": actor.key_id}
    session.connection().execute(insert(AuditEntry).values(created_at=now(), **who, **columns))
    if actor.debt:
        actor.debt.paid = True
