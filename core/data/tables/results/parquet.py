"""Write rows as a Parquet file."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

from handful.core.data.tables.results.cells import as_text
from handful.core.messages import storable

ROWS_AT_ONCE = 4_096


def write_parquet(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column has one type, so the rows wait on disk until each has been seen."""
    import pyarrow as pa  # At the top it would slow every start.
    import pyarrow.parquet as pq

    types = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), list: pa.list_(pa.string())}
    seen = [set[type]() for _ in columns]
    with TemporaryFile("w+") as spool:
        for row in rows:
            spool.write(json.dumps(row) + "\n")
            for found, value in zip(seen, row, strict=True):
                found.update([] if value is None else [_kind(value)])
        kinds = [float if x == {int, float} else x.pop() if len(x) == 1 else str for x in seen]
        schema = pa.schema(
            (storable(name), types.get(kind, pa.string()))
            for name, kind in zip(columns, kinds, strict=True)
        )
        spool.seek(0)
        with pq.ParquetWriter(file, schema) as writer:
            while part := list(map(json.loads, islice(spool, ROWS_AT_ONCE))):
                cells = [[_cell(row[n], kind) for row in part] for n, kind in enumerate(kinds)]
                writer.write_batch(pa.record_batch(cells, schema=schema))


def _kind(value: Any) -> type:
    if isinstance(value, list):
        return list if all(isinstance(x, str) for x in value) else str
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str
    return type(value) if isinstance(value, int | float) else str


def _cell(value: Any, kind: type) -> Any:
    if value is None:
        return None
    if kind is list:
        return list(map(storable, value))
    return storable(as_text(value)) if kind is str else kind(value)
