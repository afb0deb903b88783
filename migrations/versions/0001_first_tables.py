"""Tenants, keys, checkpoints, classifiers, their examples and versions, and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def owner(name: str, kind: Any, column: str, **options: Any) -> sa.Column[Any]:
    return required(name, kind, sa.ForeignKey(column, ondelete="CASCADE"), **options)


def upgrade() -> None:
    counter = op.create_table(
        "change_counter",
        required("id", sa.Integer, primary_key=True, autoincrement=False),
        required("changes", sa.BigInteger),
    )
    op.bulk_insert(counter, [{"id": 1, "changes": 0}])
    op.create_table(
        "tenants", required("name", sa.Text, primary_key=True), required("created_at", MOMENT)
    )
    op.create_table(
        "keys",
        required("id", sa.Text, primary_key=True),
        required("tenant", sa.Text, sa.ForeignKey("tenants.name")),
        required("scope", sa.Text),
        required("digest", sa.Text, unique=True),
        required("created_at", MOMENT),
        sa.Column("revoked_at", MOMENT),
    )
    op.create_table(
        "checkpoints",
        required("hash", sa.Text, primary_key=True),
        required("manifest", sa.LargeBinary),
        required("weights", sa.LargeBinary),
        required("created_at", MOMENT),
    )
    op.create_table(
        "classifiers",
        required("id", sa.Text, primary_key=True),
        required("tenant", sa.Text, sa.ForeignKey("tenants.name")),
        required("name", sa.Text),
        required("model", sa.Text),
        required("checkpoint", sa.Text, sa.ForeignKey("checkpoints.hash")),
        required("options", sa.JSON),
        required("request_digest", sa.Text),
        required("edited", sa.Boolean),
        required("notes", sa.JSON),
        sa.Column("min_confidence", sa.Double),
        sa.Column("min_in_scope", sa.Double),
        sa.Column("target_precision", sa.Double),
        required("revision", sa.Integer),
        required("content_revision", sa.Integer),
        sa.Column("latest_version", sa.Integer),
        sa.Column("pinned_version", sa.Integer),
        sa.Column("job", sa.Text),
        required("created_at", MOMENT),
        required("updated_at", MOMENT),
        sa.UniqueConstraint("tenant", "name"),
    )
    op.create_table(
        "labels",
        required("id", SERIAL, primary_key=True),
        owner("classifier_id", sa.Text, "classifiers.id"),
        required("name", sa.Text),
        sa.Column("description", sa.Text),
        sa.UniqueConstraint("classifier_id", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "examples",
        required("id", SERIAL, primary_key=True),
        owner("classifier_id", sa.Text, "classifiers.id"),
        required("public_id", sa.Text),
        required("text", sa.Text),
        sa.Column("text_pair", sa.Text),
        required("out_of_scope", sa.Boolean),
        sa.UniqueConstraint("classifier_id", "public_id"),
        sa.Index("ix_examples_classifier_id_id", "classifier_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "embeddings",
        owner("example_id", SERIAL, "examples.id", primary_key=True),
        required("reading", sa.Text, primary_key=True),
        required("vector", sa.LargeBinary),
    )
    op.create_table(
        "example_labels",
        owner("example_id", SERIAL, "examples.id", primary_key=True),
        owner("label_id", SERIAL, "labels.id", primary_key=True),
        sa.Index("ix_example_labels_label_id", "label_id"),
    )
    op.create_table(
        "versions",
        owner("classifier_id", sa.Text, "classifiers.id", primary_key=True),
        required("number", sa.Integer, primary_key=True),
        required("content_revision", sa.Integer),
        required("model", sa.Text),
        required("checkpoint", sa.Text, sa.ForeignKey("checkpoints.hash")),
        required("options", sa.JSON),
        required("labels", sa.JSON),
        required("warnings", sa.JSON),
        required("reading", sa.Text),
        required("created_at", MOMENT),
        # Last, so that SQLite reaches the other columns without reading through these.
        required("thresholds", sa.JSON),
        required("report", sa.JSON),
        required("members", sa.JSON),
        required("weights", sa.LargeBinary),
    )
    op.create_table(
        "jobs",
        required("id", sa.Text, primary_key=True),
        owner("classifier_id", sa.Text, "classifiers.id"),
        required("kind", sa.Text),
        required("status", sa.Text),
        required("attempt", sa.Integer),
        required("lost_attempts", sa.Integer),
        sa.Column("lease_expires_at", MOMENT),
        sa.Column("version", sa.Integer),
        required("details", sa.JSON),
        required("done", sa.Integer),
        sa.Column("total", sa.Integer),
        required("seconds", sa.Double),
        sa.Column("error", sa.Text),
        required("created_at", MOMENT),
        required("queued_at", MOMENT),
        sa.Column("finished_at", MOMENT),
        sa.Index("ix_jobs_classifier_id", "classifier_id"),
        sa.Index("ix_jobs_status_queued_at", "status", "queued_at"),
    )
    op.create_table(
        "file_parts",
        owner("job_id", sa.Text, "jobs.id", primary_key=True),
        required("first_row", sa.Integer, primary_key=True),
        sa.Column("answers", sa.LargeBinary),
        required("rows", sa.LargeBinary),
    )
