"""Erase a person from the audit trail, which may name a label or a column that held the phrase."""

from collections.abc import Collection, Iterator
from functools import partial

from sqlalchemy import select, update

from handful.service.classifiers import Eraser, Finding, Home, Search
from handful.service.platform.database import bulk
from handful.service.platform.database.audit import AuditEntry as Entry


def _find(search: Search) -> Iterator[Finding]:
    own = select(Entry.id, Entry.classifier, Entry.named).filter_by(tenant=search.tenant)
    ids = [
        key
        for key, classifier, named in search.rows(own.where(Entry.named.is_not(None)))
        # The history of a label that is still in use stays whole.
        if classifier not in search.in_definitions and search.wanted.within(named)
    ]
    if ids:
        yield Finding("other", len(ids), partial(_forget_names, ids))


def _forget_names(ids: Collection[int], eraser: Eraser) -> None:
    for step in bulk.in_chunks(ids):
        with eraser.database.step(urgent=True) as session:
            session.execute(update(Entry).where(Entry.id.in_(step)).values(named=None))


AUDIT_TRAIL = Home(("audit_entries",), _find)
