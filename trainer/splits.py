"""Support sets and test rows, for validation and evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from handful.core.errors import InputError
from handful.core.support import Example
from handful.core.tables import is_table, read_examples, read_rows, to_example
from handful.trainer.tasks import About, Task, read_about


@dataclass(frozen=True, eq=False)
class Splits:
    name: str
    supports: Mapping[int, Sequence[Example]]
    """By draw."""
    test: Sequence[Example]
    about: About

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
    return bool(_table(folder, "support") and _table(folder, "test"))


def read_splits(folder: Path, shots: int, draws: int, test_rows: int) -> Splits:
    """Fixed splits: `test.*`, and `support.*` with the columns `k` and `draw`."""
    supports: dict[int, list[Example]] = {}
    for place, row in read_rows(_table(folder, "support")[0]):
        try:
            k, draw = int(str(row["k"])), int(str(row["draw"]))
        except (KeyError, ValueError) as error:
            raise InputError(f"{place}: k and draw must be whole numbers.") from error
        if k == shots:
            supports.setdefault(draw, []).append(to_example(place, row))
    if len(supports) < draws:
        raise InputError(
            f"Task {folder.name} has {len(supports)} support sets with k = {shots}, not {draws}."
        )
    test = read_examples(_table(folder, "test")[0])
    if not test:
        raise InputError(f"Task {folder.name} has no test rows.")
    test = Random(0).sample(test, min(len(test), test_rows))
    first = dict(sorted(supports.items())[:draws])
    return Splits(folder.name, first, test, read_about(folder))


def _table(folder: Path, stem: str) -> list[Path]:
    return [path for path in sorted(folder.glob(f"{stem}.*")) if is_table(path)]
