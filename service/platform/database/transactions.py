"""Transactions that behave alike on SQLite and PostgreSQL."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Insert,
    create_engine,
    event,
    exc,
    make_url,
    select,
    text,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.disk import SHRINKABLE, Disk
from handful.service.platform.database.pacing import Pacer
from handful.service.platform.database.silence import SilenceWatch
from handful.service.platform.database.tables import ChangeCounter, Table
from handful.service.platform.database.write_ahead_log import LogEraser
from handful.service.platform.errors import DiskFullError, SetupError, UnavailableError
from handful.service.platform.settings import Settings

logger = logging.getLogger(__name__)

SQLITE_FILE = "handful.db"
SQLITE_PATIENCE_SECONDS = 30
SQLITE_SIZE = text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
POSTGRES_OPTIONS = {
    # Notice a server that has vanished in seconds rather than TCP's minutes.
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "prepare_threshold": None,  # Behind a pooler, the next statement meets another connection.
}


class Database:
    """Owns a connection pool; call `close`."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.location = url.set(query={}).render_as_string(hide_password=True)
        self._engine = _sqlite(url) if url.get_backend_name() == "sqlite" else _postgres(url)
        self._reader = self._engine
        if url.get_backend_name() == "postgresql":
            self._reader = self._engine.execution_options(isolation_level="REPEATABLE READ")
        self._eraser = LogEraser(str(url.database)) if url.drivername == "sqlite" else None
        self._disk = Disk(Path(str(url.database))) if url.drivername == "sqlite" else None
        self._writer = self._engine.execution_options(writes=True)
        self._unzeroing_writer = self._writer.execution_options(secure_delete="FAST")
        self._pacer = Pacer() if url.drivername == "sqlite" else None

        self.after_change: list[Callable[[int], None]] = []
        """Told the change counter's new value, once a change is committed."""

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent snapshot."""
        with self._transaction(self._reader) as session:
            yield session

    @contextmanager
    def write(self, *, urgent: bool = False) -> Iterator[Session]:
        """Commits unless the block raises.

        An `urgent` write is small or frees room, and is tried even on a full disk.
        """
        if not urgent:
            self.check_room()
        with (
            self._disk.urgently() if self._disk and urgent else nullcontext(False) as unzeroed,
            self._transaction(self._unzeroing_writer if unzeroed else self._writer) as session,
        ):
            yield session
            if self._disk and not urgent:
                session.flush()
                self._disk.check_growth(session.execute(SQLITE_SIZE).scalar_one())
        audit.note_write()

    def pacing(self) -> AbstractContextManager[None]:
        return self._pacer or nullcontext()

    @contextmanager
    def step(self, *, urgent: bool = False) -> Iterator[Session]:
        """One of the many short writes that make up a long one."""
        with self.pacing(), self.write(urgent=urgent) as session:
            yield session

    def check_room(self) -> None:
        if self._disk and not self._disk.has_room():
            raise DiskFullError

    @contextmanager
    def change(self, *, erases: bool = False, urgent: bool = False) -> Iterator[Session]:
        """A write that replicas must hear of. `erases` says that it may remove users' texts."""
        with self.write(urgent=urgent) as session:
            yield session
            audit.settle(session)
            session.flush()
            # Every change wants this row, so it is locked last and briefly.
            raised = update(ChangeCounter).values(changes=ChangeCounter.changes + 1)
            changes = session.execute(raised.returning(ChangeCounter.changes)).scalar_one()
        for listener in self.after_change:
            listener(changes)
        if erases:
            self.empty_journal()

    def empty_journal(self) -> None:
        """After users' texts have been removed, since SQLite's journal still holds them."""
        if self._eraser:
            self._eraser.erase()

    def copy_to(self, file: Path) -> None:
        """One snapshot, however busy the writers are."""
        if self._engine.dialect.name != "sqlite":
            raise SetupError("HANDFUL_DATABASE_URL names PostgreSQL. Back that up with pg_dump.")
        if file.exists():
            raise SetupError(f"{file} exists already. Name a new file.")
        partial = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            partial.touch(0o600)
            with closing(self._engine.raw_connection()) as connection:
                connection.cursor().execute("VACUUM INTO ?", [str(partial)])
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            partial.replace(file)
        except (OSError, sqlite3.Error) as error:
            partial.unlink(missing_ok=True)
            raise SetupError(f"{file} cannot be written: {error}.") from error

    def close(self) -> None:
        if self._eraser:
            self._eraser.close()
        self._engine.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Session]:
        try:
            with Session(engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if self._disk:
                self._disk.raise_if_full(getattr(error, "orig", None))
            transient = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
            if isinstance(error, transient) or getattr(error, "connection_invalidated", False):
                raise UnavailableError(ErrorCode.database_unavailable(), 2) from error
            raise


def change_counter(session: Session) -> int:
    return session.execute(select(ChangeCounter.changes)).scalar_one()


def insert_if_absent(session: Session, table: type[Table], **values: Any) -> bool:
    """Whether the row was inserted. Of several that race, one is."""
    statement = inserting_if_absent(session, table).values(**values)
    return session.execute(statement.returning(*table.__table__.primary_key)).first() is not None


def inserting_if_absent(session: Session, table: type[Table]) -> Insert:
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    return insert(table).on_conflict_do_nothing()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise SetupError(
                f"The data folder {settings.data_dir} cannot be made: {error.strerror}. "
                "Choose another with --data-dir."
            ) from error
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError(
        "HANDFUL_DATABASE_URL must look like postgresql://user:password@host/name or "
        "sqlite:///file. Percent-encode any special characters in the password."
    )


def _postgres(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={key: x for key, x in POSTGRES_OPTIONS.items() if key not in url.query},
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=15,
    )
    watch = SilenceWatch()

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, _: object, parameters: dict[str, Any]) -> Any:
        return watch.connect(parameters)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A process paused inside a transaction must not keep its locks. It is set for each one,
        # since a pooler refuses it at the start and hands connections round.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")

    return engine


def _sqlite(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": SQLITE_PATIENCE_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # SQLite has no row locks: a writer takes the whole database before its first read.
        options = connection.get_execution_options()
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")
        if options.get("writes"):
            erasing = options.get("secure_delete", "ON")
            connection.exec_driver_sql(f"PRAGMA secure_delete = {erasing}").close()

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # The switch ignores the busy timeout, so processes that open a new file together collide.
    deadline = time.monotonic() + SQLITE_PATIENCE_SECONDS
    while True:
        try:
            if not connection.execute("PRAGMA page_count").fetchone()[0]:
                connection.execute(SHRINKABLE)  # The switch writes the header, which settles this.
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
