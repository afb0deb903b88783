"""Read, write and delete many rows without keeping other writers waiting.

Python's SQLite driver gives up the interpreter's lock at every row, and beside a busy thread waits
milliseconds to get it back. So many rows go in and out as one JSON array, in one statement.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    JSON,
    ColumnElement,
    Select,
    SQLColumnExpression,
    Subquery,
    Text,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.orm import InstrumentedAttribute, Session

from handful.service.platform.database.tables import Table
from handful.service.platform.database.transactions import Database

Item = TypeVar("Item")
Column = InstrumentedAttribute[Any]

ROWS_AT_ONCE = 500
# One step of a long write ends at either.
STEP_ROWS, STEP_BYTES = 1_000, 2**21
STAGED_FOR = timedelta(minutes=30)
"""How long rows that were written ahead wait for their transaction."""


def in_chunks(items: Iterable[Item], size: int = ROWS_AT_ONCE) -> Iterator[list[Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def in_steps(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Chunks that one short transaction can write or delete."""
    step: list[Item] = []
    total = 0
    for item in items:
        step.append(item)
        total += size(item)
        if len(step) == STEP_ROWS or total >= STEP_BYTES:
            yield step
            step, total = [], 0
    if step:
        yield step


def size_of(*columns: SQLColumnExpression[Any]) -> ColumnElement[int]:
    """Roughly the bytes that a row holds in these columns."""
    return sum((func.coalesce(func.length(x), 0) for x in columns), literal(0))


def fetch_all(session: Session, query: Select[*tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
    """In any order. The columns must be numbers or text, and a flag may come as 0 or 1."""
    if not is_sqlite(session):
        return session.execute(query).all()
    whole = select(func.json_group_array(func.json_array(*query.subquery().c)))
    rows: list[list[Any]] = json.loads(session.execute(whole).scalar_one())
    return rows


def insert_all(
    session: Session, table: type[Table], rows: Sequence[Mapping[str, Any]], **shared: Any
) -> None:
    """`shared` are the values that all the rows have. A JSON value may come encoded already."""
    if rows:
        given, columns = _as_table(session, table, rows), table.__table__.c
        constants = (literal(value, columns[name].type) for name, value in shared.items())
        adding = insert(table).from_select([*rows[0], *shared], select(given, *constants))
        session.connection().execute(adding)


def update_all(session: Session, table: type[Table], rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row names its `id`."""
    if rows:
        given = _as_table(session, table, rows)
        values = {name: given.c[name] for name in rows[0] if name != "id"}
        changing = update(table).where(table.__table__.c.id == given.c.id).values(values)
        session.connection().execute(changing)


def among(session: Session, column: Column, values: Collection[Any]) -> ColumnElement[bool]:
    """As `in_`, for any number of values."""
    rows = _unpacked(session, [column.expression], [[value] for value in values])
    return column.in_(select(rows))


def steps_of(
    database: Database, key: Column, size: ColumnElement[int], *conditions: ColumnElement[bool]
) -> Iterator[list[Any]]:
    """The keys of the rows that meet the conditions, a step at a time."""
    query = select(key, size).where(*conditions).order_by(key).limit(STEP_ROWS)
    following = query
    while True:
        with database.read() as session:
            rows = sorted(map(tuple, fetch_all(session, following)))
        for step in in_steps(rows, lambda row: row[1]):
            yield [row[0] for row in step]
        if len(rows) < STEP_ROWS:
            return
        following = query.where(key > rows[-1][0])


def delete_in_steps(
    database: Database, key: Column, size: ColumnElement[int], *conditions: ColumnElement[bool]
) -> Iterator[int]:
    """Yields how many each transaction deleted."""
    for keys in steps_of(database, key, size, *conditions):
        with database.step(urgent=True) as session:
            deleting = delete(key.class_).where(among(session, key, keys), *conditions)
            count = session.connection().execute(deleting).rowcount
        yield count


def delete_keys(database: Database, key: Column, keys: Iterable[Any]) -> None:
    """Of small rows, in steps."""
    for step in in_chunks(keys, STEP_ROWS):
        with database.step(urgent=True) as session:
            session.connection().execute(delete(key.class_).where(among(session, key, step)))


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def _as_table(session: Session, table: type[Table], rows: Sequence[Mapping[str, Any]]) -> Subquery:
    columns = [table.__table__.c[name] for name in rows[0]]
    values = [list(row.values()) for row in rows]
    for place in (place for place, x in enumerate(columns) if isinstance(x.type, JSON)):
        for row in values:
            row[place] = row[place] if isinstance(row[place], str) else json.dumps(row[place])
    return _unpacked(session, columns, values)


def _unpacked(session: Session, columns: Sequence[Any], rows: list[list[Any]]) -> Subquery:
    content = literal(json.dumps(rows, ensure_ascii=False), Text)
    cells: list[ColumnElement[Any]]
    if is_sqlite(session):
        row = func.json_each(content).table_valued("value").c.value
        cells = [func.json_extract(row, f"$[{place}]") for place in range(len(columns))]
    else:
        row = func.json_array_elements(cast(content, JSON)).table_valued("value").c.value
        cells = [cast(row.op("->>")(place), x.type) for place, x in enumerate(columns)]
    return select(*(cell.label(x.name) for cell, x in zip(cells, columns, strict=True))).subquery()
