"""The tables of unlabelled texts. A change here needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Index, exists, text
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.storage.columns import Serial, Table
from handful.service.storage.example_tables import StoredExample
from handful.service.storage.tables import owned_by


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


class Skip(Table):
    """A stored text that is not to be suggested again, and neither are its copies."""

    __tablename__ = "skips"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    digest: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)


class TextVector(Table):
    """A text's first-stage features, keyed as an example's are."""

    __tablename__ = "text_vectors"

    text_id: Mapped[int] = mapped_column(Serial, owned_by("texts.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class TextAnswer(Table):
    """A text's newest prediction. Labels are given by their place in its version."""

    __tablename__ = "text_answers"

    text_id: Mapped[int] = mapped_column(
        Serial, owned_by("texts.id"), primary_key=True, autoincrement=False
    )
    stamp: Mapped[str]
    """A hash of the version, shares and thresholds that it holds for."""
    best: Mapped[int | None]
    given: Mapped[str]
    """Such as ` 0 12 `, so that both databases can search it."""
    confidence: Mapped[float | None]
    abstain: Mapped[str | None]


SAME_TEXT = (StoredExample.classifier_id == StoredText.classifier_id) & (
    StoredExample.digest == StoredText.digest
)
SKIPPED = (
    exists()
    .where(Skip.classifier_id == StoredText.classifier_id, Skip.digest == StoredText.digest)
    .correlate(StoredText)
)
