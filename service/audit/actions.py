"""Read the audit trail, and delete what has had its time."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import literal, select, update

from handful.service.audit.schemas import AuditQuery, AuditReply
from handful.service.platform.database import bulk
from handful.service.platform.database.audit import AuditEntry as Entry
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings


def page(
    database: Database, settings: Settings, tenant: str, asked: AuditQuery
) -> Page[AuditReply]:
    exact = asked.model_dump(include={"classifier", "author", "origin"}, exclude_none=True)
    query = select(Entry).filter_by(tenant=tenant, **exact)
    query = query.where(Entry.created_at >= _oldest_kept(settings))  # The sweep may be late.
    if asked.action:
        within = Entry.action.startswith(f"{asked.action}.", autoescape=True)
        query = query.where((Entry.action == asked.action) | within)
    if asked.since:
        query = query.where(Entry.created_at >= asked.since)
    if asked.until:
        query = query.where(Entry.created_at < asked.until)
    if asked.cursor:
        query = query.where(Entry.id < int(asked.cursor))
    with database.read() as session:
        rows = session.scalars(query.order_by(Entry.id.desc()).limit(asked.limit + 1)).all()
    items = list(map(_describe, rows[: asked.limit]))
    return Page(items=items, next_cursor=str(items[-1].id) if rows[asked.limit :] else None)


def expire_audit(database: Database, settings: Settings) -> Iterator[int]:
    old = Entry.created_at < _oldest_kept(settings)
    return bulk.delete_in_steps(database, Entry.id, literal(0), old)


def forget_names(database: Database, classifier_id: str) -> Iterator[int]:
    """A deleted classifier's entries stay, but its labels go with it, as its texts do."""
    naming = Entry.classifier_id == classifier_id, Entry.named.is_not(None)
    for ids in bulk.steps_of(database, Entry.id, literal(0), *naming):
        with database.step(urgent=True) as session:
            chosen = update(Entry).where(bulk.among(session, Entry.id, ids))
            session.connection().execute(chosen.values(named=None))
        yield len(ids)


def _oldest_kept(settings: Settings) -> datetime:
    return now() - timedelta(days=settings.keep_audit_days)


def _describe(entry: Entry) -> AuditReply:
    reply = AuditReply.model_validate(entry, from_attributes=True)
    reply.details |= entry.named or {}
    return reply
