"""The tables of labels and examples. A change here needs a migration."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, Text, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.domain.options import Source
from handful.service.storage.columns import Serial, Table
from handful.service.storage.tables import owned_by


class Label(Table):
    """Everything stored refers to its id, so a rename changes this row alone."""

    __tablename__ = "labels"
    __table_args__ = (UniqueConstraint("classifier_id", "name"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    name: Mapped[str]
    description: Mapped[str | None]
    weight: Mapped[float | None]
    declared: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether it was given by name, and so stays without examples."""
    source: Mapped[Source] = mapped_column(Text, default="definition", server_default="definition")
    """Who made it, or last declared or described it."""
    since: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """An example with a lower revision was labelled before this label existed."""


class FormerLabel(Table):
    """An id that versions, the log or the test set hold, and that is no label today."""

    __tablename__ = "former_labels"

    id: Mapped[int] = mapped_column(Serial, primary_key=True, autoincrement=False)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), index=True)
    name: Mapped[str | None]
    """A new label of this name takes the id back. None once another label has the name."""
    merged_into: Mapped[int | None] = mapped_column(BigInteger)
    test_only: Mapped[bool] = mapped_column(default=False)
    """Whether the classifier never had it, so that it goes with the test set."""


class LabelledText(Table):
    """The text of an example or a test row. It never changes, and its id is never reused.

    Texts are the bulk of an edit. In a table of their own, they can be written before the edit's
    transaction and deleted after it.
    """

    __tablename__ = "labelled_texts"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    text: Mapped[str]
    text_pair: Mapped[str | None]


class UnusedText(Table):
    """A labelled text that no example or test row has: not yet, or not any more."""

    __tablename__ = "unused_texts"

    id: Mapped[int] = mapped_column(
        Serial, owned_by("labelled_texts.id"), primary_key=True, autoincrement=False
    )
    tenant: Mapped[str]
    expires_at: Mapped[datetime]


class StoredExample(Table):
    """Its id is that of its text, so versions can refer to it."""

    __tablename__ = "examples"
    __table_args__ = (
        UniqueConstraint("classifier_id", "public_id"),
        Index(None, "classifier_id", "id"),
        Index(None, "classifier_id", "digest"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    public_id: Mapped[str]
    out_of_scope: Mapped[bool]
    digest: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """Of its text, as a stored text has."""
    revision: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """Higher for one that was added or relabelled later."""
    source: Mapped[Source] = mapped_column(Text, server_default="definition")
    picked: Mapped[bool] = mapped_column(server_default=false())
    """Whether its text was picked for being doubtful, likely or wrong."""


class Embedding(Table):
    """An example's first-stage features, in fp16. It goes when the example's text does."""

    __tablename__ = "embeddings"

    example_id: Mapped[int] = mapped_column(Serial, owned_by("labelled_texts.id"), primary_key=True)
    key: Mapped[str] = mapped_column("reading", primary_key=True)
    """All that decides the vector beside the text: the checkpoint and the token settings."""
    vector: Mapped[bytes]


class ExampleLabel(Table):
    """A table of its own, so that an example can have several labels or none."""

    __tablename__ = "example_labels"

    example_id: Mapped[int] = mapped_column(Serial, owned_by("examples.id"), primary_key=True)
    label_id: Mapped[int] = mapped_column(
        Serial, owned_by("labels.id"), primary_key=True, index=True
    )


class SuggestedText(Table):
    """The digest of a text that was suggested for being doubtful or likely."""

    __tablename__ = "suggested_texts"
    __table_args__ = (Index(None, "classifier_id", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    digest: Mapped[int] = mapped_column(BigInteger)


class UndoStep(Table):
    """How a stored text stood before a person labelled or skipped it. It holds no text."""

    __tablename__ = "undo_steps"
    __table_args__ = (Index(None, "classifier_id", "digest"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    digest: Mapped[int] = mapped_column(BigInteger)
    before: Mapped[dict[str, Any]]
