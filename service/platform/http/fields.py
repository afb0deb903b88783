"""The types of the fields that callers send."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from handful.core.classifier.shares import fault_in
from handful.core.data.tables.table import spell

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_INTEGER = 2**31 - 1


def _storable(text: str) -> str:
    # PostgreSQL cannot store it, and the two databases must agree.
    if "\0" in text:
        raise ValueError("holds a NUL character; remove it")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank; fill it in or leave the example out")
    return text


def _addressable(text: str) -> str:
    if text in (".", ".."):
        raise ValueError("cannot stand in a URL; choose another")
    return text


def _spelled(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("is too large a number; send it as a string")
    return spell(value) if isinstance(value, int | float) else value


def whole_number(value: Any) -> Any:
    """JSON has one kind of number: 3.0 is 3."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _shares(value: Any) -> Any:
    # The union's own errors would name each of its branches.
    if fault := fault_in(value):
        raise ValueError(fault)
    return value


Name = Annotated[str, Field(pattern=NAME_PATTERN)]
MAX_CLASSIFIERS = 20
Names = Annotated[
    list[Name],
    Field(min_length=1, max_length=MAX_CLASSIFIERS, fail_fast=True),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]
"""Of the classifiers in one call. One that is named twice answers once."""
Stored = Annotated[str, AfterValidator(_storable)]
Filled = Annotated[str, Field(min_length=1), AfterValidator(_storable), AfterValidator(_not_blank)]
Spelled = BeforeValidator(_spelled, json_schema_input_type=str | float | bool)
LabelName = Annotated[Filled, Spelled]
ExampleId = Annotated[
    str,
    Field(min_length=1, max_length=200),
    AfterValidator(_storable),
    AfterValidator(_addressable),
]
Cell = Stored | bool | int | Annotated[float, Field(allow_inf_nan=False)] | None
Share = Annotated[float, Field(ge=0, le=1)]
LabelShares = Annotated[
    Literal["auto", "even", "examples", "checked"] | dict[str, Annotated[float, Field(ge=0)]],
    BeforeValidator(_shares),
]
Count = Annotated[int, Field(ge=0, le=MAX_INTEGER), BeforeValidator(whole_number)]
Positive = Annotated[int, Field(ge=1, le=MAX_INTEGER), BeforeValidator(whole_number)]
SuggestionCount = Annotated[int, Field(ge=1, le=200), BeforeValidator(whole_number)]


def text_as_object(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


def _zoned(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("must be in the years from 1970 to 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_zoned)]
