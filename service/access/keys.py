"""API keys. Only their SHA-256 is stored: they are random, so a slow hash would add nothing."""

import hashlib
import re
import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.service.access.tables import Key, TenantRow
from handful.service.platform.callers import Caller, Scope
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.mirror import Mirror, MirroredTable
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import (
    Database,
    change_counter,
    insert_if_absent,
)
from handful.service.platform.errors import NotFoundError


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(
    database: Database,
    tenant: str,
    scope: Scope,
    key: str | None = None,
    *,
    name: str | None = None,
) -> str:
    """Returns the key, which cannot be read again. A known `key` stays as it is, even revoked."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", tenant):
        raise InputError(ErrorCode.tenant_invalid(field="tenant"))
    if name is not None and not (name.isprintable() and name == name.strip()[:64] != ""):
        raise InputError(ErrorCode.key_name_invalid(field="name"))
    key_id = secrets.token_hex(6)
    key = key or f"handful_{key_id}_{secrets.token_hex(24)}"
    with database.change(urgent=True) as session:
        insert_if_absent(session, TenantRow, name=tenant)
        columns = {"id": key_id, "tenant": tenant, "scope": scope, "name": name}
        if insert_if_absent(session, Key, **columns, digest=digest_of(key)):
            _record(session, "key.created", session.get_one(Key, key_id))
    return key


def list_keys(database: Database) -> Sequence[Key]:
    with database.read() as session:
        return session.scalars(select(Key).order_by(Key.created_at)).all()


def revoke_key(database: Database, id_or_key: str) -> str:
    """Returns the key's id."""
    with database.change(urgent=True) as session:
        named = (Key.id == id_or_key) | (Key.digest == digest_of(id_or_key))
        if (key := session.scalar(select(Key).where(named))) is None:
            raise NotFoundError(ErrorCode.key_not_found())
        if key.revoked_at is None:
            key.revoked_at = now()
            _record(session, "key.revoked", key)
        return key.id


def _record(session: Session, action: str, key: Key) -> None:
    with audit.acting(audit.Actor("operator")):
        audit.record(session, key.tenant, action, key=key.id, name=key.author, scope=key.scope)


def applications(session: Session, tenant: str) -> set[str]:
    """The authors whose keys may only predict."""
    keys = session.scalars(select(Key).filter_by(tenant=tenant)).all()
    return {x.author for x in keys} - {x.author for x in keys if x.scope != "predict"}


def any_key(session: Session) -> bool:
    return session.scalar(select(Key.id).limit(1)) is not None


def find_callers(session: Session, digests: Collection[str]) -> dict[str, Caller]:
    keys = session.scalars(select(Key).where(Key.digest.in_(digests), Key.revoked_at.is_(None)))
    return {key.digest: Caller(key.tenant, key.scope, key.id, key.author) for key in keys}


class MirroredKeys:
    """A replica's copy of the keys in use, and of whether there has ever been one."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self.callers = mirror, MirroredTable(mirror, find_callers)
        self._has_keys, self._open_as_of = False, -1
        mirror.refreshers.append(self.needs_key)

    @property
    def known_open(self) -> bool:
        """Whether we know, without a query, that there has never been a key."""
        return not self._has_keys and self._mirror.trusts(self._open_as_of)

    def needs_key(self) -> bool:
        if not self._has_keys and not self._mirror.trusts(self._open_as_of):
            with self._mirror.database.read() as session:
                changes = change_counter(session)
                if any_key(session):
                    self._has_keys = True
                else:
                    self._open_as_of = changes
        return self._has_keys
