"""The client's methods for definitions that are kept as files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from .arguments import File, check_writable, path_of
from .calls import Calls
from .errors import ClientError, InvalidError
from .replies import Changes, Classifier, DryRun
from .waiting import Watcher

ROWS = ("examples", "texts")


@dataclass(frozen=True)
class Applied:
    file: Path
    name: str
    creates: bool
    changes: Changes
    classifier: Classifier | None
    """None after a dry run. Its `waiting` says why its newest version is held, if it is."""


class DefinitionCalls(Calls):
    async def export_examples(self, name: str, file: File) -> None:
        """Save its definition as JSON, for `apply` or `create`. Each example has a line."""
        await self._offload(check_writable, file)
        await self._offload(
            _write, Path(file), await self._json("GET", path_of(name, "definition"))
        )

    async def apply(
        self,
        source: File,
        *,
        prune: bool = False,
        dry_run: bool = False,
        watch: Watcher | None = None,
    ) -> list[Applied]:
        """Bring classifiers into line with a definition's file, or with each JSON file of a folder.
        All are checked before any is applied. `prune` also removes what people added."""
        found, planned = await self._offload(_read_all, Path(source)), []
        for file, body in found.items():
            query = {"dry_run": True, "prune": prune}
            try:
                planned.append(
                    DryRun(
                        **await self._json("PUT", path_of(body["name"]), params=query, json=body)
                    )
                )
            except ClientError as error:
                error.args = (f"{file}: {error}",)
                raise
        applied = []
        for (file, body), plan in zip(found.items(), planned, strict=True):
            request: dict[str, Any] = {"params": {"prune": prune}, "json": body}
            classifier = (
                None if dry_run else await self._change("PUT", path_of(plan.name), watch, **request)
            )
            applied.append(Applied(file, plan.name, plan.creates, plan.changes, classifier))
        return applied


def _read_all(source: Path) -> dict[Path, dict[str, Any]]:
    files = [source]
    if source.is_dir():
        files = sorted(
            x for x in source.iterdir() if x.suffix.lower() == ".json" and x.name[0] != "."
        )
        if not files:
            raise InvalidError(f"{source}: it holds no .json file. Save a definition there.")
    found, first = {file: _read(file) for file in files}, dict[str, Path]()
    for file, body in found.items():
        if (other := first.setdefault(body["name"], file)) != file:
            raise InvalidError(f"{file}: it has the same `name` as {other}. Change one.")
    return found


def _read(file: Path) -> dict[str, Any]:
    """One without a `name` takes its file's."""
    try:
        body = json.loads(file.read_bytes(), object_pairs_hook=_once_each, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{file}: a definition is JSON, and this is not: {error}.") from error
    if not isinstance(body, dict) or not isinstance(body.setdefault("name", file.stem), str):
        raise InvalidError(f"{file}: a definition is a JSON object, whose `name` is a string.")
    return body


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge in git can leave a setting twice, and the first would be lost unseen."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name!r} is given twice")
        found[name] = value
    return found


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")


def _write(file: Path, definition: Mapping[str, Any]) -> None:
    """Settings first and by name, and then rows, so that an edit shows as a line in a diff."""
    parts = []
    for name in sorted(definition, key=lambda x: (x != "name", x in ROWS, x)):
        if name in ROWS and definition[name]:
            rows = (json.dumps(row, ensure_ascii=False) for row in definition[name])
            value = "[\n  " + ",\n  ".join(rows) + "\n]"
        else:
            value = json.dumps(definition[name], ensure_ascii=False, indent=2)
        parts.append(f'  "{name}": ' + value.replace("\n", "\n  "))
    partial = file.with_name(f".{file.name}.{uuid4().hex[:8]}")
    try:
        partial.write_bytes(("{\n" + ",\n".join(parts) + "\n}\n").encode())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
