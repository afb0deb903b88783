import json
from collections import Counter
from random import Random

import pytest
import torch

from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.trainer import questions
from handful.trainer.config import EpisodeConfig, QuestionsConfig, TasksConfig, load_config
from handful.trainer.episodes import Sampler
from handful.trainer.tasks import About, Task
from handful.trainer.train import train
from tests import tiny
from tests.runs import write_config
from tests.tiny_reader import ALIASES

CPU = torch.device("cpu")
CORPUS = Task("tickets", tiny.examples([*ALIASES.values()], each=30))


def asking(folder, reader, lines):
    (folder / "questions.txt").write_text("\n".join(lines))
    files = {"file": folder / "questions.txt", "scores": folder / "scores"}
    return QuestionsConfig(**files, reader={"name": str(reader)})


def test_a_question_becomes_a_task_that_the_reader_has_labelled(tmp_path, reader):
    lines = ["[tick*]", "{}", "rain; snow | other", "cold: snow | warm", "[surveys]", "rain; snow"]
    choice, judgement = questions.question_tasks([CORPUS], asking(tmp_path, reader, lines), CPU)
    truth = {x.text: x.label for x in CORPUS.examples}
    found = Counter((x.label, truth[x.text]) for x in choice.examples)
    assert {x for x, count in found.items() if count > 2} == {
        ("rain", "invoice"),
        ("snow", "refund"),
        ("other", "crash"),
    }
    assert {truth[x.text] for x in judgement.by_label["cold"]} == {"refund"}
    assert judgement.about.descriptions == {"cold": "snow"}


def test_kept_scores_spare_the_reader_until_the_question_or_the_texts_change(
    tmp_path, reader, monkeypatch
):
    config = asking(tmp_path, reader, ["{}", "rain; snow"])
    [first] = questions.question_tasks([CORPUS], config, CPU)
    monkeypatch.setattr("handful.trainer.questions.Reader.load", lambda *_: 1 / 0)
    assert questions.question_tasks([CORPUS], config, CPU)[0].examples == first.examples
    with pytest.raises(ZeroDivisionError):
        questions.question_tasks([Task("tickets", CORPUS.examples[1:])], config, CPU)
    with pytest.raises(ZeroDivisionError):
        questions.question_tasks([CORPUS], asking(tmp_path, reader, ["{}", "rain; tennis"]), CPU)


@pytest.mark.parametrize("line", ["rain", "rain; rain", "rain | rain", "rain;; snow", "| other"])
def test_a_question_without_two_labels_is_refused_with_its_line(tmp_path, reader, line):
    with pytest.raises(InputError, match="line 2: a question needs two"):
        questions.question_tasks([CORPUS], asking(tmp_path, reader, ["rain; snow", line]), CPU)


def test_the_packaged_questions_are_read_and_none_is_asked_twice():
    found = [(x.sources, *x.statements) for x in questions.read_questions(questions.PACKAGED)]
    assert len(set(found)) == len(found) > 400


def test_a_kind_gets_its_share_and_off_topic_texts_are_other_kinds_own(backbone):
    def task(name, kind, size):
        rows = [Example(f"{name} {x}", x[:2]) for x in ["w1", "w2"] * size]
        return Task(name, rows, About(kind=kind))

    tasks = [task("rain", "a", 400), task("snow", "a", 100), task("golf", "b", 100)]
    tasks += [task("crash", questions.KIND, 9)] * 2
    tokenizer = tiny.new_model(backbone).backbone.tokenizer
    mix, shape = TasksConfig(shares={questions.KIND: 0.6}), EpisodeConfig(off_topic=3)
    sampler, random = Sampler(tasks, mix, shape, tokenizer, 16), Random(0)
    drawn = Counter(sampler.task(random).name for _ in range(4000))
    expected = {"crash": 2400, "rain": 800, "snow": 400, "golf": 400}
    assert dict(drawn) == pytest.approx(expected, abs=80)
    off_topic = [x for _ in range(20) for x in sampler.episode(random, tasks[0]).off_topic]
    assert {tiny.VOCABULARY[x.ids[1]] for x in off_topic} == {"golf"}
    assert not sampler.episode(random, tasks[-1]).off_topic


def test_a_run_asks_only_of_its_training_texts_and_records_no_path(
    tmp_path, backbone, tasks, reader
):
    mix = asking(tmp_path, reader, ["{}", "rain | other", "[task4]", "snow | other"])
    mix = TasksConfig(folders=(tasks,), ask=True, questions=mix)
    config = load_config(write_config(tmp_path, backbone, tasks, {"prototype": {}}))
    record = (train(config.model_copy(update={"tasks": mix})) / "training.json").read_text()
    assert json.loads(record)["question_tasks"] == 1
    assert list(json.loads(record)["training_tasks"]) == ["task0", "task1", "task2", "task3"]
    assert str(tmp_path) not in record
