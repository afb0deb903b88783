"""`spark_udf` on two local workers, beside two plain processes that run the estimator.

Both read Parquet, write whole predictions to Parquet, and have loaded the model before.
"""

import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow as pa
from pyarrow import parquet

from handful.local import HandfulClassifier, spark_udf

WORKERS, TURNS, ROWS_AT_ONCE, WARM_UP = 2, 4, 10_000, 200


def on_spark(task, options):
    """They take turns on a quarter of the rows each time."""
    with TemporaryDirectory() as scratch, _session(scratch) as spark, _plain_pool() as pool:
        folder = Path(scratch)
        X, y = zip(*((x["text"], x["label"]) for x in task.examples), strict=True)
        HandfulClassifier(model=options.model, device="cpu").fit(X, y).save(folder / "saved")
        label, texts = spark_udf(folder / "saved"), cycle(task.texts)

        def with_spark(files):
            rows = spark.read.parquet(*map(str, files))
            rows.select(label("text")).write.parquet(str(folder / "labelled"), mode="overwrite")

        def plain(files):
            list(pool.map(partial(_label, folder / "saved"), files))

        costs, memory = {with_spark: [], plain: []}, []
        for count in [WARM_UP, *[options.rows // TURNS] * TURNS]:
            files = [folder / f"{count}-{x}.parquet" for x in range(WORKERS)]
            for file in files:
                parquet.write_table(pa.table({"text": [*islice(texts, count // WORKERS)]}), file)
            for run, found in costs.items():
                with _peak_of_workers(memory if run is with_spark else []):
                    before = time.perf_counter(), _processor_seconds()
                    run(files)
                    found.append(
                        (time.perf_counter() - before[0], _processor_seconds() - before[1])
                    )

    for column, unit in enumerate(("second", "second of processor time")):
        own, other = (options.rows / sum(x[column] for x in y[1:]) for y in costs.values())
        title = f"Spark, rows a {unit}, against two plain processes"
        yield title, f"{own:,.0f}", f"{other:,.0f}", f"{own / other:.0%}"
    first, last = memory[1] / 1e6, memory[-1] / 1e6
    title = "A worker's peak memory in the last turn, against the first"
    yield title, f"{last:,.0f} MB", f"{first:,.0f} MB", f"{last / first:.2f}×"


def _session(scratch):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.driver.host": "127.0.0.1", "spark.local.dir": scratch}
    return SparkSession.builder.master(f"local[{WORKERS}]").config(map=settings).getOrCreate()


def _plain_pool():
    return ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn"), _keep_to_one_core)


def _keep_to_one_core():
    import torch

    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    torch.set_num_threads(1)


_load = cache(partial(HandfulClassifier.load, device="cpu"))


def _label(saved, file):
    for number, batch in enumerate(parquet.ParquetFile(file).iter_batches(ROWS_AT_ONCE)):
        frame = _load(saved).predict_frame(batch["text"].to_pylist())
        frame.to_parquet(file.with_suffix(f".{number}.labelled"))


def _processor_seconds():
    """Of all that this process has started, the JVM too."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def _peak_of_workers(peaks):
    done, sizes = threading.Event(), [0]

    def look():
        while True:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "pyspark.daemon" in process.cmdline():
                        sizes.append(process.memory_info().rss)
            if done.wait(0.5):
                return

    (thread := threading.Thread(target=look)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    peaks.append(max(sizes))
