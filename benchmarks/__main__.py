"""Run Handful and its peers side by side, and print a table. See docs/speed.md."""

import argparse
import re
from pathlib import Path
from types import SimpleNamespace

from benchmarks import (
    batcher,
    fastest,
    gpu,
    log,
    long_texts,
    measures,
    questions,
    several,
    spark,
    teacher,
    tenants,
    texts,
    writes,
)
from handful.trainer.evaluation.run import Protocol, load_splits

MEASURES = {
    function.__name__: function
    for function in (
        measures.against_peers,
        fastest.against_openvino,
        measures.many_classifiers,
        several.several_classifiers,
        questions.typed_questions,
        teacher.teacher,
        measures.while_adapting,
        measures.scaling,
        measures.soak,
        measures.whole_files,
        spark.on_spark,
        long_texts.long_texts,
        texts.stored_texts,
        log.prediction_log,
        batcher.through_batcher,
        tenants.quiet_tenant,
        writes.large_writes,
        gpu.on_a_card,
    )
}


def ratio_in(row):
    return float(found[0]) if (found := re.search(r"-?\d+\.?\d*", row[-1])) else 0


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("task", type=Path, help="a task, as `handful evaluate` reads them")
parser.add_argument("--only", action="append", choices=MEASURES)
parser.add_argument("--runs", type=int, default=1, help="each row is then its median run's")
parser.add_argument("--device", default="cpu")
parser.add_argument("--texts", type=int, default=100_000, help="how many stored_texts stores")
parser.add_argument("--rows", type=int, default=200_000, help="how many on_spark labels")
parser.add_argument("--model", default="default", help="for on_spark, as the estimator takes it")
parser.add_argument("--peers", type=Path, default=Path(".peers/bin/python"))
options = parser.parse_args()

name = options.task.name if options.task.is_dir() else options.task.stem
[splits] = load_splits(options.task.parent, [name], 8, Protocol(draws=1))
distinct = {example.text: example.label for example in splits.test}
task = SimpleNamespace(
    examples=[{"text": x.text, "label": x.label} for x in next(iter(splits.supports.values()))],
    texts=list(distinct),
    labels=list(distinct.values()),
)
print("| Measure | Handful | Against | Ratio |\n|---|--:|--:|--:|")
on_card = ["on_a_card", "through_batcher"]
usual = [x for x in MEASURES if x != "on_a_card"] if options.device == "cpu" else on_card
for measure in options.only or usual:
    runs = [list(MEASURES[measure](task, options)) for _ in range(options.runs)]
    for rows in zip(*runs, strict=True):
        row = sorted(rows, key=ratio_in)[len(rows) // 2]
        print(f"| {' | '.join(row)} |", flush=True)
