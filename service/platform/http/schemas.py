"""The bases of what callers send and what they are answered."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from handful.core.messages import Message

Item = TypeVar("Item")
MAX_FIELDS = 32


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, value: Any) -> Any:
        # Each unknown field would become an error object many times its size.
        if isinstance(value, dict) and len(value) > MAX_FIELDS:
            raise ValueError(f"has {len(value):,} fields; use only {', '.join(cls.model_fields)}")
        return value


def when_set() -> Any:
    """A field that is left out while it is None."""
    return Field(None, exclude_if=lambda value: value is None)


class Reply(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


# Not a `Reply`: pydantic would look for the docstrings of `Page[X]` in the route that names it.
class Coded(Reply):
    """An error or a warning, as a program can act on it."""

    code: str
    """One of `Code`, or `uncoded` for a sentence that an earlier release stored."""
    params: dict[str, Any]
    message: str

    @classmethod
    def of(cls, message: Message) -> "Coded":
        return cls(**message.coded())


class Warned(Reply):
    warnings: list[Message]

    @computed_field
    def coded_warnings(self) -> list[Coded]:
        return list(map(Coded.of, self.warnings))


class Fallible(Reply):
    error: Message | None

    @computed_field
    def coded_error(self) -> Coded | None:
        return Coded.of(self.error) if self.error else None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="The next page's `cursor`; null on the last.")


class LabelCount(Reply):
    name: str
    examples: int


class Problem(Reply):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str
    """One of `Code`."""
    params: dict[str, Any]
    request_id: str


class Download(Reply):
    """A model's files on their way to a server. That happens once."""

    backbone: str
    done: int
    """In bytes."""
    total: int | None

    @property
    def params(self) -> dict[str, Any]:
        return self.model_dump() | {"share": self.done / self.total if self.total else 0.0}
