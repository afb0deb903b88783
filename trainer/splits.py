"""Support sets and test rows, for validation and evaluation."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import TypeVar

from handful.core.data.examples import AnyExample, Example
from handful.core.data.tables.table import is_table
from handful.core.errors import InputError
from handful.trainer.published_splits import is_published, published_supports, published_test
from handful.trainer.rows import read_rows, to_example, to_tagged
from handful.trainer.tasks import About, Task, read_about

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Splits:
    name: str
    supports: Mapping[int, Sequence[AnyExample]]
    """By draw."""
    test: Sequence[AnyExample]
    about: About
    out_of_scope: Sequence[Example] = ()
    multi_label: bool = False
    natural: bool = False
    """Whether its support sets have the labels in their natural shares."""
    pool: Sequence[AnyExample] = ()
    """Further rows, in their natural shares."""

    @property
    def two_part(self) -> bool:
        """Pairs, phrases in a sentence, and relations between marked entities."""
        return self.about.kind == "relation" or any(example.text_pair for example in self.test)


def draw_splits(task: Task, shots: int, draws: int, max_labels: int, test_rows: int) -> Splits:
    """A balanced test set from at most half of each class, and support sets from the rest.

    The test set depends on neither `shots` nor `draws`, so that runs can be paired.
    """
    task.require(2 * shots)
    random = Random(task.name)
    labels = random.sample(list(task.by_label), min(max_labels, len(task.by_label)))
    test: list[Example] = []
    pools = []
    for label in labels:
        examples = random.sample(task.by_label[label], len(task.by_label[label]))
        cut = min(len(examples) // 2, max(1, test_rows // len(labels)))
        test += examples[:cut]
        pools.append(examples[cut:])
    supports = {
        draw: [example for pool in pools for example in random.sample(pool, shots)]
        for draw in range(draws)
    }
    return Splits(task.name, supports, test, task.about)


def has_fixed_splits(folder: Path) -> bool:
    return is_published(folder) or bool(_table(folder, "support") and _table(folder, "test"))


def read_splits(
    folder: Path, shots: int, draws: int, test_rows: int, support: str = "support"
) -> Splits:
    """Fixed splits: LEOPARD's, or `test.*` and `support.*` with the columns `k` and `draw`.

    `oos.*` may hold texts that are out of scope. Where rows have `labels`, a list, the task is
    multi-label and `support.*` is its one support set.
    """
    if is_published(folder):
        supports, test = published_supports(folder, shots), published_test(folder)
    else:
        if not (files := _table(folder, support)):
            raise InputError(f"Task {folder.name} has no {support}.*. Choose tasks with --only.")
        rows = list(read_rows(_table(folder, "test")[0]))
        if rows and "labels" in rows[0][1]:
            tagged = [to_tagged(*row) for row in read_rows(files[0])]
            sample = [to_tagged(*row) for row in _sample(rows, test_rows)]
            return Splits(folder.name, {0: tagged}, sample, read_about(folder), multi_label=True)
        supports, test = _supports(files[0], shots), [to_example(*row) for row in rows]
    if not test:
        raise InputError(f"Task {folder.name} has no test rows.")
    if len(supports) < draws:
        raise InputError(
            f"Task {folder.name} has {len(supports)} support sets with k = {shots}, not {draws}."
        )
    outside = [to_example(*row) for path in _table(folder, "oos") for row in read_rows(path)]
    first, test = dict(sorted(supports.items())[:draws]), _sample(test, test_rows)
    return Splits(folder.name, first, test, read_about(folder), _sample(outside, test_rows))


def _supports(path: Path, shots: int) -> dict[int, list[Example]]:
    supports: dict[int, list[Example]] = {}
    for place, row in read_rows(path):
        try:
            k, draw = int(str(row["k"])), int(str(row["draw"]))
        except (KeyError, ValueError) as error:
            raise InputError(f"{place}: k and draw must be whole numbers.") from error
        if k == shots:
            supports.setdefault(draw, []).append(to_example(place, row))
    return supports


def read_pooled(folder: Path, count: int, test_rows: int) -> Splits | None:
    """One support set: the first rows of `pool.*`. None unless it has nine tenths of `count`."""
    if not (has_fixed_splits(folder) and _table(folder, "pool")):
        return None
    examples = [
        to_example(*row) for row in itertools.islice(read_rows(_table(folder, "pool")[0]), count)
    ]
    if len(examples) < 0.9 * count:
        return None
    test = [to_example(*x) for x in _sample(list(read_rows(_table(folder, "test")[0])), test_rows)]
    return Splits(folder.name, {0: examples}, test, read_about(folder), natural=True)


def thinned(splits: Splits, shots: int) -> Splits:
    """With only the first `shots` examples of each label in each support set."""

    def first(examples: Sequence[AnyExample]) -> list[AnyExample]:
        turns = defaultdict[tuple[str, ...], Iterator[int]](itertools.count)
        return [example for example in examples if next(turns[example.labels]) < shots]

    return replace(splits, supports={draw: first(x) for draw, x in splits.supports.items()})


def _sample(rows: Sequence[Item], count: int) -> list[Item]:
    return Random(0).sample(rows, min(len(rows), count))


def _table(folder: Path, stem: str) -> list[Path]:
    return [path for path in sorted(folder.glob(f"{stem}.*")) if is_table(path)]
