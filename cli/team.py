"""Commands that show who changed what, and what the server is at work on."""

from itertools import islice
from typing import Annotated, Literal

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Url, connect
from handful.cli.monitoring import Time

Classifier = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this classifier's.")]
Author = Annotated[str | None, typer.Option(help="Only those of the key with this name.")]
Limit = Annotated[int, typer.Option(min=1, help="List at most so many.")]
TIME = "%Y-%m-%d %H:%M:%S"


def audit(
    name: Classifier = None,
    author: Author = None,
    action: Annotated[str | None, typer.Option(help="Such as label.renamed, or label.")] = None,
    origin: Annotated[Literal["request", "automatic", "operator"] | None, typer.Option()] = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = 100,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List who changed what, newest first."""
    filters = {"author": author, "action": action, "origin": origin, "since": since, "until": until}
    with connect(url) as client:
        found = list(islice(client.audit(classifier=name, **filters), limit))
    if as_json:
        display.show_json(found)
        return
    rows = (
        (
            x.created_at.strftime(TIME),
            x.author if x.origin == "request" else f"{x.author or ''} ({x.origin})".strip(),
            x.classifier,
            x.action,
            "; ".join(
                f"{key} {display.worded(value)}" for key, value in x.details.items() if value != 0
            ),
        )
        for x in found
    )
    display.show_table(["time (UTC)", "who", "classifier", "action", "details"], rows)


def jobs(
    name: Classifier = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Such as build or batch. Repeat it.")
    ] = None,
    status: Annotated[
        list[str] | None, typer.Option(help="Such as running or failed. Repeat it.")
    ] = None,
    author: Author = None,
    limit: Limit = 100,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs that are waiting, running or lately finished, newest first."""
    with connect(url) as client:
        listed = client.jobs(classifier=name, kind=kind, status=status, author=author)
        found = list(islice(listed, limit))
    if as_json:
        display.show_json(found)
        return
    rows = (
        (
            x.id,
            x.created_at and x.created_at.strftime(TIME),
            x.kind,
            x.classifier,
            x.author,
            x.status,
            x.error if x.finished_at else display.how_far(x),
        )
        for x in found
    )
    display.show_table(
        ["id", "started (UTC)", "kind", "classifier", "author", "status", "note"], rows
    )
