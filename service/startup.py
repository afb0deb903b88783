"""What every command does first. It does not import torch, so managing keys is quick."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from handful.service.access import create_key
from handful.service.platform.callers import DEFAULT_TENANT
from handful.service.platform.database.schema import migrate
from handful.service.platform.database.transactions import SQLITE_FILE, Database
from handful.service.platform.errors import SetupError
from handful.service.platform.settings import Settings


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """Migrated, and holding the admin key if the environment names one."""
    with closing(Database(settings)) as database:
        migrate(database)
        if settings.admin_key:
            create_key(
                database,
                DEFAULT_TENANT,
                "admin",
                settings.admin_key.get_secret_value(),
                name="admin",
            )
        yield database


def back_up(settings: Settings, file: Path) -> None:
    """Without migrating, so that a backup before an upgrade opens in the old release."""
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        raise SetupError(f"{settings.data_dir} holds no database. Name the server's --data-dir.")
    with closing(Database(settings)) as database:
        database.copy_to(file)
