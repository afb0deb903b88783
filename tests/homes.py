"""Look for a text everywhere that a deployment keeps anything."""

import zlib
from contextlib import suppress

from sqlalchemy import MetaData, select

from handful.core.data.examples import spelling_key


def tables_with(database, phrase):
    """It walks the tables that the database has, so a new one needs no change here."""
    with database.read() as session:
        tables = MetaData()
        tables.reflect(session.connection())
        return {
            table.name
            for table in tables.tables.values()
            if table.name != "checkpoints"
            for row in session.execute(select(*(x for x in table.c if x.name != "weights")))
            if any(spelling_key(phrase) in spelling_key(_as_text(cell)) for cell in row)
        }


def files_with(deployment, phrase):
    return [x.name for x in deployment.folder.glob("*.db*") if phrase.encode() in x.read_bytes()]


def _as_text(cell):
    if not isinstance(cell, bytes):
        return str(cell)
    with suppress(zlib.error):
        return zlib.decompress(cell).decode("unicode_escape")
    return cell.decode(errors="ignore")
