"""Deal a support set into folds for cross-validation."""

import math
from collections.abc import Iterator

from handful.core.data.support import Support

# Eight folds leave one example of each label out of a typical set; a large set needs fewer.
FOLDS, FOLDS_WHEN_LARGE, LARGE = 8, 4, 500
RESERVE_ONE_IN, RESERVE_AT_MOST = 7, 600


def folds(support: Support, count: int | None = None) -> Iterator[tuple[list[int], list[int]]]:
    """Rows to fit on, which always hold every class, and rows held out.

    Copies of one text share a fold, so that none is tested on its own copy. A class with one
    distinct text is never held out.
    """
    count = count or (FOLDS_WHEN_LARGE if sum(support.sizes) > LARGE else FOLDS)
    fold_of = {row: turn % count for row, turn in _turns(support).items()}
    everything = range(len(support.texts))
    for fold in sorted(set(fold_of.values())):
        kept = [row for row in everything if fold_of.get(row) != fold]
        yield kept, [row for row in everything if fold_of.get(row) == fold]


def reserved(support: Support) -> list[int]:
    """Rows to test on: each class's seventh distinct text, and then one in seven, or fewer where
    that would be more than a test needs. A text that was picked would test unfairly."""
    picked = {tuple(support.texts[row].ids) for row in support.picked}
    rows = [row for row, text in enumerate(support.texts) if tuple(text.ids) not in picked]
    every = max(RESERVE_ONE_IN, math.ceil(len(support.distinct(rows)) / RESERVE_AT_MOST))
    turns = _turns(support.take(rows)).items()
    return sorted(rows[place] for place, turn in turns if turn % every == RESERVE_ONE_IN - 1)


def _turns(support: Support) -> dict[int, int]:
    """Each row's place among its class's distinct texts, where it has more than one."""
    found: dict[int, int] = {}
    for rows in support.by_class():
        places: dict[tuple[int, ...], int] = {}
        turns = [places.setdefault(tuple(support.texts[row].ids), len(places)) for row in rows]
        if len(places) > 1:
            found |= zip(rows, turns, strict=True)
    return found
