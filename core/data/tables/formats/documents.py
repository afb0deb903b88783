"""The rows of JSON and JSON Lines files."""

import math
from collections.abc import Iterable, Sequence
from typing import IO, Any

from pydantic_core import from_json

from handful.core.data.tables.cells import Place, Rows, check_width
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.formats import rasa, spacy
from handful.core.data.tables.hints import LABEL_NAMES, TEXT_NAMES, name_key, singular
from handful.core.data.tables.sources import MAX_LINE, lines, read_whole
from handful.core.errors import InputError, TooLargeError

Found = tuple[Iterable[Any], dict[str, Any]]
"""The rows, and whatever else stands beside them in an outer object."""

# One JSON document is parsed whole, into many times its size.
MAX_CHARACTERS, MAX_VALUES = 2**25, 1_500_000


def is_json_lines(start: Sequence[str], labelled: bool) -> bool:
    """By the first two lines that are not blank."""
    if len(start) > 1 and start[0][0] + start[0][-1] + start[1][0] in ("{}{", "[]["):
        return True
    try:
        first = from_json(start[0]) if len(start[0]) < MAX_LINE else None
    except ValueError:
        return False
    return isinstance(first, dict) and _rows_in(first, labelled) is None


def json_lines(text: IO[str], name: str) -> Rows:
    for number, line in enumerate(lines(text, name), start=1):
        if line.strip():
            place = Place(name, "line", number)
            yield number, _row(_parse(line, place), place)


def parse_whole(text: IO[str], name: str) -> Any:
    content = read_whole(text, name, MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS or sum(map(content.count, ",[{")) > MAX_VALUES:
        raise TooLargeError(FileCode.json_too_large(file=name))
    return _parse(content, name)


def document(whole: Any, name: str, labelled: bool) -> tuple[Rows, dict[str, Any]]:
    items, beside = (
        (whole, {}) if isinstance(whole, list) else _rows_in(whole, labelled) or ([whole], {})
    )
    rows = enumerate(spacy.paragraphs(rasa.examples(items, name)), start=1)
    return ((number, _row(row, Place(name, "item", number))) for number, row in rows), beside


def _rows_in(outer: dict[str, Any], labelled: bool) -> Found | None:
    """Rows under one key, a table as pandas and Hugging Face write it, or each label's texts."""
    if (items := rasa.items(outer)) is not None:
        return items, {}
    if isinstance(outer.get("columns"), list) and isinstance(rows := outer.get("data"), list):
        names = list(map(str, outer["columns"]))
        return [dict(zip(names, x, strict=False)) if isinstance(x, list) else x for x in rows], {}
    if any(key.lower() == "text" and isinstance(x, str) for key, x in outer.items()):
        return None
    if isinstance(outer.get("data"), dict | str) and outer.keys() & {"annotations", "label"}:
        return None  # One task of Label Studio's or doccano's.
    listed = [
        key for key, x in outer.items() if isinstance(x, list) and x and isinstance(x[0], dict)
    ]
    if len(listed) == 1:
        return outer[listed[0]], {key: x for key, x in outer.items() if key != listed[0]}
    if outer and all(key.isdecimal() and isinstance(x, dict) for key, x in outer.items()):
        return outer.values(), {}
    columns = [list(x.values()) if isinstance(x, dict) else x for x in outer.values()]
    if not columns or not all(isinstance(x, list) for x in columns):
        return None
    even = all(len(x) == len(columns[0]) for x in columns)
    texts = all(isinstance(x, list) and all(isinstance(y, str) for y in x) for x in outer.values())
    if (
        texts
        and not _names_columns(outer)
        and not (even and (not labelled or any(map(_repeats, columns))))
    ):
        return ({"text": x, "label": label} for label, group in outer.items() for x in group), {}
    if even:
        return (dict(zip(outer, row, strict=True)) for row in zip(*columns, strict=True)), {}
    return None


def _names_columns(keys: Iterable[str]) -> bool:
    """One usual name proves little, since labels are called `question` and `feedback` too."""
    names = {singular(name_key(key)) for key in keys}
    return bool(names & {"text", "label"} or (names & {*TEXT_NAMES} and names & {*LABEL_NAMES}))


def _repeats(values: Sequence[str]) -> bool:
    return len(set(values)) <= 0.75 * len(values)


def _parse(content: str, place: Place | str) -> Any:
    try:
        return from_json(content, cache_strings="keys")
    except ValueError as error:
        raise InputError(FileCode.json_invalid(place=place, reason=error)) from error


def _row(value: Any, place: Place) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value := spacy.from_pair(value), dict):
        raise InputError(FileCode.row_not_object(place=place))
    check_width(str(place), len(value))
    # pandas writes a missing value as NaN.
    return {
        k: None if isinstance(x, float) and not math.isfinite(x) else x for k, x in value.items()
    }
