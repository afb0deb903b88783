"""Bring what only the first release stored into today's forms."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

JOBS = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("details", sa.JSON))
PARTS = sa.table(
    "file_parts", sa.column("job_id"), sa.column("first_row"), sa.column("rows", sa.LargeBinary)
)
LATER_DETAILS: dict[str, object] = {
    "shares": None,
    "scored": [],
    "empty_on_abstain": False,
    "blank_rows": 0,
    "guarded_cells": None,
    "workbook": None,
}


def number_batches(connection: sa.Connection) -> None:
    """Its batches stored blank rows too, so a row's number is its place."""
    batches = sa.select(JOBS.c.id, JOBS.c.details).where(JOBS.c.kind == "batch")
    for job, details in connection.execute(batches).all():
        if "blank_rows" in details:
            continue
        connection.execute(JOBS.update().filter_by(id=job).values(details=LATER_DETAILS | details))
        for first in connection.scalars(sa.select(PARTS.c.first_row).filter_by(job_id=job)).all():
            part = {"job_id": job, "first_row": first}
            stored = connection.execute(sa.select(PARTS.c.rows).filter_by(**part)).scalar_one()
            rows = [[*x, n] for n, x in enumerate(json.loads(zlib.decompress(stored)), first + 1)]
            content = zlib.compress(json.dumps(rows).encode(), 1)
            connection.execute(PARTS.update().filter_by(**part).values(rows=content))


def make_shrinkable(file: Path) -> None:
    """Its SQLite files cannot give room back to a full disk until they have been rewritten.

    Nothing else depends on this, so it is left undone where room is short or the file is busy.
    """
    if shutil.disk_usage(file.parent).free > 3 * file.stat().st_size:
        with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as connection:
            if not connection.execute("PRAGMA auto_vacuum").fetchone()[0]:
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                connection.execute("VACUUM")
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
