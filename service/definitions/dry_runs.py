"""What a definition changes, as a caller is told of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import with_config

from handful.core.messages import Message
from handful.service.platform.codes import WarningCode
from handful.service.platform.http.schemas import Reply


@with_config(Reply.model_config)
@dataclass(frozen=True)
class Changes:
    """What a definition does to a classifier. The counts are of examples."""

    added: int = 0
    relabelled: int = 0
    removed: int = 0
    unchanged: int = 0
    kept: int = 0
    """Given by people and not by the definition. `prune` removes them."""
    overruled: int = 0
    """The definition's that are left out, because a person has labelled their text otherwise."""
    labels_added: Sequence[str] = ()
    labels_removed: Sequence[str] = ()
    labels_renamed: Mapping[str, str] = field(default_factory=dict)
    labels_described: Sequence[str] = ()
    texts: int = 0
    """The unlabelled texts that are added or replaced."""
    options: Sequence[str] = ()
    """The names of those that differ, and that need a build."""
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The `from` and `to` of each option and setting that differs."""
    label_shares: bool = False
    """Whether their setting differs."""

    @property
    def made(self) -> dict[str, Any]:
        """What it does to examples, labels and texts."""
        rest = ("unchanged", "kept", "overruled", "options", "settings", "label_shares")
        return {name: value for name, value in vars(self).items() if value and name not in rest}

    @property
    def need_a_build(self) -> bool:
        idle = ("unchanged", "kept", "overruled", "settings", "label_shares")
        return any(value for name, value in vars(self).items() if name not in idle)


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


def notes_on(changes: Changes, *, sent: bool) -> Iterator[Message]:
    if changes.overruled:
        yield WarningCode.examples_overruled(count=changes.overruled)
    if changes.kept and sent:
        yield WarningCode.examples_unlearned(count=changes.kept)
