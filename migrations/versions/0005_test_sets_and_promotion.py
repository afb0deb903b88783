"""A stored test set, promotion, and versions that outlast a run of edits."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for column in (
        sa.Column("test_set", sa.Text),
        sa.Column("test_renames", sa.JSON),
        sa.Column("promote", sa.Text, nullable=False, server_default="always"),
        sa.Column("promoted_version", sa.Integer),
        sa.Column("benchmark_version", sa.Integer),
    ):
        op.add_column("classifiers", column)
    for column in (
        _flag("edited"),
        _flag("before_run"),
        _flag("kept"),
        sa.Column("held", sa.Text),
        sa.Column("merit", sa.Double),
        sa.Column("trial", sa.LargeBinary),
    ):
        op.add_column("versions", column)
    owner = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    op.create_table(
        "test_rows",
        sa.Column("classifier_id", sa.Text, owner, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("public_id", sa.Text, nullable=False),
        sa.Column("labels", sa.JSON),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("text_pair", sa.Text),
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
