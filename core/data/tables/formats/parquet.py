"""The rows of a Parquet file, as a stream."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from handful.core.data.tables.cells import Rows, check_width
from handful.core.data.tables.codes import FileCode
from handful.core.errors import InputError, TooLargeError

MAGIC = rb"PAR1[\x00-\x1f]"
ROWS_AT_ONCE = 512


def rows(file: IO[bytes], name: str, max_bytes: int | None) -> Rows:
    return enumerate(_rows(file, name, max_bytes), start=1)


def _rows(file: IO[bytes], name: str, max_bytes: int | None) -> Iterator[dict[str, Any]]:
    import pyarrow as pa  # At the top it would slow every start.
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(file)
        columns = [x for x in table.schema_arrow.names if not x.startswith("__index_level_")]
        check_width(name, len(columns))
        named, unpacked = _class_names(table.schema_arrow.metadata or {}), 0
        for batch in table.iter_batches(ROWS_AT_ONCE, columns=columns, use_threads=False):
            if max_bytes is not None and (unpacked := unpacked + batch.nbytes) > max_bytes:
                raise TooLargeError(FileCode.file_too_large(file=name, limit=max_bytes))
            # Python's own times have no nanoseconds.
            cells = [x.cast(pa.string()) if pa.types.is_timestamp(x.type) else x for x in batch]
            for row in zip(*(x.to_pylist() for x in cells), strict=True):
                pairs = zip(batch.schema.names, row, strict=True)
                yield {column: _as_json(x, named.get(column, ())) for column, x in pairs}
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(FileCode.parquet_damaged(file=name)) from error


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face's data sets store labels as numbers, and their names here."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        inner = {k: x.get("feature", x) for k, x in features.items() if isinstance(x, dict)}
        return {
            k: [*map(str, x["names"])] for k, x in inner.items() if x.get("_type") == "ClassLabel"
        }
    return {}


def _as_json(value: Any, names: Sequence[str]) -> Any:
    match value:
        case list() | tuple():
            return [_as_json(x, names) for x in value]
        case dict():
            return {key: _as_json(x, ()) for key, x in value.items()}
        case int() if names:
            return names[value] if 0 <= value < len(names) else None  # -1 is unlabelled.
        case float():
            return value if math.isfinite(value) else None
        case bytes():
            return value.decode(errors="replace")
    return value if isinstance(value, str | int | None) else str(value)
