"""The bases of what callers send and what they are answered."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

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
    model_config = ConfigDict(use_attribute_docstrings=True)


# Not a `Reply`: pydantic would look for the docstrings of `Page[X]` in the route that names it.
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
    request_id: str
