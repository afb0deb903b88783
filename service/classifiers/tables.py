"""The tables of classifiers and their versions. A change here needs a migration."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    false,
    func,
    true,
)
from sqlalchemy.orm import Mapped, column_property, mapped_column

from handful.core.classifier.thresholds import PerLabel
from handful.core.messages import Message
from handful.service.platform.database.tables import Table, now, owned_by

Policy = Literal["always", "manual", "unless_worse"]


class ClassifierRow(Table):
    """What the user has asked for. Whoever changes it, or its rows, locks it first."""

    __tablename__ = "classifiers"
    __table_args__ = (
        UniqueConstraint("tenant", "name"),
        Index(None, "tenant", "question_digest", unique=True),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str] = mapped_column(ForeignKey("tenants.name"))
    name: Mapped[str]
    """While it is being made or deleted, this starts with HIDDEN."""
    model: Mapped[str]
    checkpoint: Mapped[str] = mapped_column(ForeignKey("checkpoints.hash"))
    options: Mapped[dict[str, Any]]
    request_digest: Mapped[str]
    """Of the request that created or last replaced it, to recognise a repeat."""
    edited: Mapped[bool] = mapped_column(default=False)
    """Since that request."""
    notes: Mapped[list[Message]] = mapped_column(default=list)
    """What was assumed or skipped in that request's file."""
    min_confidence: Mapped[PerLabel | None] = mapped_column(JSON(none_as_null=True))
    """Like `target_precision`, a number, or one for each label's id and for `*`."""
    min_in_scope: Mapped[float | None]
    target_precision: Mapped[PerLabel | None] = mapped_column(JSON(none_as_null=True))
    label_shares: Mapped[str] = mapped_column(server_default="even")
    """`even` or `examples`; or `auto`, `checked` or `weights`, whose weights the labels hold."""
    scale: Mapped[list[Any] | None]
    """When ordered, its labels' ids from low to high. A former label keeps its place."""
    example_revision: Mapped[int] = mapped_column(BigInteger, default=0, server_default="0")
    """The highest that an example has had."""
    read_columns: Mapped[dict[str, Any] | None]
    """The columns that its texts were read from, to look for in later files."""
    text_columns: Mapped[list[Any] | None]
    """The names of its stored texts' other columns."""
    text_count: Mapped[int] = mapped_column(default=0, server_default="0")
    text_generation: Mapped[int] = mapped_column(default=0, server_default="0")
    """Counts the changes to its stored texts."""
    last_text: Mapped[int] = mapped_column(BigInteger, default=0, server_default="0")
    """Stored texts with a higher id belong to a change that has not been published."""
    text_writer: Mapped[str | None]
    """The change that holds the lease on its stored texts."""
    text_lease_expires_at: Mapped[datetime | None]
    log_share: Mapped[float | None]
    """Of the predictions that are logged. None when the log is off."""
    log_texts: Mapped[bool] = mapped_column(server_default=false())
    log_days: Mapped[float] = mapped_column(server_default="30")
    log_erased: Mapped[str | None]
    """The log was erased up to this id, so an entry that was still on its way is left out."""
    reader: Mapped[bool] = mapped_column(default=True, server_default=true())
    """Whether the reader may help to teach it."""
    question: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """What is `asked`, and the ids of its options' `labels`. See `questions.py`."""
    question_digest: Mapped[str | None]
    teacher: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """A `TeacherSetting`."""
    gather_since: Mapped[datetime | None]
    """Texts logged since then may be stored to learn from. None if it learns from no traffic."""
    revision: Mapped[int] = mapped_column(default=0)
    """Counts the user's changes; the ETag."""
    content_revision: Mapped[int] = mapped_column(default=0)
    """Counts the changes that need a build."""
    latest_version: Mapped[int | None]
    highest_version: Mapped[int] = mapped_column(default=0, server_default="0")
    """The highest that an erasure has deleted, so that no number is used twice."""
    pinned_version: Mapped[int | None]
    promote: Mapped[Policy] = mapped_column(Text, server_default="always")
    promoted_version: Mapped[int | None]
    """None under `always`."""
    benchmark_version: Mapped[int | None]
    """The best on the test set to be promoted since a person last chose one."""
    test_set: Mapped[str | None]
    """A digest of its rows."""
    job: Mapped[str | None]
    """The newest build."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def serving_version(self) -> int | None:
        return self.pinned_version or self.promoted_version or self.latest_version

    @property
    def columns_to_read(self) -> dict[str, Any]:
        """A record's fields are read from the columns of their names."""
        return (self.read_columns or {}) | {"fields": self.options.get("fields") or {}}


