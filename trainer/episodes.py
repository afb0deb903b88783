"""Draw small classification problems from tasks."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from random import Random

from handful.core.data.examples import Example
from handful.core.data.preparing import Preparation
from handful.core.data.support import Support
from handful.core.data.tokens import Tokenizer, Tokens
from handful.trainer import questions
from handful.trainer.config import EpisodeConfig, TasksConfig
from handful.trainer.tasks import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Episode:
    task: Task
    support: Support
    queries: Sequence[Tokens]
    answers: Sequence[int]
    off_topic: Sequence[Tokens] = ()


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
        self._cumulative = list(accumulate(_weights(self.tasks, mix)))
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
        answers = [support.labels.index(query.label) for query in queries]
        others = self._off_topic(task, random)
        return Episode(task, support, self._tokens(queries), answers, self._tokens(others))

    def _off_topic(self, task: Task, random: Random) -> list[Example]:
        """A question's task has texts from many corpora, so nothing is surely off its topic."""
        if task.about.kind == questions.KIND:
            return []
        tasks = (self.task(random) for _ in range(4 * self._shape.off_topic))
        drawn = (
            random.choice(x.examples)
            for x in tasks
            if x.about.kind not in {questions.KIND, task.about.kind}
        )
        return list(islice((x for x in drawn if not x.text_pair), self._shape.off_topic))

    def _tokens(self, examples: Sequence[Example]) -> list[Tokens]:
        texts = [Preparation()(example.input, self._tokenizer) for example in examples]
        return self._tokenizer(texts, self._max_tokens)


def _weights(tasks: Sequence[Task], mix: TasksConfig) -> list[float]:
    kinds = Counter(task.about.kind for task in tasks)
    weights = [len(x.examples) ** 0.5 / kinds[x.about.kind] ** mix.balance_kinds for x in tasks]
    if not (shares := {kind: share for kind, share in mix.shares.items() if kind in kinds}):
        return weights
    groups = [x.about.kind if x.about.kind in shares else None for x in tasks]
    totals = defaultdict[str | None, float](float)
    for group, weight in zip(groups, weights, strict=True):
        totals[group] += weight
    rest = 1 - sum(shares.values())
    pairs = zip(groups, weights, strict=True)
    return [weight / totals[x] * (rest if x is None else shares[x]) for x, weight in pairs]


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
