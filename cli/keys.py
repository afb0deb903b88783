"""Commands that manage API keys, directly in the database."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handful.cli import display
from handful.cli.service import DataDir

if TYPE_CHECKING:
    from handful.service.platform.database.transactions import Database

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    tenant: Annotated[str, typer.Option(help="Classifiers made without keys belong to `default`.")],
    scope: Annotated[Literal["predict", "read", "label", "write", "admin"], typer.Option()],
    name: Annotated[
        str | None,
        typer.Option(help="Whose it is, as the audit trail will say.", show_default="its id"),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again, and from now on the server needs keys."""
    from handful.service.access import create_key

    with _database(data_dir) as database:
        typer.echo(create_key(database, tenant, scope, name=name))
        typer.echo(f"Stored in {database.location}.", err=True)


@app.command("list")
def list_(data_dir: DataDir = None) -> None:
    """Show each key's id, name, tenant, scope and dates."""
    from handful.service.access import list_keys

    rows = []
    with _database(data_dir) as database:
        for key in list_keys(database):
            dates = (f"{x:%Y-%m-%d %H:%M}" if x else "" for x in (key.created_at, key.revoked_at))
            rows.append([key.id, key.tenant, key.scope, *dates, key.name])
    display.show_table(["id", "tenant", "scope", "created", "revoked", "name"], rows)


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="Its id, or the key itself.")], data_dir: DataDir = None
) -> None:
    """Revoke a key. Every replica refuses it within a second."""
    from handful.service.access import revoke_key

    with _database(data_dir) as database:
        typer.echo(f"Revoked {revoke_key(database, key)}.", err=True)


def _database(data_dir: Path | None) -> AbstractContextManager["Database"]:
    from handful.service.platform.settings import load_settings
    from handful.service.startup import open_database

    return open_database(load_settings(data_dir=data_dir))