class Version(Table):
    """One build. What it learned is immutable, so it is cached without being invalidated."""

    __tablename__ = "versions"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content_revision: Mapped[int]
    model: Mapped[str]
    checkpoint: Mapped[str] = mapped_column(ForeignKey("checkpoints.hash"))
    options: Mapped[dict[str, Any]]
    labels: Mapped[list[Any]]
    """{id, name, examples} for each, and when ordered its `level`."""
    parents: Mapped[dict[str, Any] | None]
    """In a hierarchy, the ids of the parents that are not among `labels`, by name. None if flat."""
    warnings: Mapped[list[Message]]
    embedding_key: Mapped[str] = mapped_column("reading")
    thresholds: Mapped[list[Any]] = mapped_column(deferred=True)
    """While it has a target precision, the one that was chosen, or one for each `label`."""
    label_thresholds: Mapped[dict[str, Any] | None]
    """Where `min_confidence` is one for each label, the same by this version's names."""
    shares: Mapped[dict[str, Any] | None]
    """The classifier's label shares, worked out for these labels. None when even."""
    settings: Mapped[dict[str, Any] | None]
    """Those that it kept when a later definition brought others. See `answering.py`."""
    evidence: Mapped[dict[str, Any] | None]
    """How it was built, and what its shares and its threshold were worked out from."""
    tested: Mapped[bytes | None] = mapped_column(deferred=True)
    """Held-out probabilities, from which the report follows the shares. Format 1 has none."""
    format: Mapped[int] = mapped_column(server_default="1")
    report: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """It names examples by id, never by text."""
    members: Mapped[list[Any]] = mapped_column(deferred=True)
    """[example id, label ids] for each example that it was built from; null for the ids of one
    that is out of scope."""
    example_count: Mapped[int] = column_property(func.json_array_length(members), deferred=True)
    text_digests: Mapped[bytes | None] = mapped_column(deferred=True)
    """Of the stored texts that it was built from, as int64. None if that is not known."""
    retiring: Mapped[bool] = mapped_column(server_default=false())
    """Whether it has learned from a person who is being erased."""
    weights: Mapped[bytes] = mapped_column(deferred=True)
    edited: Mapped[bool] = mapped_column(server_default=false())
    before_run: Mapped[bool] = mapped_column(server_default=false())
    kept: Mapped[bool] = mapped_column(server_default=false())
    held: Mapped[Message | None]
    """Why it was not promoted."""
    merit: Mapped[float | None]
    """On the test set when it was last scored. Pruning spares the highest."""
    trial: Mapped[bytes | None] = mapped_column(deferred=True)
    author: Mapped[str | None]
    """The name of the key that last asked for its build."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def levels(self) -> list[int]:
        """Empty unless it is ordered."""
        return [x["level"] for x in self.labels if "level" in x]

    @property
    def ids(self) -> dict[str, int]:
        """Of all that it can answer, by the names that it gives: its labels, and then parents."""
        return {x["name"]: x["id"] for x in self.labels} | dict(
            sorted((self.parents or {}).items())
        )

    @property
    def hierarchy(self) -> bool:
        return self.parents is not None
