"""Argilla's records, nested or flattened. Its models' suggestions are no labels."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from handful.core.data.tables import lists
from handful.core.data.tables.cells import LeftOut, Row, Rows, check_width, majority
from handful.core.data.tables.codes import FileCode

RESPONSES = ".responses"
OWN = ("fields", "metadata", "responses", "suggestions", "vectors", "status", "_server_id")


def flattened(rows: Rows, name: str, labelled: bool, questions: list[str]) -> Rows:
    """A record's fields, and a column for each of `questions`. Other files pass as they are."""
    first = list(islice(rows, 1))
    if not any(_is_record(row) for _, row in first):
        yield from chain(first, rows)
        return
    for number, row in chain(first, rows):
        fields = _object(row.get("fields"))
        yield number, _record(row, fields, questions) if labelled else {**row, **fields}
        check_width(name, len(questions))


def _is_record(row: Row) -> bool:
    if isinstance(row.get("fields"), dict) and "responses" in row:
        return True
    return any(key.endswith(RESPONSES) and f"{key}.users" in row for key in row)


def _record(row: Row, fields: Row, questions: list[str]) -> Row:
    noted = (RESPONSES, ".suggestion")
    data = {k: x for k, x in row.items() if k not in OWN and not any(y in k for y in noted)}
    data |= fields
    votes = defaultdict[str, list[Any]](list)
    for question, value, status in _responses(row):
        values = value if isinstance(value, list) else [value]
        # Spans and rankings are objects.
        if status in (None, "submitted") and all(isinstance(x, str | int) for x in values):
            votes[question].append(sorted(values, key=str) if value is values else value)
    if not votes:
        return LeftOut(data, FileCode.skipped_unannotated)
    # A question may be called what a field is.
    answers = {x + RESPONSES * (x in data): majority(votes[x]) for x in votes}
    questions += [x for x in answers if x not in questions]
    return {**data, **dict.fromkeys(questions), **answers}


def _responses(row: Row) -> Iterator[tuple[str, Any, Any]]:
    """Each one's question, value and status."""
    for question, given in _object(row.get("responses")).items():
        yield from ((question, x.get("value"), x.get("status")) for x in map(_object, _list(given)))
    for response in map(_object, _list(row.get("responses"))):  # Argilla 1 lists them by user.
        for question, x in _object(response.get("values")).items():
            yield question, _object(x).get("value"), response.get("status")
    for key in (key for key in row if key.endswith(RESPONSES)):
        statuses = chain(_list(row.get(f"{key}.status")), repeat(None))
        yield from zip(repeat(key.removesuffix(RESPONSES)), _list(row[key]), statuses)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    """In CSV, it is spelt out."""
    found = lists.parse(value) if isinstance(value, str) else value
    return found if isinstance(found, list) else []
