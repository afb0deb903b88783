"""The prediction log."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for column in (
        sa.Column("log_share", sa.Double),
        sa.Column("log_texts", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("log_days", sa.Double, nullable=False, server_default="30"),
        sa.Column("log_erased", sa.Text),
    ):
        op.add_column("classifiers", column)
    op.create_table(
        "predictions",
        _owner(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("labels", sa.Text),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("doubt", sa.Double, nullable=False),
        sa.Column("abstain", sa.Text),
        sa.Column("drawn", sa.Boolean, nullable=False),
        sa.Column("right", sa.Boolean),
        sa.Column("truth", sa.Text),
        sa.Column("sketch", sa.LargeBinary, nullable=False),
        sa.Column("input_id", sa.Text),
        sa.Column("text", sa.Text),
        sa.Column("text_pair", sa.Text),
    )
    drawn = sa.text("drawn")
    op.create_index(
        "ix_predictions_drawn",
        "predictions",
        ["classifier_id", "id"],
        sqlite_where=sa.text("drawn = 1"),
        postgresql_where=drawn,
    )
    op.create_table(
        "tallies",
        _owner(),
        sa.Column("hour", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("sums", sa.JSON, nullable=False),
    )


def _owner() -> sa.Column[str]:
    owner = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    return sa.Column("classifier_id", sa.Text, owner, primary_key=True)
