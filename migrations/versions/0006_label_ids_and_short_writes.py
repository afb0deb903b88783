"""Label ids everywhere, examples' sources, undo, and tables that suit short transactions."""

from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from handful.migrations import first_release, label_ids, sources

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_columns()
    _create_tables()
    label_ids.upgrade(op.get_bind())
    sources.upgrade(op.get_bind())
    for table, column in (
        ("labels", "merged"),
        ("classifiers", "test_renames"),
        ("predictions", "label"),
    ):
        op.drop_column(table, column)
    _move_labelled_texts()
    _stage_texts()
    _order_random_picks()
    first_release.number_batches(connection := op.get_bind())
    if connection.dialect.name == "sqlite":
        rewrite = partial(first_release.make_shrinkable, Path(str(connection.engine.url.database)))
        context.config.attributes.get("after_commit", []).append(rewrite)


def _add_columns() -> None:
    for table, name, kind, default in (
        ("classifiers", "example_revision", sa.BigInteger(), "0"),
        ("classifiers", "read_columns", sa.JSON(), None),
        ("classifiers", "text_count", sa.Integer(), "0"),
        ("classifiers", "text_generation", sa.Integer(), "0"),
        ("classifiers", "last_text", sa.BigInteger(), "0"),
        ("classifiers", "text_writer", sa.Text(), None),
        ("classifiers", "text_lease_expires_at", MOMENT, None),
        ("labels", "source", sa.Text(), "definition"),
        ("labels", "since", sa.BigInteger(), "0"),
        ("examples", "source", sa.Text(), "definition"),
        ("examples", "picked", sa.Boolean(), sa.false()),
        ("versions", "settings", sa.JSON(), None),
        ("versions", "evidence", sa.JSON(), None),
        ("predictions", "label_id", sa.BigInteger(), "0"),
        ("predictions", "offered", sa.Integer(), None),
        ("test_rows", "text_id", sa.BigInteger(), "0"),
    ):
        op.add_column(
            table, sa.Column(name, kind, nullable=default is None, server_default=default)
        )


def _create_tables() -> None:
    op.create_table(
        "former_labels",
        sa.Column("id", SERIAL, primary_key=True, autoincrement=False),
        _owner(index=True),
        sa.Column("name", sa.Text),
        sa.Column("merged_into", sa.BigInteger),
        _required("test_only", sa.Boolean),
    )
    op.create_table(
        "labelled_texts",
        sa.Column("id", SERIAL, primary_key=True),
        _required("text", sa.Text),
        sa.Column("text_pair", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "unused_texts",
        _labelled_text("id"),
        _required("tenant", sa.Text),
        _required("expires_at", MOMENT),
    )
    op.create_table(
        "suggested_texts",
        sa.Column("id", SERIAL, primary_key=True),
        _owner(),
        _required("digest", sa.BigInteger),
        sa.Index("ix_suggested_texts_classifier_id_id", "classifier_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "undo_steps",
        sa.Column("id", SERIAL, primary_key=True),
        _owner(),
        _required("digest", sa.BigInteger),
        _required("before", sa.JSON),
        sa.Index("ix_undo_steps_classifier_id_digest", "classifier_id", "digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "skips",
        _owner(primary_key=True),
        sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "log_erasures",
        _owner(primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        _required("conditions", sa.JSON),
    )


def _move_labelled_texts() -> None:
    """An example's text keeps its id. No id is used again, since versions may still hold it."""
    connection = op.get_bind()
    op.execute("INSERT INTO labelled_texts SELECT id, text, text_pair FROM examples")
    if _is_sqlite():
        used = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'examples'"
    else:
        used = "SELECT last_value FROM examples_id_seq"
    last = connection.execute(sa.text(used)).scalar_one()
    sizes = sa.text("SELECT classifier_id, count(*) FROM test_rows GROUP BY classifier_id")
    numbering = sa.text("UPDATE test_rows SET text_id = number + :first WHERE classifier_id = :id")
    for classifier_id, count in connection.execute(sizes).all():
        connection.execute(numbering, {"first": last + 1, "id": classifier_id})
        last += count
    op.execute("INSERT INTO labelled_texts SELECT text_id, text, text_pair FROM test_rows")
    if _is_sqlite():
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'labelled_texts'")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('labelled_texts', {last:d})")
    else:
        op.execute(f"SELECT setval('labelled_texts_id_seq', {last:d})")
    for table in ("examples", "test_rows"):
        op.drop_column(table, "text")
        op.drop_column(table, "text_pair")
    with op.batch_alter_table("embeddings") as embeddings:
        embeddings.drop_constraint("fk_embeddings_example_id", type_="foreignkey")
        embeddings.create_foreign_key(
            "fk_embeddings_example_id", "labelled_texts", ["example_id"], ["id"], ondelete="CASCADE"
        )


def _stage_texts() -> None:
    op.execute("INSERT INTO skips SELECT DISTINCT classifier_id, digest FROM texts WHERE skipped")
    own = "FROM texts WHERE classifier_id = classifiers.id"
    op.execute(
        f"UPDATE classifiers SET text_count = (SELECT count(*) {own}), "
        f"last_text = (SELECT coalesce(max(id), 0) {own})"
    )
    # SQLite drops a constraint by making its table anew, and dropping the old one empties these.
    owned = ("text_vectors", "text_answers") if _is_sqlite() else ()
    for table in owned:
        op.execute(f"CREATE TABLE kept_{table} AS SELECT * FROM {table}")
    with op.batch_alter_table("texts", table_kwargs={"sqlite_autoincrement": True}) as texts:
        texts.drop_constraint("uq_texts_classifier_id_public_id", type_="unique")
        # Before the text, so that SQLite reaches it without reading through that.
        place: dict[str, Any] = {"insert_before": "cells"} if _is_sqlite() else {}
        texts.add_column(sa.Column("removed_in", sa.Integer), **place)
        texts.drop_column("skipped")
    for table in owned:
        op.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM kept_{table}")
        op.drop_table(f"kept_{table}")
    op.create_index("ix_texts_classifier_id_public_id", "texts", ["classifier_id", "public_id"])
    _index_where_set("ix_texts_removed", "texts", "id", "removed_in")


def _order_random_picks() -> None:
    """Picks that were answered go on counting. The open ones are offered again."""
    op.execute('UPDATE predictions SET offered = 1, drawn = "right" IS NOT NULL WHERE drawn')
    _index_where_set("ix_predictions_offered", "predictions", "offered", "offered")


def _index_where_set(name: str, table: str, key: str, column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, ["classifier_id", key], sqlite_where=where, postgresql_where=where)


def _is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def _required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def _owner(**options: Any) -> sa.Column[Any]:
    owner = sa.ForeignKey("classifiers.id", ondelete="CASCADE")
    return _required("classifier_id", sa.Text, owner, **options)


def _labelled_text(name: str) -> sa.Column[Any]:
    owner = sa.ForeignKey("labelled_texts.id", ondelete="CASCADE")
    return sa.Column(name, SERIAL, owner, primary_key=True, autoincrement=False)
