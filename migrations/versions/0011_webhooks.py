"""Webhooks that wait to be delivered, and the alerts that they have told of."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("endpoint", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index(None, "webhook_deliveries", ["endpoint", "due_at"])
    owned = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    op.create_table(
        "raised_alerts",
        sa.Column("classifier_id", sa.Text, owned, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("ended", sa.DateTime(timezone=True)),
    )
