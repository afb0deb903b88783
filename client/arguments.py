"""Turn a caller's arguments into the parts of a request."""

import errno
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from handful.client.errors import InvalidError

Input = str | Mapping[str, str]
"""A text, or a mapping with `text` and `text_pair`."""
NewExample = tuple[str, str] | Mapping[str, Any]
"""(text, label), or a mapping with the API's fields."""
NewText = str | Mapping[str, Any]
"""A text, or a mapping with `text` and perhaps `text_pair`, `id` and `columns`."""
File = str | os.PathLike[str]

# Well within the server's default limits on one call.
INPUTS_AT_ONCE, CHARACTERS_AT_ONCE = 256, 200_000


def check_writable(target: File) -> None:
    Path(target).parent.resolve(strict=True)
    if Path(target).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(target))


def in_parts(
    inputs: Iterable[Input], most: int = INPUTS_AT_ONCE, most_characters: int = CHARACTERS_AT_ONCE
) -> Iterator[list[Input]]:
    part: list[Input] = []
    characters = 0
    for given in inputs:
        size = len(given) if isinstance(given, str) else len(str(given))
        if len(part) == most or (part and characters + size > most_characters):
            yield part
            part, characters = [], 0
        part.append(given)
        characters += size
    if part:
        yield part


def path_of(*parts: str) -> str:
    # A part that is "." or ".." would otherwise climb the path.
    return "/v1/classifiers/" + "/".join(quote(x, safe="").replace(".", "%2E") for x in parts)


def as_examples(examples: Iterable[NewExample]) -> list[dict[str, Any]]:
    return [dict(x) if isinstance(x, Mapping) else {"text": x[0], "label": x[1]} for x in examples]


def as_form(fields: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(shares := fields.get("label_shares"), Mapping):
        fields = {**fields, "label_shares": json.dumps(dict(shares))}
    if nested := [name for name, value in fields.items() if isinstance(value, Mapping)]:
        raise InvalidError(f"{nested[0]}: it cannot go with a file. Pass the examples themselves.")
    if fields.get("texts"):
        raise InvalidError("texts: they cannot go with a file. Store them with add_texts.")
    return {name: value for name, value in fields.items() if value is not None}
