"""Errors and warnings as English sentences that also carry a stable code and its parameters."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from enum import Enum
from string import Formatter
from typing import Any

from pydantic_core import core_schema

UNCODED = "uncoded"
MAX_QUOTED, MAX_LISTED = 60, 10
MAX_PARAM_CHARACTERS, MAX_PARAM_ITEMS = 200, 20
# JSON can hold these, and no database's text can.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class Message(str):
    """A string wherever a string will do. A `Catalogue` makes it."""

    code: str = UNCODED
    params: Mapping[str, Any] = {}

    @classmethod
    def of(cls, given: str | Mapping[str, Any]) -> "Message":
        """From what `coded` gave. Earlier releases stored only the sentence."""
        if isinstance(given, str):
            return given if isinstance(given, Message) else cls(given)
        message = cls(given["message"])
        message.code, message.params = given["code"], given["params"]
        return message

    def coded(self) -> dict[str, Any]:
        return {"code": self.code, "params": self.params, "message": storable(self)}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """A model's JSON has the sentence. `model_dump()` has the coded form, which validates."""
        return core_schema.no_info_plain_validator_function(
            cls.of,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda x, info: storable(x) if info.mode_is_json() else cls.of(x).coded(),
                info_arg=True,
            ),
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, Any]:
        return {"type": "string"}


class Catalogue(Enum):
    """A member's name is a code, and its value is the sentence, as a format string.

    Programs act on codes and parameters, so those never change. A sentence may. `!r` quotes a
    user's words, or a list of them. `field` is the request's field at fault, and comes first.
    """

    def __call__(self, **params: object) -> Message:
        text = _Quoting().format(self.value, **params)
        return Message.of({"code": self.name, "params": _as_json(params), "message": text})


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:MAX_QUOTED]) for name in names[:MAX_LISTED])
    return shown + ("…" if names[MAX_LISTED:] else "")


class _Quoting(Formatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion == "r":
            return listed([value] if isinstance(value, str) else value)
        return " ".join(map(str, value)) if isinstance(value, list) else value


def _as_json(value: Any) -> Any:
    """Cut to size, since a parameter may repeat what a caller sent."""
    if isinstance(value, Message):
        return value.coded()
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {name: _as_json(x) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(x) for x in value[:MAX_PARAM_ITEMS]]
    if isinstance(value, int | float | None):
        return value
    return storable(str(value)[:MAX_PARAM_CHARACTERS])
