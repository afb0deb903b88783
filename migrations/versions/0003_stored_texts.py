"""Stored texts, labels without examples, and jobs without a classifier."""

import sqlalchemy as sa
from alembic import op

from handful.core.data.tokens import Text, digest

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ROWS_AT_ONCE = 500


def upgrade() -> None:
    op.add_column("classifiers", sa.Column("text_columns", sa.JSON))
    op.add_column(
        "labels", sa.Column("declared", sa.Boolean, nullable=False, server_default=sa.false())
    )
    _digest_examples()
    _give_jobs_tenants()
    _create_texts()


def _digest_examples() -> None:
    op.add_column(
        "examples", sa.Column("digest", sa.BigInteger, nullable=False, server_default="0")
    )
    following = sa.text(
        "SELECT id, text, text_pair FROM examples WHERE id > :id ORDER BY id LIMIT :n"
    )
    connection, last = op.get_bind(), 0
    while rows := connection.execute(following, {"id": last, "n": ROWS_AT_ONCE}).all():
        connection.execute(
            sa.text("UPDATE examples SET digest = :digest WHERE id = :id"),
            [{"id": key, "digest": digest(Text(text, pair))} for key, text, pair in rows],
        )
        last = rows[-1].id
    op.create_index("ix_examples_classifier_id_digest", "examples", ["classifier_id", "digest"])


def _give_jobs_tenants() -> None:
    op.add_column("jobs", sa.Column("tenant", sa.Text))
    op.execute("UPDATE jobs SET tenant = (SELECT tenant FROM classifiers WHERE id = classifier_id)")
    # SQLite alters a column by making its table anew, and dropping the old one empties these.
    owned = ("file_parts", "workbook_blocks") if op.get_bind().dialect.name == "sqlite" else ()
    for table in owned:
        op.execute(f"CREATE TABLE kept_{table} AS SELECT * FROM {table}")
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("tenant", existing_type=sa.Text, nullable=False)
        jobs.alter_column("classifier_id", existing_type=sa.Text, nullable=True)
    for table in owned:
        op.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM kept_{table}")
        op.drop_table(f"kept_{table}")


def _create_texts() -> None:
    owner = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    op.create_table(
        "texts",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("classifier_id", sa.Text, owner, nullable=False),
        sa.Column("public_id", sa.Text, nullable=False),
        sa.Column("digest", sa.BigInteger, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("drawn", sa.Boolean, nullable=False),
        sa.Column("skipped", sa.Boolean, nullable=False),
        sa.Column("cells", sa.JSON, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("text_pair", sa.Text),
        sa.UniqueConstraint("classifier_id", "public_id"),
        sa.Index("ix_texts_classifier_id_id", "classifier_id", "id"),
        sa.Index("ix_texts_classifier_id_rank", "classifier_id", "rank"),
        sa.Index("ix_texts_classifier_id_digest", "classifier_id", "digest"),
        sa.Index("ix_texts_classifier_id_drawn_digest", "classifier_id", "drawn", "digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "text_vectors",
        _text_id(),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "text_answers",
        _text_id(),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("best", sa.Integer),
        sa.Column("given", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double),
        sa.Column("abstain", sa.Text),
    )


def _text_id() -> sa.Column[int]:
    owner = sa.ForeignKey("texts.id", ondelete="CASCADE")
    return sa.Column("text_id", SERIAL, owner, primary_key=True, autoincrement=False)
