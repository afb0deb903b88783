"""The table of webhooks that wait to be delivered. A change here needs a migration."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.database.tables import Table, now


class Delivery(Table):
    """One event for one endpoint. The row goes when the endpoint has accepted it."""

    __tablename__ = "webhook_deliveries"
    __table_args__ = (Index(None, "endpoint", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    endpoint: Mapped[str]
    """A `WebhookSpec.key`."""
    body: Mapped[str]
    """As it is signed and sent. It holds names, numbers and codes, and never a user's text."""
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now)
    """An attempt moves it on by its lease, so that no other process sends it meanwhile."""
    created_at: Mapped[datetime] = mapped_column(default=now)
