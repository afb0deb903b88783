"""The table of checkpoints. A change here needs a migration."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.database.tables import Table, now


class StoredCheckpoint(Table):
    __tablename__ = "checkpoints"

    hash: Mapped[str] = mapped_column(primary_key=True)
    manifest: Mapped[bytes]
    weights: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(default=now)
