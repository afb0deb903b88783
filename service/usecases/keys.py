"""API keys. Only their SHA-256 is stored: they are random, so a slow hash would add nothing."""

import hashlib
import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.service.errors import ForbiddenError, NotFoundError
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.tables import Key, Scope, Tenant, now

DEFAULT_TENANT = "default"
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Caller:
    tenant: str
    scope: Scope
    key_id: str | None = None

    def require(self, scope: Scope) -> None:
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise ForbiddenError(
                f"This needs a key with the scope {scope}; yours has {self.scope}."
            )


ANYONE = Caller(DEFAULT_TENANT, "admin")
"""Who calls a server that has never had a key."""


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(database: Database, tenant: str, scope: Scope, key: str | None = None) -> str:
    """Returns the key, which cannot be read again. A known `key` stays as it is, even revoked."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", tenant):
        raise InputError(
            "tenant: use 1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit."
        )
    key_id = secrets.token_hex(6)
    key = key or f"handful_{key_id}_{secrets.token_hex(24)}"
    with database.change() as session:
        insert_if_absent(session, Tenant, name=tenant)
        insert_if_absent(session, Key, id=key_id, tenant=tenant, scope=scope, digest=digest_of(key))
    return key


def list_keys(database: Database) -> Sequence[Key]:
    with database.read() as session:
        return session.scalars(select(Key).order_by(Key.created_at)).all()


def revoke_key(database: Database, id_or_key: str) -> str:
    """Returns the key's id."""
    with database.change() as session:
        named = (Key.id == id_or_key) | (Key.digest == digest_of(id_or_key))
        if (key := session.scalar(select(Key).where(named))) is None:
            raise NotFoundError("There is no such key. `handful keys list` shows their ids.")
        key.revoked_at = key.revoked_at or now()
        return key.id


def any_key(session: Session) -> bool:
    return session.scalar(select(Key.id).limit(1)) is not None


def find_callers(session: Session, digests: Collection[str]) -> dict[str, Caller]:
    keys = session.scalars(select(Key).where(Key.digest.in_(digests), Key.revoked_at.is_(None)))
    return {key.digest: Caller(key.tenant, key.scope, key.id) for key in keys}
