"""The base of every table, and column types that behave alike on SQLite and PostgreSQL."""

import json
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal
from uuid import uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from handful.core.messages import Message

HIDDEN = "/"
"""No name that a caller gives can start with it."""


# SQLite generates keys only for INTEGER, which is 64 bits wide there.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class Moment(TypeDecorator[datetime]):
    """UTC on both databases; SQLite forgets the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class MessageText(TypeDecorator[Message]):
    """A message's coded form, as JSON. Earlier releases stored only its sentence."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Message | None, dialect: Dialect) -> str | None:
        return value and json.dumps(Message.of(value).coded())

    def process_result_value(self, value: str | None, dialect: Dialect) -> Message | None:
        if value is None:
            return None
        return Message.of(json.loads(value) if value.startswith('{"code"') else value)


class MessageList(TypeDecorator[list[Message]]):
    impl = JSON
    cache_ok = True

    def process_bind_param(self, value: list[Message] | None, dialect: Dialect) -> Any:
        return [x.coded() for x in value or ()]

    def process_result_value(self, value: Any, dialect: Dialect) -> list[Message]:
        return list(map(Message.of, value or ()))


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        Literal: Text,
        float: Double,
        bytes: LargeBinary,
        datetime: Moment,
        dict[str, Any]: JSON,
        list[Any]: JSON,
        Message: MessageText,
        list[Message]: MessageList,
    }


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid4().hex


def owned_by(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


class ChangeCounter(Table):
    """One row, raised by every change that a replica may have cached."""

    __tablename__ = "change_counter"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    changes: Mapped[int] = mapped_column(BigInteger)
