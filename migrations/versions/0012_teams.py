"""Teams: keys' names, the audit trail, authors, reserved texts, and receipts for requests."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("keys", sa.Column("name", sa.Text))
    for table in ("jobs", "versions", "examples", "predictions"):
        op.add_column(table, sa.Column("author", sa.Text))
    op.add_column("examples", sa.Column("labelled_at", sa.BigInteger))
    op.create_table(
        "audit_entries",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("key_id", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("classifier", sa.Text),
        sa.Column("classifier_id", sa.Text, index=True),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("named", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_audit_entries_tenant_id", "audit_entries", ["tenant", "id"])
    op.create_table(
        "receipts",
        _owner(),
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "reservations",
        _owner(),
        sa.Column("item", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )


def _owner() -> sa.Column[str]:
    owned = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    return sa.Column("classifier_id", sa.Text, owned, primary_key=True)
