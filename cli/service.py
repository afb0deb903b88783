"""Commands that run the service."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None, typer.Option(help="The SQLite database's folder.", show_default="handful-data")
]


def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda[:N].")] = None,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Listen beyond loopback though there are no keys.")
    ] = False,
) -> None:
    """Migrate the database and serve the API."""
    from handful.service.platform.settings import load_settings

    settings = load_settings(
        host=host, port=port, data_dir=data_dir, device=device, no_auth=no_auth or None
    )
    from handful.service import processes

    processes.serve(settings)


def worker(data_dir: DataDir = None) -> None:
    """Build classifiers for servers that share this database and Redis."""
    from handful.service.platform.settings import load_settings

    settings = load_settings(data_dir=data_dir)
    from handful.service import processes

    processes.work(settings)


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date."""
    from handful.service.platform.settings import load_settings
    from handful.service.startup import open_database

    with open_database(load_settings(data_dir=data_dir)) as database:
        typer.echo(f"{database.location} is up to date.", err=True)


def backup(
    file: Annotated[Path, typer.Argument(help="A new file for the copy.")], data_dir: DataDir = None
) -> None:
    """Copy the SQLite database as it is at one moment. The server may go on working."""
    from handful.service.platform.settings import load_settings
    from handful.service.startup import back_up

    back_up(load_settings(data_dir=data_dir), file)
    typer.echo(f"Wrote {file}.", err=True)
