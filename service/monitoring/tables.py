"""The prediction log's tables. A change here needs a migration."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.database.tables import Table, owned_by


class LoggedPrediction(Table):
    __tablename__ = "predictions"
    __table_args__ = (
        Index(
            "ix_predictions_drawn",
            "classifier_id",
            "id",
            sqlite_where=text("drawn = 1"),
            postgresql_where=text("drawn"),
        ),
        Index(
            "ix_predictions_offered",
            "classifier_id",
            "offered",
            sqlite_where=text("offered IS NOT NULL"),
            postgresql_where=text("offered IS NOT NULL"),
        ),
    )

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    label_id: Mapped[int] = mapped_column(BigInteger, server_default="0")
    labels: Mapped[str | None]
    """When multi-label, their ids, such as ` 3 12 `, so that both databases can search it."""
    confidence: Mapped[float]
    doubt: Mapped[float]
    abstain: Mapped[str | None]
    offered: Mapped[int | None]
    """Its place among the review queue's random picks, once they have reached it."""
    drawn: Mapped[bool]
    """Whether it counts as a random sample: it was offered, and those before it were answered."""
    right: Mapped[bool | None]
    """None until it has feedback."""
    truth: Mapped[str | None]
    """The feedback's labels, in the form of `labels`. None beside `right` means out of scope."""
    author: Mapped[str | None]
    """The name of the key that gave the feedback."""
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


class LogErasure(Table):
    """An erasure with a filter, kept for the entries that a replica had yet to write."""

    __tablename__ = "log_erasures"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    """It starts with the time, as a prediction's does."""
    conditions: Mapped[dict[str, Any]]
    """A phrase or an input's id is there only as a salted hash."""


class RaisedAlert(Table):
    """An alert that the webhooks have been told of. Writers hold the classifier's lock."""

    __tablename__ = "raised_alerts"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    ended: Mapped[datetime | None]


def packed(ids: Iterable[int]) -> str:
    return "".join(f" {key}" for key in ids) + " "


def unpacked(ids: str) -> list[int]:
    return list(map(int, ids.split()))


def given_ids(row: Any) -> list[int]:
    """The labels that a prediction gave."""
    return [row.label_id] if row.labels is None else unpacked(row.labels)
