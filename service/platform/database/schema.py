"""Bring the database's schema up to date."""

from collections.abc import Callable

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import exc, func, select

from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import SetupError, UnavailableError

MIGRATION_LOCK = int.from_bytes(b"handful")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "handful.migrations:.")
    return config


def migrate(database: Database) -> None:
    """All or nothing, and safe when several processes start at once: they take turns."""
    config = alembic_config()
    # Migrations add the steps that cannot run inside a transaction.
    after_commit = config.attributes["after_commit"] = list[Callable[[], None]]()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    try:
        with database.write(urgent=True) as session:
            connection = config.attributes["connection"] = session.connection()
            if connection.dialect.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            current = MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise SetupError(
                    f"The database at {database.location} has schema {current}, from a newer "
                    "Handful. Upgrade Handful, or restore the backup from before the upgrade."
                )
            command.upgrade(config, "head")
    except (UnavailableError, exc.DBAPIError) as error:
        cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
        raise SetupError(f"The database at {database.location} cannot be used: {cause}") from error
    for step in after_commit:
        step()
