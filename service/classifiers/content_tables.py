"""The tables of what a classifier learns from. A change here needs a migration.

Most features read them, and each needs the others: a text is labelled when an example has its
digest, and an example is checked when such a text was drawn at random.
"""

from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Index,
    Text,
    UniqueConstraint,
    exists,
    false,
    select,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.classifiers.tables import ClassifierRow
from handful.service.platform.database.tables import Serial, Table, owned_by

Source = Literal["definition", "person", "teacher"]
"""Who gave an example: a request that defines the classifier; an edit, labelling or feedback; or
a model."""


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
    author: Mapped[str | None]
    """The name of the key that gave its labels."""
    labelled_at: Mapped[int | None] = mapped_column(BigInteger)
    """In seconds since 1970, since examples are written and read as JSON."""
    picked: Mapped[bool] = mapped_column(server_default=false())
    """Whether its text was picked for being doubtful, likely or wrong."""


class ExampleLabel(Table):
    """A table of its own, so that an example can have several labels or none."""

    __tablename__ = "example_labels"

    example_id: Mapped[int] = mapped_column(Serial, owned_by("examples.id"), primary_key=True)
    label_id: Mapped[int] = mapped_column(
        Serial, owned_by("labels.id"), primary_key=True, index=True
    )


class StoredText(Table):
    """A row's text never changes. Copies of a text are rows of their own, since they count."""

    __tablename__ = "texts"
    __table_args__ = (
        Index(None, "classifier_id", "public_id"),
        Index(None, "classifier_id", "id"),
        Index(None, "classifier_id", "rank"),
        Index(None, "classifier_id", "digest"),
        Index(None, "classifier_id", "drawn", "digest"),
        Index(
            "ix_texts_removed",
            "classifier_id",
            "id",
            sqlite_where=text("removed_in IS NOT NULL"),
            postgresql_where=text("removed_in IS NOT NULL"),
        ),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    public_id: Mapped[str]
    """Unique among the texts that are visible together."""
    digest: Mapped[int] = mapped_column(BigInteger)
    """A text is labelled when an example has the same."""
    rank: Mapped[int] = mapped_column(BigInteger)
    """A hash of its digest and public id. Every random sample is a prefix in this order."""
    drawn: Mapped[bool]
    """Whether random suggestions have reached it. Drawn and labelled, it is checked."""
    removed_in: Mapped[int | None]
    """The classifier's `text_generation` from which it is gone."""
    cells: Mapped[dict[str, Any]]
    """Its other columns."""
    text: Mapped[str]
    text_pair: Mapped[str | None]


BY_PEOPLE = StoredExample.source != "teacher"

SAME_TEXT = (StoredExample.classifier_id == StoredText.classifier_id) & (
    StoredExample.digest == StoredText.digest
)

ANSWERED = exists().where(SAME_TEXT).correlate(StoredText)
LABELLED = ANSWERED.where(BY_PEOPLE)
"""A text that only a teacher has answered still counts as unlabelled."""


def own_texts(classifier_id: str) -> ColumnElement[bool]:
    """Its texts, as of the last change that was published. Every query of them needs this."""
    last, generation = (
        select(column).filter_by(id=classifier_id).correlate(None).scalar_subquery()
        for column in (ClassifierRow.last_text, ClassifierRow.text_generation)
    )
    return (
        (StoredText.classifier_id == classifier_id)
        # The 0 keeps the database from choosing the index on ids over one that suits the query.
        & (StoredText.id + 0 <= last)
        & (StoredText.removed_in.is_(None) | (StoredText.removed_in > generation))
    )
