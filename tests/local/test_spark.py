"""On real Spark with two local workers, a DataFrame gets the estimator's answers."""

import os
import shutil
import sys
from decimal import Decimal

import pyarrow
import pytest
from pyspark.sql import SparkSession, functions

from handful.local import DataError, HandfulClassifier, spark_udf
from tests import records, tiny
from tests.deployments import assert_alike, multi_label_definition
from tests.servers import program

EXAMPLES = tiny.examples()
X, Y = [x.text for x in EXAMPLES], [x.label for x in EXAMPLES]
TEXTS = [x.text for x in tiny.examples(each=8, seed=5)] + ["", "  ", "配送が遅い", "w1 " * 900]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    program("java", "Debian's default-jre-headless")
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.default.parallelism": 4,
        "spark.local.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.sql.execution.arrow.maxRecordsPerBatch": 8,
        "spark.executorEnv.OMP_NUM_THREADS": 8,  # As a cluster's own settings may have it.
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


def found(frame, column):
    rows = frame.select(column.alias("x")).collect()
    return [row.x and row.x.asDict(recursive=True) for row in rows]


def expected(classifier, inputs):
    rows = classifier._predictions(classifier._inputs(inputs))
    return [{k: x for k, x in row.items() if x is not None or k == "abstain"} for row in rows]


def test_workers_get_all_that_they_need_and_load_it_once(spark, backbone, tmp_path):
    own = shutil.copytree(backbone, tmp_path / "backbone")
    classifier = HandfulClassifier(model=own, device="cpu", min_confidence=1).fit(X, Y)
    classifier.save(tmp_path / "saved")
    label = spark_udf(tmp_path / "saved")
    for folder in (own, tmp_path / "saved"):
        shutil.rmtree(folder)

    texts = spark.createDataFrame([(x,) for x in [*[None] * 9, *TEXTS]], "body string")
    answers = found(texts, label("body"))
    assert answers[:9] == [None] * 9
    assert_alike(answers[9:], expected(classifier, TEXTS))
    assert [x["label"] for x in answers[9:]] == classifier.predict(TEXTS).tolist()
    assert {"empty", "low_confidence"} <= {x["abstain"] for x in answers[9:]}
    assert found(texts.where("false"), label("body")) == []

    def state(_):
        import torch

        from handful.core import hosting
        from handful.local import spark_workers

        threads = [x.engines._threads for x in hosting._LOADED.values()]
        loads = spark_workers._opened.cache_info().misses
        return f"{loads} {threads} {torch.get_num_threads()} {os.environ['TOKENIZERS_PARALLELISM']}"

    after = functions.arrow_udf(lambda x: pyarrow.array([state(x)] * len(x)), "string")
    assert {x[0] for x in texts.select(after("body")).collect()} == {"1 [1] 1 false"}


@pytest.mark.parametrize("kind", ["tags", "scale", "hierarchy"])
def test_each_kind_of_answer_has_its_columns(spark, new, kind):
    tags = multi_label_definition()["examples"]
    options, inputs, labels, column = {
        "tags": ({}, [x["text"] or "w1" for x in tags], [x["labels"] for x in tags], "labels"),
        "scale": ({"ordered": True}, X, [tiny.KEYWORDS.index(x) for x in Y], "score"),
        "hierarchy": ({}, X, [x if x == "crash" else f"money > {x}" for x in Y], "path"),
    }[kind]
    classifier = new("prototype", **options).fit(inputs, labels)
    pairs = [(x, "refund" if number % 2 else None) for number, x in enumerate(TEXTS)]
    answers = found(
        spark.createDataFrame(pairs, "a string, b string"), spark_udf(classifier)(*"ab")
    )
    assert_alike(answers, expected(classifier, pairs))
    assert column in answers[0]


def test_records_are_read_from_their_columns(spark, new):
    examples = records.examples()
    classifier = new("prototype", fields=records.KINDS)
    classifier.fit([x["fields"] for x in examples], [x["label"] for x in examples])
    rows = [x["fields"] for x in records.examples(2, seed=4)]
    rows[0]["plan"] = None
    cells = [(x["subject"], x["body"], x["plan"], Decimal(x["seats"])) for x in rows]
    schema = "title string, body string, plan string, seats decimal(9, 2)"
    frame, label = spark.createDataFrame([*cells, (None,) * 4], schema), spark_udf(classifier)
    *answers, nothing = found(frame, label(subject="title"))
    assert_alike(answers, expected(classifier, rows))
    assert nothing is None
    with pytest.raises(DataError, match="reads the fields subject, body, plan, seats"):
        label("title")
