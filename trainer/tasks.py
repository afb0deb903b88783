"""Labelled data sets, from a folder."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations
from pathlib import Path

from pydantic import BaseModel, ValidationError

from handful.core.data.examples import Example
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.table import is_table, open_path
from handful.core.errors import InputError, explain

# Excel keeps ~$name.xlsx beside an open workbook.
ABOUT_OR_HIDDEN = re.compile(r"task\.json$|\.|~\$")

logger = logging.getLogger(__name__)


class About(BaseModel):
    """`task.json`. Other keys are the owner's business."""

    kind: str = "other"
    restricted: bool = False
    descriptions: dict[str, str] = {}
    source: str = "not stated"
    credit: str = "not stated"
    licence: str = "not stated"


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    examples: Sequence[Example]
    about: About = field(default_factory=About)

    @cached_property
    def by_label(self) -> Mapping[str, Sequence[Example]]:
        classes: dict[str, list[Example]] = {}
        for example in self.examples:
            classes.setdefault(example.label, []).append(example)
        return dict(sorted(classes.items()))

    def label_pairs(self) -> list["Task"]:
        """One binary task for each pair of labels; none where the task is binary already."""
        if len(self.by_label) == 2:
            return []
        return [
            replace(self, name=f"{self.name}:{a}|{b}", examples=[*first, *second])
            for (a, first), (b, second) in combinations(self.by_label.items(), 2)
        ]

    def without_small_labels(self, per_label: int) -> "Task | None":
        """Without its labels of under `per_label` examples. None if that leaves fewer than two."""
        kept = {label for label, rows in self.by_label.items() if len(rows) >= per_label}
        if len(kept) < 2:
            return None
        whole = len(kept) == len(self.by_label)
        return (
            self if whole else replace(self, examples=[x for x in self.examples if x.label in kept])
        )

    def require(self, per_label: int) -> None:
        """Refuse a task that cannot give two classes of `per_label` examples."""
        if len(self.by_label) < 2:
            raise InputError(
                f"Task {self.name} has {len(self.by_label)} labels, and at least two are needed."
            )
        for label, examples in self.by_label.items():
            if len(examples) < per_label:
                raise InputError(
                    f"Task {self.name}: the label {label[:60]!r} has {len(examples)} examples and "
                    f"{per_label} are needed. Add examples, remove the label, or ask for fewer "
                    "shots."
                )


def find_tasks(folder: Path) -> dict[str, Path]:
    """Each table, and each folder that holds tables, by its name."""
    if not folder.is_dir():
        raise InputError(f"The task folder {folder} does not exist. Name one with --tasks.")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or not _tables(path):
            continue
        name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
        if found.setdefault(name, path) != path:
            raise InputError(f"{found[name]} and {path} are both the task {name}. Rename one.")
    if not found:
        raise InputError(f"{folder} holds no tasks: no CSV, TSV, xlsx or JSON files were found.")
    return found


def read_about(path: Path) -> About:
    file = path / "task.json"
    try:
        return About.model_validate(json.loads(file.read_bytes())) if file.is_file() else About()
    except ValidationError as error:
        raise InputError(f"{file}: {explain(error)}") from error
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}") from error


def read_task(name: str, path: Path) -> Task:
    examples = []
    for file in _tables(path):
        with open_path(file) as table:
            found = read_examples(table, multi_label=False)
        examples += [Example(x.text, x.labels[0], x.text_pair) for x in found.items if x.labels]
        for note in found.notes:
            logger.warning("%s: %s", file, note)
    return Task(name, examples, read_about(path))


def matching(names: Iterable[str], patterns: Sequence[str], setting: str) -> set[str]:
    """The names that fit a pattern. One that fits none is a typing mistake."""
    known, found = list(names), set()
    for pattern in patterns:
        if not (fitting := {name for name in known if fnmatchcase(name, pattern)}):
            raise InputError(f"{setting}: no task matches {pattern!r}.")
        found |= fitting
    return found


def _tables(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if is_table(file) and not ABOUT_OR_HIDDEN.match(file.name)]
