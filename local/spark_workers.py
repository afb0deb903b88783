"""What runs in Spark's Python workers: Arrow batches in, and predictions out."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa

from handful.core.data.tokens import Text
from handful.core.devices import use_threads
from handful.core.fitted import TEXTS_AT_ONCE, Fitted
from handful.core.hosting import loaded_model
from handful.core.saved.folder import Files
from handful.local.errors import as_data_errors
from handful.local.estimator import HandfulClassifier

KEPT_CLASSIFIERS = 16


@dataclass(frozen=True)
class Shipment:
    """A saved classifier on its way to a worker. Each task gets it anew, and equal ones are
    opened once."""

    digest: str
    backbone: str | None
    """Its name among Spark's files."""
    device: str
    files: Files = field(compare=False, repr=False)

    @classmethod
    def of(cls, files: Files, backbone: str | None, device: str) -> "Shipment":
        digest = hashlib.sha256(b"".join(files.values())).hexdigest()
        return cls(digest, backbone, device, files)

    def label(self, batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        for batch in batches:
            classifier = _opened(self)  # Not before, since a partition may be empty.
            starts = range(0, len(batch) or 1, TEXTS_AT_ONCE)
            parts = [_predictions(classifier, batch.slice(x, TEXTS_AT_ONCE)) for x in starts]
            yield pa.concat_arrays(parts)


@lru_cache(KEPT_CLASSIFIERS)
def _opened(shipment: Shipment) -> HandfulClassifier:
    from pyspark import SparkFiles, TaskContext

    _keep_to(max(1, int(TaskContext.get().cpus())))
    fitted = Fitted.of(shipment.files, shipment.device)
    folder = Path(SparkFiles.get(shipment.backbone)) if shipment.backbone else None
    loaded_model(fitted.checkpoint, shipment.device, folder)
    manifest = fitted.saved.manifest
    return HandfulClassifier(
        min_confidence=manifest.min_confidence, min_in_scope=manifest.min_in_scope
    )._adopt(fitted)


def _keep_to(cores: int) -> None:
    """The machine's other cores are other tasks'. The tokenizer has a pool of its own, in Rust."""
    os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = str(cores)
    os.environ["TOKENIZERS_PARALLELISM"] = str(cores > 1).lower()
    use_threads(cores)
    pa.set_cpu_count(cores)


def prediction_type(classifier: HandfulClassifier) -> pa.StructType:
    """Labels keep the type that they had in `y`."""
    manifest, label = classifier._saved().manifest, pa.array(classifier._targets.classes).type
    step = pa.struct({"label": pa.string(), "confidence": pa.float64()})
    return pa.struct(
        {"label": label}
        | ({"labels": pa.list_(label)} if manifest.options.multi_label else {})
        | {"confidence": pa.float64(), "scores": pa.map_(pa.string(), pa.float64())}
        | ({"score": pa.float64()} if manifest.options.ordered else {})
        | ({"path": pa.list_(step)} if manifest.hierarchy else {})
        | {"in_scope": pa.float64(), "abstain": pa.string(), "truncated": pa.bool_()}
    )


@as_data_errors()
def _predictions(classifier: HandfulClassifier, batch: pa.StructArray) -> pa.Array:
    """Null for a null text, or a record of only nulls."""
    rows = batch.to_pylist()
    if classifier._fitted.saved.manifest.options.fields:
        known = [any(x is not None for x in row.values()) for row in rows]
        records = [{"fields": _values(row)} for row in compress(rows, known)]
        texts = classifier._inputs(records) if records else []
    else:  # Arrow has seen to it that they are strings.
        known = [row["text"] is not None for row in rows]
        texts = [Text(x["text"], x.get("text_pair") or None) for x in compress(rows, known)]
    found = iter(classifier._predictions(texts))
    return pa.array([next(found) if x else None for x in known], prediction_type(classifier))


def _values(row: dict[str, Any]) -> dict[str, Any]:
    return {name: float(x) if isinstance(x, Decimal) else x for name, x in row.items()}
