"""Draw small classification problems from tasks."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from handful.core.data.preparing import Preparation
from handful.core.data.support import Support
from handful.core.data.tokens import Tokenizer, Tokens
from handful.trainer.config import EpisodeConfig, TasksConfig
from handful.trainer.tasks import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Episode:
    task: Task
    support: Support
    queries: Sequence[Tokens]
    answers: Sequence[int]


class Sampler:
    def __init__(
        self,
        tasks: Sequence[Task],
        mix: TasksConfig,
        shape: EpisodeConfig,
        tokenizer: Tokenizer,
        max_tokens: int,
    ) -> None:
        tasks = _usable(tasks, shape.shots[0] + 1)
        pairs = [pair for task in tasks for pair in task.label_pairs()] if mix.label_pairs else []
        self.tasks = [*tasks, *pairs]
        kinds = Counter(task.about.kind for task in self.tasks)
        self._cumulative = list(
            accumulate(
                len(task.examples) ** 0.5 / kinds[task.about.kind] ** mix.balance_kinds
                for task in self.tasks
            )
        )
        self._shape, self._tokenizer, self._max_tokens = shape, tokenizer, max_tokens

    def task(self, random: Random) -> Task:
        return random.choices(self.tasks, cum_weights=self._cumulative)[0]

    def episode(self, random: Random, task: Task | None = None) -> Episode:
        task, shape = task or self.task(random), self._shape
        shots = random.randint(*shape.shots)
        ways = min(random.randint(*shape.ways), len(task.by_label))
        if shape.max_texts:
            ways = max(2, min(ways, shape.max_texts // (shots + shape.queries)))
        classes = random.sample(list(task.by_label.values()), ways)
        size = min(shots + shape.queries, *map(len, classes))
        drawn = [random.sample(examples, size) for examples in classes]
        asked = min(shape.queries, size - shape.shots[0])
        queries = [example for examples in drawn for example in examples[:asked]]
        support = Support.of(
            [example for examples in drawn for example in examples[asked:]],
            self._tokenizer,
            self._max_tokens,
            task.about.descriptions,
        )
        if random.random() < shape.name_dropout:
            support = replace(support, names={})
        texts = [Preparation()(query.input, self._tokenizer) for query in queries]
        return Episode(
            task,
            support,
            self._tokenizer(texts, self._max_tokens),
            [support.labels.index(query.label) for query in queries],
        )


def _usable(tasks: Sequence[Task], per_label: int) -> list[Task]:
    """Without the labels, and then the tasks, that are too small for an episode."""
    usable = {task: task.without_small_labels(per_label) for task in tasks}
    if not any(usable.values()):
        tasks[0].require(per_label)
    for task, kept in usable.items():
        if kept is not task:
            total = len(task.by_label)
            logger.warning(
                "Task %s trains with %d of its %d labels: episodes need two, of %d examples.",
                *(task.name, len(kept.by_label) if kept else 0, total, per_label),
            )
    return [task for task in usable.values() if task]
