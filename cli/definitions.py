"""Apply definitions that are kept as files, and show what a definition changes."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Url, connect

if TYPE_CHECKING:
    from handful.client import Applied, Changes, DryRun

HELD = 4
"""The exit status if a classifier's newest version does not serve."""


def apply(
    source: Annotated[Path, typer.Argument(help="A definition, or a folder of .json files.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the difference.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also remove the examples that people added.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make classifiers match their definitions. It exits with 4 if a new version is held.

    `handful export NAME --examples` writes a definition.
    """
    if unread := [x.name for x in sorted(source.glob("*.y*ml"))]:
        display.warn([f"Definitions are JSON, so these are left out: {', '.join(unread)}."])
    found = []
    with connect(url) as client:
        for planned in client.apply(source, prune=prune, dry_run=True):
            if not as_json:
                _show_plan(planned, dry_run=dry_run)
            if dry_run:
                found.append(planned)
                continue
            with display.building(planned.name) as watch:
                found += client.apply(planned.file, prune=prune, watch=watch)
            if (classifier := found[-1].classifier) and not as_json:
                typer.echo(f"  Version {classifier.version} serves.")
                display.warn(classifier.warnings)
    if as_json:
        typer.echo(json.dumps(list(map(_plain, found)), indent=2))
    held = [(x.name, x.classifier.waiting) for x in found if x.classifier and x.classifier.waiting]
    for name, waiting in held:
        typer.echo(f"{name}: version {waiting.version} is held. {waiting.reason}", err=True)
    if held:
        raise typer.Exit(HELD)


def show_dry_run(found: "DryRun", as_json: bool) -> None:
    if as_json:
        display.show_json(found)
        return
    verb = "created" if found.creates else "replaced"
    typer.echo(f"{found.name} would be {verb}. Nothing was changed.")
    for line in (*_differences(found.changes), *_left_alone(found.changes)):
        typer.echo(line)


def _show_plan(planned: "Applied", *, dry_run: bool) -> None:
    lines, verb = _differences(planned.changes), "created" if planned.creates else "changed"
    state = f"{'would be' if dry_run else 'to be'} {verb}" if lines else "unchanged"
    typer.echo(f"{planned.name}: {state}")
    for line in (*lines, *_left_alone(planned.changes)):
        typer.echo(f"  {line}")


def _differences(x: "Changes") -> list[str]:
    return _lines(
        {
            "Examples added": x.added,
            "Examples relabelled": x.relabelled,
            "Examples removed": x.removed,
            "Labels added": ", ".join(x.labels_added),
            "Labels removed": ", ".join(x.labels_removed),
            "Labels renamed": ", ".join(f"{old} to {new}" for old, new in x.labels_renamed.items()),
            "Descriptions changed": ", ".join(x.labels_described),
            "Texts added or replaced": x.texts,
            "Options changed": ", ".join(x.options),
            **{name: display.worded(change) for name, change in x.settings.items()},
        }
    )


def _left_alone(x: "Changes") -> list[str]:
    return _lines(
        {
            "Examples unchanged": x.unchanged,
            "Examples that people added, kept": x.kept,
            "Examples left out, since a person labelled them otherwise": x.overruled,
        }
    )


def _lines(values: dict[str, object]) -> list[str]:
    return [f"{title}: {display.printable(value)}" for title, value in values.items() if value]


def _plain(x: "Applied") -> dict[str, object]:
    found = {"file": str(x.file), "name": x.name, "creates": x.creates}
    built = x.classifier and display.plain(x.classifier)
    return found | {"changes": display.plain(x.changes), "classifier": built}
