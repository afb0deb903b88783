"""The table of test rows. A change here needs a migration."""

from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from handful.service.platform.database.tables import Table, owned_by


class StoredTestRow(Table):
    __tablename__ = "test_rows"

    classifier_id: Mapped[str] = mapped_column(owned_by("classifiers.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """From 0, without gaps."""
    public_id: Mapped[str]
    labels: Mapped[list[Any] | None]
    """Their ids. None is out of scope."""
    text_id: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """That of a labelled text."""
