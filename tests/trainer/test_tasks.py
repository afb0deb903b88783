import json
import sys
from collections import Counter
from dataclasses import replace
from random import Random
from unittest.mock import Mock

import datasets
import pytest

from handful.cli.trainer import _prepare
from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.trainer.config import EpisodeConfig, HubTask, TasksConfig, ValidationConfig
from handful.trainer.corpus import load_corpus
from handful.trainer.episodes import Sampler
from handful.trainer.hub import READY, read_hub_task
from handful.trainer.resplits import resplit
from handful.trainer.tasks import About, Task
from tests import tiny


@pytest.fixture(scope="module")
def tokenizer(backbone):
    return tiny.new_model(backbone).backbone.tokenizer


def task(name, labels=2, each=8, kind="other"):
    return Task(name, tiny.examples(tiny.KEYWORDS[:labels], each), About(kind=kind))


def shares(tasks, tokenizer, **mix):
    sampler, random = Sampler(tasks, TasksConfig(**mix), EpisodeConfig(), tokenizer, 32), Random(0)
    counts = Counter(sampler.task(random).name for _ in range(20_000))
    return [counts[task.name] / 20_000 for task in sampler.tasks]


def test_tasks_are_drawn_by_the_root_of_their_size(tokenizer):
    tasks = [task("a", each=8), task("b", each=32), task("c", each=200, kind="topic")]
    assert shares(tasks, tokenizer) == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.01)
    balanced = shares(tasks, tokenizer, balance_kinds=1)
    assert balanced == pytest.approx([1 / 13, 2 / 13, 10 / 13], abs=0.01)


@pytest.mark.parametrize(("labels", "pairs"), [(2, 0), (3, 3), (6, 15)])
def test_each_pair_of_labels_gives_a_binary_task(tokenizer, labels, pairs):
    found = task("t", labels).label_pairs()
    assert len({tuple(pair.by_label) for pair in found}) == pairs
    assert all(len(pair.examples) == 16 for pair in found)
    assert len(shares([task("t", labels)], tokenizer, label_pairs=True)) == 1 + pairs


def test_an_episode_is_balanced_keeps_queries_apart_and_carries_phrases(tokenizer):
    examples = [Example(f"{w} {x}", x, text_pair=x) for x in tiny.KEYWORDS for w in tiny.FILLER]
    shape = EpisodeConfig(max_texts=30)
    sampler = Sampler([Task("t", examples)], TasksConfig(), shape, tokenizer, 32)
    for episode in map(sampler.episode, map(Random, range(20))):
        support = episode.support
        assert len(set(Counter(support.targets).values())) == 1
        assert len(support.texts) + len(episode.queries) <= 30
        assert not any(query in support.texts for query in episode.queries)
        for text, answer in zip(episode.queries, episode.answers, strict=True):
            assert tiny.VOCABULARY[text.ids[text.second_start]] == support.labels[answer]
        assert all(name.second_start < len(name) for name in support.names.values())


def load(folder, **settings):
    return load_corpus(TasksConfig(folders=[folder], **settings), ValidationConfig()).training


def test_files_and_folders_are_tasks_and_restricted_ones_are_left_out(tmp_path):
    (tmp_path / "a.CSV").write_text("text,label\nx,1\ny,2\n")
    (tmp_path / "README.md").write_text("Not a task.")
    (tmp_path / "b").mkdir()
    (tmp_path / "b/data.jsonl").write_text('{"text": "x", "text_pair": "p", "label": 1}\n')
    (tmp_path / "b/task.json").write_text(json.dumps({"restricted": True, "notes": "ours"}))
    assert [task.name for task in load(tmp_path)] == ["a"]
    assert load(tmp_path, restricted=True)[1].examples == [Example("x", "1", "p")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no tasks"),
        ({"a.csv": "text,label\nx,\n"}, r"a.csv has no row .* no label: row 2"),
        ({"a.csv": "", "a.jsonl": ""}, "both the task a"),
        ({"a/data.csv": "", "a/task.json": "{"}, "task.json is not valid JSON"),
        ({"a/support.csv": "", "a/test.csv": ""}, "is a test task"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_one_corpus_is_split_in_several_ways():
    def corpus(name):
        texts = [f"{name} {'?' if number % 3 else '.'}" for number in range(150)]
        return Task(name, [Example(x, "ab"[row % 2]) for row, x in enumerate(texts)])

    found = {x.name: x.by_label for x in resplit([corpus("toys"), corpus("cars")])}
    sizes = {name: {label: len(x) for label, x in rows.items()} for name, rows in found.items()}
    assert sizes == {
        "toys:question": {"question": 100, "statement": 50},
        "cars:question": {"question": 100, "statement": 50},
        "toys:source": {"cars": 150, "toys": 150},
    }


def test_a_task_with_one_label_is_refused():
    with pytest.raises(InputError, match="has 1 labels"):
        replace(task("t"), examples=tiny.examples(["rain"])).require(2)


def test_only_a_hub_data_set_needs_the_datasets_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    monkeypatch.setattr("handful.cli.trainer.logging", Mock())
    _prepare()
    with pytest.raises(InputError, match="snli needs the package datasets"):
        read_hub_task(READY["snli"])


@pytest.fixture
def snli(tmp_path, monkeypatch):
    """A few rows in SNLI's layout, in a folder that `datasets` takes for the hub's name."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    rows = {"premise": ["p1", "p2", "p3"], "hypothesis": ["h1", "h2", "h3"], "label": [0, -1, 2]}
    labels = datasets.ClassLabel(names=["entailment", "neutral", "contradiction"])
    (tmp_path / READY["snli"].path).mkdir(parents=True)
    data = datasets.Dataset.from_dict(rows).cast_column("label", labels)
    data.to_parquet(tmp_path / READY["snli"].path / "train.parquet")


@pytest.mark.usefixtures("snli")
def test_a_hub_data_set_is_read_by_name_without_its_unlabelled_rows():
    [found] = load_corpus(TasksConfig(hub=["snli"]), ValidationConfig()).training
    assert found.examples == [
        Example("p1", "entailment", "h1"),
        Example("p3", "contradiction", "h3"),
    ]
    with pytest.raises(InputError, match="no column text; it has premise"):
        read_hub_task(HubTask(name="x", path=READY["snli"].path))
    with pytest.raises(InputError, match="'snl' is not one of"):
        load_corpus(TasksConfig(hub=["snl"]), ValidationConfig())
