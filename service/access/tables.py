"""The tables of tenants and keys. A change here needs a migration."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.callers import Scope
from handful.service.platform.database.tables import Table, now


class TenantRow(Table):
    __tablename__ = "tenants"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Key(Table):
    """Never deleted: a server that has ever had a key stays closed."""

    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = mapped_column(ForeignKey("tenants.name"))
    scope: Mapped[Scope]
    name: Mapped[str | None]
    """Keys of one name are one author, so that a key can be replaced."""
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]

    @property
    def author(self) -> str:
        return self.name or self.id
