"""What a caller is told of a definition's effect."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import Query

from handful.service.api.replies import Reply
from handful.service.domain.records import Changes

Prune = Annotated[
    bool, Query(description="Also remove the examples and labels that no definition gave.")
]


class Rehearsal(Reply):
    """What a definition would do. Nothing was changed."""

    dry_run: Literal[True] = True
    name: str
    creates: bool
    changes: Changes


CHANGES = "application/vnd.handful.changes+json"
"""A media type of its own, so that plain JSON from a `PUT` is always a classifier."""
REHEARSED: dict[int | str, dict[str, Any]] = {
    200: {"content": {CHANGES: {"schema": {"$ref": "#/components/schemas/Rehearsal"}}}}
}


def notes_on(changes: Changes, *, sent: bool) -> Iterator[str]:
    if changes.overruled:
        yield (
            "Examples that were left out, since a person has labelled their text otherwise: "
            f"{changes.overruled:,}. Use prune to let the definition win."
        )
    if changes.kept and sent:
        yield (
            f"Examples that people added are kept: {changes.kept:,}. The weights that were sent "
            "have not learned from them, and the next build will."
        )
