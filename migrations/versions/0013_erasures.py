"""Erasures: what a version learned from, whether it is retiring, and jobs that wait for others."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("waits_for", sa.Text))
    highest = sa.Column("highest_version", sa.Integer, nullable=False, server_default="0")
    op.add_column("classifiers", highest)
    op.add_column("versions", sa.Column("text_digests", sa.LargeBinary))
    retiring = sa.Column("retiring", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("versions", retiring)
