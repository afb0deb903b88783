"""Look for a text everywhere that a deployment keeps anything."""

import html
import io
import re
import sqlite3
import subprocess
import zlib
from contextlib import closing, suppress
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

from sqlalchemy import MetaData, select

from handful.core.data.examples import spelling_key
from handful.core.data.tokens import Text, digest
from handful.service.platform.settings import Settings
from handful.service.startup import back_up
from tests.servers import program


def tables_with(database, *phrases):
    """It walks the tables that the database has, so a new one needs no change here."""
    keys = list(map(spelling_key, phrases))
    texts = ((table, spelling_key(_as_text(cell))) for table, cell in _cells(database, "weights"))
    return {table for table, text in texts if any(key in text for key in keys)}


def tables_with_digest(database, *texts):
    """Of any of them: as a number, or among the bytes of a version's weights."""
    keys = [digest(Text(x)) for x in texts]
    packed = [x.to_bytes(8, "little", signed=True) for x in keys]
    return {
        table
        for table, cell in _cells(database)
        if cell in keys or (isinstance(cell, bytes) and any(x in cell for x in packed))
    }


def files_with(deployment, phrase):
    return [x.name for x in deployment.folder.glob("*.db*") if phrase.encode() in x.read_bytes()]


def backup_holds(deployment, phrase):
    """In any byte of a fresh backup or dump, or inside any value in it."""
    if url := deployment.settings.get("database_url"):
        whole = subprocess.check_output([program("pg_dump", "Debian's postgresql"), url])
        values = [bytes.fromhex(x.decode()) for x in re.findall(rb"\\\\x([0-9a-f]+)", whole)]
    else:
        file = deployment.folder / f"{uuid4().hex}.backup"
        back_up(Settings(**deployment.settings), file)
        with closing(sqlite3.connect(file)) as connection:
            lines = "\n".join(connection.iterdump())
        whole, values = file.read_bytes(), map(bytes.fromhex, re.findall(r"X'([0-9A-F]+)'", lines))
    return _any_holds([whole, *values], phrase)


def redis_holds(redis, phrase):
    client, values = redis.client, []
    readers = {
        b"string": lambda key: [client.get(key) or b""],
        b"hash": lambda key: [x for pair in client.hgetall(key).items() for x in pair],
        b"list": lambda key: client.lrange(key, 0, -1),
        b"set": client.smembers,
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"none": lambda key: [],
    }
    for key in client.scan_iter():
        values += [key, *readers[client.type(key)](key)]
    return _any_holds(values, phrase)


def _any_holds(values, phrase):
    return any(spelling_key(phrase) in spelling_key(_as_text(x)) for x in values)


def _cells(database, *left_out):
    with database.read() as session:
        tables = MetaData()
        tables.reflect(session.connection())
        for table in (x for x in tables.tables.values() if x.name != "checkpoints"):
            for row in session.execute(select(*(x for x in table.c if x.name not in left_out))):
                yield from ((table.name, cell) for cell in row)


def _as_text(cell):
    """Unpacked, and without the escapes of JSON and XML."""
    if not isinstance(cell, bytes):
        return str(cell)
    with suppress(zlib.error):
        cell = zlib.decompress(cell)
    with suppress(BadZipFile):
        if cell.startswith(b"PK"):
            archive = ZipFile(io.BytesIO(cell))
            cell = b"\n".join(map(archive.read, archive.namelist()))
    text = html.unescape(cell.decode(errors="ignore"))
    return re.sub(r"\\+u([0-9a-f]{4})", lambda x: chr(int(x[1], 16)), text)
