"""Label a Spark DataFrame with a saved classifier. This is the driver's side."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import pyarrow

from handful.core.backbones.folders import FILES, find_folder
from handful.core.data.records import Kind
from handful.core.specs import BackboneSpec
from handful.local.errors import DataError
from handful.local.estimator import HandfulClassifier
from handful.local.spark_workers import Shipment, prediction_type

if TYPE_CHECKING:
    from pyspark.sql import Column


def spark_udf(
    classifier: HandfulClassifier | str | os.PathLike[str], *, device: str = "cpu"
) -> Callable[..., "Column"]:
    """A function from columns to a column of predictions, for the active Spark session.

    `classifier` is a fitted estimator, or the folder that one was saved in. Call the function with
    a column of texts, or two for pairs. For records it reads the columns that are named as the
    fields; choose others by keyword, as in `label(subject="title")`.
    """
    try:
        from pyspark.sql import SparkSession, functions, is_remote
        from pyspark.sql.pandas.types import from_arrow_type
    except ImportError as error:
        raise ImportError(
            "spark_udf needs PySpark 4.1 or later. Install Handful with its extra: "
            'pip install ".[spark]"'
        ) from error
    if not isinstance(classifier, HandfulClassifier):
        classifier = HandfulClassifier.load(classifier, device="cpu")
    saved, checkpoint = classifier._saved(), classifier._fitted.checkpoint
    spark = SparkSession.active()
    # Spark Connect has no context, and its workers find the backbone as any machine does.
    backbone = None if is_remote() else _send(spark.sparkContext, checkpoint.read()[0].backbone)
    shipment = Shipment.of(saved.files(checkpoint), backbone, device)

    def handful(batches: Iterator[pyarrow.Array]) -> Iterator[pyarrow.Array]:
        return shipment.label(batches)

    udf = functions.arrow_udf(handful, from_arrow_type(prediction_type(classifier)))

    def label(*columns: "Column | str", **named: "Column | str") -> "Column":
        inputs = _inputs(saved.manifest.options.fields, columns, named)
        return udf(functions.struct(*inputs)).alias("prediction")

    return label


def _inputs(
    kinds: Mapping[str, Kind] | None, columns: tuple[Any, ...], named: dict[str, Any]
) -> list["Column"]:
    from pyspark.sql.functions import col

    def column(given: Any) -> "Column":
        return col(given) if isinstance(given, str) else given

    if not kinds:
        if named or len(columns) not in (1, 2):
            raise DataError('Give one column of texts, as in label("text"), or two for pairs.')
        roles = zip(("text", "text_pair"), columns, strict=False)
        return [column(x).cast("string").alias(role) for role, x in roles]
    if not all(isinstance(x, str) and x in kinds for x in (*columns, *named)):
        raise DataError(
            f"This classifier reads the fields {', '.join(kinds)}. Give no argument if the "
            'columns have these names, and otherwise say which is which, as in field="column".'
        )
    given = {name: "`" + name.replace("`", "``") + "`" for name in kinds} | named
    return [column(x).alias(name) for name, x in given.items()]


def _send(context: Any, backbone: BackboneSpec) -> str:
    """Spark hands each executor one copy, so none needs the driver's disk or the internet.
    Returns its name among Spark's files."""
    archive = Path(_staging().name, f"handful-{backbone.fingerprint}.zip")
    if not archive.exists():
        folder, partial = find_folder(backbone).path, archive.with_suffix(".partial")
        with ZipFile(partial, "w", strict_timestamps=False) as packed:
            for name in FILES:
                packed.write(folder / name, name)
        partial.replace(archive)
    if not any(x.endswith(archive.name) for x in context.listArchives):
        context.addArchive(str(archive))
    return archive.name


@cache
def _staging() -> TemporaryDirectory[str]:
    """It lasts as long as the driver, which an executor may ask for a file at any time."""
    return TemporaryDirectory(prefix="handful-spark-")
