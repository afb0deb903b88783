"""The command that erases a person."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Url, connect

if TYPE_CHECKING:
    from handful.client import Erasure


def erase(
    search: Annotated[
        str | None, typer.Argument(help="A name, an address or a number. Leave it out to be asked.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="An id of theirs. Repeat it for several.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it finds.")] = False,
    retire_unchecked: Annotated[
        bool,
        typer.Option(
            "--retire-unchecked", help="Also the versions built from texts removed since."
        ),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Erase one person from all your classifiers and files, and rebuild what learned from them."""
    if search is None and not ids:  # A prompt keeps it out of the shell's history.
        search = typer.prompt("Phrase", err=True)
    with connect(url) as client:
        asked = partial(client.erase, search, ids=ids or (), retire_unchecked=retire_unchecked)
        if dry_run:
            found = asked(dry_run=True)
        else:
            if not yes:
                typer.echo(_described(asked(dry_run=True), "Would erase"), err=True)
                typer.confirm("Erase these for good?", abort=True, err=True)
            with display.progress("Erasing") as watch:
                found = asked(watch=watch)
    display.warn(found.warnings)
    if as_json:
        return display.show_json(found)
    return typer.echo(_described(found, "Would erase" if dry_run else "Erased"))


def _described(found: "Erasure", verb: str) -> str:
    counts = [f"{kind.replace('_', ' ')}: {n:,}" for kind, n in found.erased.items() if n]
    lines = [f"{verb} {', '.join(counts) or 'nothing'}"]
    lines += [f"Versions of {name}: {', '.join(map(str, x))}" for name, x in found.retired.items()]
    lines += [f"  {x.classifier}, {x.kind}: {' '.join(x.text.split())}" for x in found.matches]
    return "\n".join(map(display.printable, lines))
