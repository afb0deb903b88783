"""The tables of unlabelled texts. A change here needs a migration."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, exists
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.classifiers import StoredText
from handful.service.platform.database.tables import Serial, Table, owned_by


class UndoStep(Table):
    """How a stored text stood before a person labelled or skipped it. It holds no text."""

    __tablename__ = "undo_steps"
    __table_args__ = (Index(None, "classifier_id", "digest"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    digest: Mapped[int] = mapped_column(BigInteger)
    before: Mapped[dict[str, Any]]


class Receipt(Table):
    """The hash of a request's `Idempotency-Key`, so that a retry does not label or undo again."""

    __tablename__ = "receipts"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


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


class TextScores(Table):
    """The reader's log-odds for a stored text, by a hash of each statement."""

    __tablename__ = "text_scores"

    id: Mapped[int] = mapped_column(
        Serial, owned_by("texts.id"), primary_key=True, autoincrement=False
    )
    classifier_id: Mapped[str] = mapped_column(index=True)
    scores: Mapped[dict[str, Any]]


class ExampleScores(Table):
    """The same for an example."""

    __tablename__ = "example_scores"

    id: Mapped[int] = mapped_column(
        Serial, owned_by("examples.id"), primary_key=True, autoincrement=False
    )
    classifier_id: Mapped[str] = mapped_column(index=True)
    scores: Mapped[dict[str, Any]]


SKIPPED = (
    exists()
    .where(Skip.classifier_id == StoredText.classifier_id, Skip.digest == StoredText.digest)
    .correlate(StoredText)
)
