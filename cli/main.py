"""The `handful` command. Each subcommand imports what it needs, so `--help` is instant."""

import io
import sys

import typer

from handful.cli import (
    changes,
    classifiers,
    keys,
    monitoring,
    saved,
    service,
    texts,
    trainer,
    versions,
)
from handful.core.errors import HandfulError

app = typer.Typer(
    help="Text classifiers from a handful of examples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(service.app)
app.add_typer(classifiers.app)
app.add_typer(changes.app)
app.add_typer(texts.app)
app.add_typer(monitoring.app)
app.add_typer(versions.app)
app.add_typer(saved.app)
app.add_typer(keys.app, name="keys")
app.add_typer(trainer.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels may lie beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except HandfulError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
