import json
from random import Random

import pytest

from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.model import Model
from handful.trainer.evaluation import run
from handful.trainer.evaluation.report import table
from handful.trainer.evaluation.results import Result, over_tasks, paired_difference
from handful.trainer.scoring import Score, f1_scores
from tests import tiny
from tests.runs import handful


def test_accuracy_and_macro_f1():
    truth, predicted = "aaaabbc", "aaabbba"
    assert f1_scores(truth, predicted) == pytest.approx((500 / 7, 100 * (3 / 4 + 4 / 5 + 0) / 3))
    assert f1_scores(["ab", "", "b"], ["a", "a", "b"]) == pytest.approx((200 * 2 / 6, 200 / 3))


def results(*tasks):
    return [
        Result("m", 8, "t", False, [Score(i, x, x) for i, x in enumerate(row)]) for row in tasks
    ]


def test_spreads_are_over_draws_and_standard_errors_over_tasks():
    ours, theirs = results([60, 64], [80, 80], [50, 52]), results([61, 61], [78, 78], [45, 45])
    assert str(ours[0].accuracy) == "62.0 ± 2.8"
    assert str(over_tasks(ours, "accuracy")) == "64.3 ± 1.4"
    gain = paired_difference(ours, theirs)  # Of 1, 2 and 6.
    assert (gain.mean, gain.spread) == pytest.approx((3, (7 / 3) ** 0.5))


def test_a_task_name_cannot_break_a_table():
    assert table(["Task"], [["a|b\n<c>"]]).splitlines()[-1] == r"| a\|b \<c> |"


