"""API keys. Only their SHA-256 is stored: they are random, so a slow hash would add nothing."""

import hashlib
import re
import secrets
from collections.abc import Sequence

from sqlalchemy import select

from handful.core.errors import InputError
from handful.service.domain.callers import Scope
from handful.service.errors import NotFoundError
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.tables import Key, Tenant, now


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
    with database.change(urgent=True) as session:
        insert_if_absent(session, Tenant, name=tenant)
        insert_if_absent(session, Key, id=key_id, tenant=tenant, scope=scope, digest=digest_of(key))
    return key


def list_keys(database: Database) -> Sequence[Key]:
    with database.read() as session:
        return session.scalars(select(Key).order_by(Key.created_at)).all()


def revoke_key(database: Database, id_or_key: str) -> str:
    """Returns the key's id."""
    with database.change(urgent=True) as session:
        named = (Key.id == id_or_key) | (Key.digest == digest_of(id_or_key))
        if (key := session.scalar(select(Key).where(named))) is None:
            raise NotFoundError("There is no such key. `handful keys list` shows their ids.")
        key.revoked_at = key.revoked_at or now()
        return key.id
