"""Gather a run's tasks, and keep validation apart from training."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from random import Random
from statistics import median_high

from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.trainer.config import TasksConfig, TrainConfig, ValidationConfig
from handful.trainer.hub import read_hub_task, resolve
from handful.trainer.resplits import resplit
from handful.trainer.splits import Splits, draw_splits, has_fixed_splits
from handful.trainer.tasks import Task, find_tasks, matching, read_about, read_task

logger = logging.getLogger(__name__)

# Unless the config names them, one task in four is held out. With under three tasks, a share of
# each one's rows is held out instead.
ONE_IN, MOST_HELD_OUT, LEAST_TASKS, ROWS_HELD_OUT = 4, 12, 3, 0.35
OWN_ROWS = ":held out"
"""Ends the name of a validation task that is made of a training task's rows."""


@dataclass(frozen=True, eq=False)
class Corpus:
    training: Sequence[Task]
    validation: Sequence[Splits]

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256()
        for task in self.training:
            about = (task.about.kind, task.about.descriptions)
            content.update(ascii((task.name, about, task.examples)).encode())
        for splits in self.validation:
            content.update(ascii((splits.name, splits.supports, splits.test)).encode())
        return content.hexdigest()


def load_corpus(
    config: TasksConfig, validation: ValidationConfig, given: Sequence[Task] = ()
) -> Corpus:
    readers, restricted = _readers(config, given)
    barred = matching(readers, config.exclude, "tasks.exclude")
    barred |= set() if config.restricted else restricted
    present = [x for x in validation.tasks if any(fnmatchcase(name, x) for name in readers)]
    patterns = present if validation.optional else validation.tasks
    held_out = matching(readers, patterns, "validation.tasks") - barred
    names = matching(readers, config.include, "tasks.include") - barred - held_out
    if not names:
        raise InputError("No task is left to train on: all are excluded, restricted or held out.")
    training = [readers[name]() for name in sorted(names)]
    unseen = [readers[name]() for name in sorted(held_out)]
    if validation.share:
        training, held = _hold_out_rows(training, validation.share)
        unseen += held
    elif validation.choose and not unseen:
        training, unseen = _hold_out_unasked(training)
    sizes = (validation.draws, validation.max_labels, validation.test_rows)
    cut = [
        _affordable(x, validation.shots) if validation.choose else (x, validation.shots)
        for x in unseen
    ]
    splits = [draw_splits(task, shots, *sizes) for task, shots in cut if task]
    return Corpus([*training, *(resplit(training) if config.resplit else ())], splits)


def load_validation(
    config: TrainConfig, given: Sequence[Task] = (), **changes: int
) -> Sequence[Splits]:
    """A run's validation tasks, perhaps with other `shots` or `draws`."""
    validation = config.validation.model_copy(update=changes)
    if not (tasks := load_corpus(config.tasks, validation, given).validation):
        raise InputError("The config has no validation tasks. Set validation.tasks or share.")
    return tasks


def _readers(
    config: TasksConfig, given: Sequence[Task]
) -> tuple[dict[str, Callable[[], Task]], set[str]]:
    """How to read each task, and which are restricted."""
    if not (config.folders or config.hub or given):
        raise InputError("No tasks are named. Pass --tasks FOLDER, or set tasks.folders or hub.")
    found: list[tuple[str, Callable[[], Task]]] = [(x.name, partial(replace, x)) for x in given]
    restricted = set()
    for folder in config.folders:
        for name, path in find_tasks(folder).items():
            if has_fixed_splits(path):
                raise InputError(f"{path} is a test task, with support and test files.")
            found.append((name, partial(read_task, name, path)))
            if read_about(path).restricted:
                restricted.add(name)
    found += [(entry.name, partial(read_hub_task, entry)) for entry in map(resolve, config.hub)]
    names = [name for name, _ in found]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"More than one task is called {', '.join(repeated)}. Rename one.")
    return dict(found), restricted


def _hold_out(task: Task, share: float) -> tuple[Task, Task]:
    random = Random(task.name)
    kept: list[Example] = []
    held: list[Example] = []
    for examples in task.by_label.values():
        shuffled = random.sample(examples, len(examples))
        cut = max(1, round(share * len(shuffled)))
        held += shuffled[:cut]
        kept += shuffled[cut:]
    return replace(task, examples=kept), replace(task, name=task.name + OWN_ROWS, examples=held)


def _hold_out_rows(tasks: Sequence[Task], share: float) -> tuple[list[Task], list[Task]]:
    halves = [_hold_out(task, share) for task in tasks]
    return [kept for kept, _ in halves], [held for _, held in halves]


def _hold_out_unasked(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """(training, validation). The largest task always trains."""
    fit = sorted(
        (task for task in tasks if task.without_small_labels(4)),
        key=lambda task: len(task.examples),
    )
    if len(fit) >= LEAST_TASKS:
        held = Random(0).sample(fit[:-1], min(MOST_HELD_OUT, round(len(fit) / ONE_IN)))
        if kept := _without_texts_of(held, tasks):
            logger.info("Held out to validate on: %s.", ", ".join(task.name for task in held))
            return kept, held
    logger.warning(
        "Too few tasks differ for one to be held out, so %d%% of each one's rows validate instead, "
        "and only the rest count below.",
        100 * ROWS_HELD_OUT,
    )
    kept, held = _hold_out_rows(tasks, ROWS_HELD_OUT)
    return _without_texts_of(held, kept) or kept, held


def _without_texts_of(held: Sequence[Task], tasks: Sequence[Task]) -> list[Task]:
    """One classifier is often a copy of another."""
    seen = {example.input for task in held for example in task.examples}
    left = (replace(x, examples=[y for y in x.examples if y.input not in seen]) for x in tasks)
    return [task for task in left if task.without_small_labels(3)]


def _affordable(task: Task, shots: int) -> tuple[Task | None, int]:
    """As many shots as half its labels can spare beside as many test rows, and those labels."""
    sizes = sorted(map(len, task.by_label.values()))
    if len(sizes) < 2:
        return None, shots
    shots = max(1, min(shots, min(median_high(sizes), sizes[-2]) // 2))
    return task.without_small_labels(2 * shots), shots
