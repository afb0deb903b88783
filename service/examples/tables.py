"""The tables of examples' texts and features. A change here needs a migration."""

from datetime import datetime

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.database.tables import Serial, Table, owned_by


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


class Embedding(Table):
    """An example's first-stage features, in fp16. It goes when the example's text does."""

    __tablename__ = "embeddings"

    example_id: Mapped[int] = mapped_column(Serial, owned_by("labelled_texts.id"), primary_key=True)
    key: Mapped[str] = mapped_column("reading", primary_key=True)
    """All that decides the vector beside the text: the checkpoint and the token settings."""
    vector: Mapped[bytes]


class SuggestedText(Table):
    """The digest of a text that was suggested for being doubtful or likely."""

    __tablename__ = "suggested_texts"
    __table_args__ = (Index(None, "classifier_id", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"))
    digest: Mapped[int] = mapped_column(BigInteger)


class Reservation(Table):
    """A text that one person has been asked to label, and that no other is offered meanwhile."""

    __tablename__ = "reservations"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    """Its queue, and then a stored text's row or a logged prediction's id."""
    holder: Mapped[str]
    revision: Mapped[int] = mapped_column(BigInteger)
    """The classifier's `example_revision` when it was offered."""
    expires_at: Mapped[datetime]
