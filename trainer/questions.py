"""Make a task of each question in a file, with the reader's answers as its labels.

The encoder so learns what the reader knows, and meets the same texts under many different labels.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.core.files import write_atomically
from handful.core.reader.reader import Reader
from handful.trainer.config import QuestionsConfig
from handful.trainer.monitor import progress_bar
from handful.trainer.tasks import About, Task

logger = logging.getLogger(__name__)

KIND, PACKAGED = "question", Path(__file__).with_name("questions.txt")
# The reader's log-odds. A text has a label that reaches SURE and leads the others by LEAD, and has
# none if all stay under SURELY_NOT. The texts in between are left out.
SURE, LEAD, SURELY_NOT = -0.7, 2.0, -2.5
LEAST_A_LABEL, MOST_A_LABEL = 8, 100
WORDS = range(4, 41)


@dataclass(frozen=True)
class Question:
    sources: tuple[str, ...]
    """Patterns of the tasks whose texts it is asked of."""
    template: str
    labels: Mapping[str, str]
    """Each with its description, if any."""
    rest: str
    """The label of the texts that fit no other, if there is one."""

    @property
    def statements(self) -> list[str]:
        return [self.template.replace("{}", more or label) for label, more in self.labels.items()]


def question_tasks(
    tasks: Sequence[Task], config: QuestionsConfig, device: torch.device
) -> list[Task]:
    """The reader is loaded only if some question's scores are not kept yet."""
    asked = list(read_questions(config.file or PACKAGED))
    reader = cache(lambda: Reader.load(config.reader, device, torch.get_num_threads()))
    asker = Asker(tasks, config, reader)
    with progress_bar() as bar:
        found = [x for y in bar.track(asked, description="asking") if (x := asker.task(y))]
    logger.info("%d of %d questions found enough texts to be a task.", len(found), len(asked))
    return found


def read_questions(path: Path) -> Iterator[Question]:
    """The packaged file describes the format."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise InputError(f"questions.file: {path} cannot be read: {error}") from error
    sources, template = tuple[str, ...]("*"), "This example is {}."
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("["):
            sources = tuple(line.strip("[]").split())
        elif line and not line.startswith("#"):
            if "{}" in line:
                template = line
                continue
            listed, _, rest = map(str.strip, line.partition("|"))
            parts = (label.partition(":") for label in listed.split(";"))
            labels = {name.strip(): more.strip() for name, _, more in parts}
            if "" in labels or len({*labels, rest} - {""}) < 2:
                raise InputError(f"{path}, line {number}: a question needs two different labels.")
            yield Question(sources, template, labels, rest)


def sentences_of(task: Task) -> list[str]:
    """Short and different ones, since a label is clearest there and they are quick to read."""
    parts = (part for x in task.examples for part in (x.text, x.text_pair or ""))
    found = (sentence for part in parts for sentence in re.split(r"(?<=[.!?])\s+", part))
    return list(dict.fromkeys(x for x in found if len(x.split()) in WORDS))


class Asker:
    """Keeps each question's scores in a folder, so that a run resumes and others can share them."""

    def __init__(
        self, tasks: Sequence[Task], config: QuestionsConfig, reader: Callable[[], Reader]
    ) -> None:
        self._sentences = {task.name: sentences_of(task) for task in tasks}
        self._config, self._reader = config, reader

    def task(self, question: Question) -> Task | None:
        """None where fewer than two labels find enough texts."""
        if not (texts := self._texts(question)):
            return None
        found = _labelled(question, self._scores(question, texts))
        examples = [
            Example(texts[row], label)
            for label, rows in found.items()
            for row in rows[:MOST_A_LABEL]
        ]
        name = f"{' '.join(question.sources)}: {' '.join(question.statements)}"
        descriptions = {label: more for label, more in question.labels.items() if more}
        about = About(kind=KIND, descriptions=descriptions, credit="model-labelled by the reader")
        return Task(name, examples, about).without_small_labels(LEAST_A_LABEL)

    def _texts(self, question: Question) -> list[str]:
        """A single statement gets twice as many, since few texts bear it out."""
        pool = [
            sentence
            for name, sentences in self._sentences.items()
            if any(fnmatchcase(name, pattern) for pattern in question.sources)
            for sentence in sentences
        ]
        count = self._config.texts * (2 if len(question.labels) == 1 else 1)
        drawn = Random(str(question.statements)).sample(pool, min(len(pool), count))
        return list(dict.fromkeys(drawn))

    def _scores(self, question: Question, texts: Sequence[str]) -> Tensor:
        """[texts, labels]."""
        statements = question.statements
        causes = ascii((self._config.reader.name, statements, texts)).encode()
        file = self._config.scores / f"{hashlib.sha256(causes).hexdigest()}.json"
        if not file.exists():
            reader = self._reader()
            scores = reader.scores(reader.pairs([(x, y) for x in texts for y in statements]))
            write_atomically(file, json.dumps([round(x, 1) for x in scores.tolist()]).encode())
        return torch.tensor(json.loads(file.read_bytes())).view(len(texts), -1)


def _labelled(question: Question, scores: Tensor) -> dict[str, list[int]]:
    """The rows of each label."""
    floor = torch.full_like(scores[:, :1], -torch.inf)
    top = torch.cat([scores, floor], 1).topk(2)
    best, second = top.values.unbind(1)
    clear = (best >= SURE) & (best - second >= LEAD)
    members = {label: clear & (top.indices[:, 0] == i) for i, label in enumerate(question.labels)}
    if question.rest:
        members[question.rest] = best < SURELY_NOT
    return {label: rows.nonzero()[:, 0].tolist() for label, rows in members.items()}
