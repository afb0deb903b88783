"""The prediction log's tables. A change here needs a migration."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.storage.columns import Table
from handful.service.storage.tables import owned_by


class LoggedPrediction(Table):
    """Labels have the names that they had at the time."""

    __tablename__ = "predictions"
    __table_args__ = (
        Index(
            "ix_predictions_drawn",
            "classifier_id",
            "id",
            sqlite_where=text("drawn = 1"),
            postgresql_where=text("drawn"),
        ),
    )

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    label: Mapped[str]
    labels: Mapped[str | None]
    """When multi-label, a JSON list, as text so that both databases can search it."""
    confidence: Mapped[float]
    doubt: Mapped[float]
    abstain: Mapped[str | None]
    drawn: Mapped[bool]
    """Whether the review queue's random picks have reached it."""
    right: Mapped[bool | None]
    """None until it has feedback."""
    truth: Mapped[str | None]
    """The feedback's labels as a JSON list. None beside `right` means out of scope."""
    sketch: Mapped[bytes]
    input_id: Mapped[str | None]
    text: Mapped[str | None]
    text_pair: Mapped[str | None]


class Tally(Table):
    """An hour's logged predictions by one version, added up, so that statistics read few rows."""

    __tablename__ = "tallies"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    hour: Mapped[datetime] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    sums: Mapped[dict[str, Any]]
