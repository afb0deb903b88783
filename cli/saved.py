"""Commands that move a saved classifier between a folder and a server."""

from pathlib import Path
from typing import Annotated

import typer

from handful.cli import display
from handful.cli.classifiers import Prune, Version
from handful.cli.connection import AsJson, Name, Url, connect


def send(
    name: Name,
    folder: Annotated[Path, typer.Argument(help="What `HandfulClassifier.save` or `fetch` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="If the name is taken.")] = False,
    prune: Prune = False,
    rebuild_on: Annotated[
        str | None, typer.Option(help="Build it from its examples, on this model of the server's.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Serve a saved classifier, with the answers that it gave."""
    with connect(url) as client, display.building(name) as watch:
        sent = client.send(
            name, folder, replace=replace, prune=prune, rebuild_on=rebuild_on, watch=watch
        )
        display.show_state(client, sent, as_json)


def fetch(
    name: Name,
    folder: Annotated[Path | None, typer.Argument(show_default="NAME")] = None,
    version: Version = None,
    url: Url = None,
) -> None:
    """Save a version as a folder, for `HandfulClassifier.load` or `send`."""
    folder = folder or Path(Path(name).name)
    with connect(url) as client, display.MESSAGES.status("Downloading"):
        client.fetch(name, folder, version=version)
    typer.echo(folder)
