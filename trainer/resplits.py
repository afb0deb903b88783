"""The same texts under other labels, so that only a support set's labels tell what the task is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median

from handful.core.data.examples import Example
from handful.trainer.tasks import Task

KIND, LEAST_SIDE = "resplit", 50
WORDINGS = {
    ("question", "statement"): r"\?",
    ("has a number", "has no number"): r"\d",
    ("first person", "impersonal"): r"\b(?:i|me|my|we|our)\b",
    ("negated", "affirmed"): r"\b(?:not|no|never)\b|n't",
}


def resplit(tasks: Sequence[Task]) -> list[Task]:
    single = [task for task in tasks if not any(x.text_pair for x in task.examples)]
    return [*(found for task in single for found in _by_form(task)), *_by_source(single)]


def _by_form(task: Task) -> Iterator[Task]:
    middle = median(len(x.text) for x in task.examples)
    tests: dict[tuple[str, str], Callable[[str], object]] = {
        ("long", "short"): lambda text: len(text) > middle,
        **{labels: re.compile(x, re.IGNORECASE).search for labels, x in WORDINGS.items()},
    }
    for (yes, no), holds in tests.items():
        examples = [Example(x.text, yes if holds(x.text) else no) for x in task.examples]
        if found := _relabelled(task, yes, examples).without_small_labels(LEAST_SIDE):
            yield found


def _by_source(tasks: Sequence[Task]) -> Iterator[Task]:
    """Tasks that share their labels are one corpus, whose parts can be told apart."""
    families: dict[tuple[str, ...], list[Task]] = {}
    for task in tasks:
        families.setdefault(tuple(task.by_label), []).append(task)
    for family in families.values():
        if len(family) > 1:
            examples = [Example(x.text, task.name) for task in family for x in task.examples]
            yield _relabelled(family[0], "source", examples)


def _relabelled(task: Task, way: str, examples: Sequence[Example]) -> Task:
    about = task.about.model_copy(update={"kind": KIND, "descriptions": {}})
    return replace(task, name=f"{task.name}:{way}", examples=examples, about=about)