@pytest.fixture
def fixed(tmp_path):
    folder = tmp_path / "tasks" / "weather"
    folder.mkdir(parents=True)
    test = [{"text": x.text, "label": x.label} for x in tiny.examples(each=9, seed=9)]
    support = [
        {"text": x.text, "label": x.label, "k": k, "draw": draw}
        for k in (2, 4)
        for draw in (1, 2, 3)
        for x in tiny.examples(each=k, seed=draw)
    ]
    for name, rows in (("test", test), ("support", support)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder.parent


def test_leopards_own_files_are_read_as_they_lie(tmp_path):
    def write(name, *labels):
        rows = [
            {"sentence1": name, "sentence2": "b", "label": x, "processed_sent": "c"} for x in labels
        ]
        (tmp_path / "conll" / f"conll_c_{name}.json").write_text(json.dumps(rows) if rows else "")

    (tmp_path / "conll").mkdir()
    write("train_0_16")
    for name in ("train_1_16", "train_2_16", "train_10_16", "train_1_4"):
        write(name, 2, 5)
    with pytest.raises(InputError, match="needs one test file"):
        run.load_splits(tmp_path, [], 16, run.Protocol(draws=2))
    write("eval", 5)
    [splits] = run.load_splits(tmp_path, [], 16, run.Protocol(draws=2))
    assert splits.test == [Example("eval", "5", "b")]
    assert splits.supports == {x: [Example(f"train_{x}_16", y, "b") for y in "25"] for x in (1, 2)}


def test_support_sets_can_come_from_another_file(fixed):
    with pytest.raises(InputError, match="has no support_en"):
        run.load_splits(fixed, [], 1, run.Protocol(draws=1), "support_en")
    (fixed / "weather/support_en.csv").write_text("text,label,k,draw\nhello,a,1,0\n")
    [splits] = run.load_splits(fixed, [], 1, run.Protocol(draws=1), "support_en")
    assert splits.supports == {0: [Example("hello", "a")]}


def test_fixed_splits_follow_the_standard_protocol(fixed):
    [splits] = run.load_splits(fixed, [], 4, run.Protocol(draws=2, test_rows=10))
    assert splits.supports == {draw: tiny.examples(each=4, seed=draw) for draw in (1, 2)}
    assert splits.test == Random(0).sample(tiny.examples(each=9, seed=9), 10)
    with pytest.raises(InputError, match="0 support sets with k = 8"):
        run.load_splits(fixed, [], 8, run.Protocol())


def test_a_result_is_reused_only_when_all_that_decides_it_is_the_same(
    checkpoint, trained, tasks, tmp_path
):
    def evaluate(folder=checkpoint, methods=("prototype",), **protocol):
        weights, protocol = Checkpoint.load(folder), run.Protocol(max_tokens=32, **protocol)
        splits = {2: run.load_splits(tasks, ["task0"], 2, protocol)}
        [result] = run.evaluate(Model.load(weights), weights, methods, splits, protocol, tmp_path)
        return result.accuracy.mean

    assert evaluate() > 40
    [stored] = (tmp_path / "scores").iterdir()
    stored.write_text('[{"draw": 0, "accuracy": -1, "macro_f1": -1}]')
    assert evaluate() == -1
    assert min(evaluate(trained), evaluate(methods=["leopard:0"]), evaluate(label_names=False)) > 0
    with pytest.raises(InputError, match="and not multitask"):
        evaluate(methods=["grad2task", "multitask"])
    assert len(list((tmp_path / "scores").iterdir())) == 4


def test_the_command_writes_json_tables_and_a_plot_beside_published_figures(
    checkpoint, fixed, tmp_path
):
    published = tmp_path / "published.csv"
    published.write_text("source,method,task,k,mean,std\npaper,BERT,weather,4,41.25,3\n")
    output = tmp_path / "results"
    shown = handful(
        *("evaluate", "--tasks", fixed, "--checkpoint", checkpoint, "--max-tokens", 32),
        *("--k", 2, "--k", 4, "--published", published, "--output", output),
    )
    assert "| leopard over | Paired difference |" in shown.stdout
    found = json.loads((output / "results.json").read_text())
    assert found["checkpoint"] == Checkpoint.load(checkpoint).hash
    assert [(x["k"], len(x["scores"])) for x in found["results"]] == [(2, 3), (4, 3)] * 3
    small, large = (output / "results.md").read_text().split("## k = ")[1:]
    assert "BERT" not in small
    assert "| Task | leopard | grad2task | prototype | BERT (paper) |" in large
    assert f"| weather | {found['results'][1]['accuracy']['mean']:.1f} ± " in large
    assert (output / "results.png").read_bytes().startswith(b"\x89PNG")


def test_the_learning_curve_is_drawn_beside_full_fine_tuning(checkpoint, tmp_path):
    def rows(examples, **more):
        return [{"text": x.text, "label": x.label, **more} for x in examples]

    def traffic(scale, seed):
        common, rare = (tiny.examples([x], n * scale, seed, noise=12) for x, n in shares.items())
        return rows(Random(0).sample(common + rare, 10 * scale))

    shares = {"rain": 9, "golf": 1}
    support = [x for k in (8, 32) for x in rows(tiny.examples(list(shares), k), k=k, draw=0)]
    for task, pool in (("large", traffic(95, 1)), ("small", traffic(20, 1))):
        (folder := tmp_path / "tasks" / task).mkdir(parents=True)
        for name, table_ in (("support", support), ("test", traffic(10, 2)), ("pool", pool)):
            (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, table_)))
    flags = ["--checkpoint", checkpoint, "--method", "prototype", "--draws", 1, "--max-tokens", 32]
    output = tmp_path / "out"
    shown = handful("evaluate", "--tasks", folder.parent, "--curve", "--output", output, *flags)
    assert "| Balanced accuracy | k = 2 | k = 8 | k = 32 | 1,000 examples |" in shown.stdout
    assert (output / "curve.png").read_bytes().startswith(b"\x89PNG")
    found = json.loads((output / "results.json").read_text())["results"]
    pooled = {x["method"]: x for x in found if x["natural"]}
    assert {x["task"] for x in pooled.values()} == {"large"}
    measures = pooled["prototype"]["scores"][0]["measures"]
    assert measures["shares_accuracy"] >= max(90, pooled["prototype"]["accuracy"]["mean"])
    assert pooled["full-finetune"]["accuracy"]["mean"] >= 90
