"""Commands that test, compare and promote a classifier's versions."""

# ruff: noqa: PT028  (`test_set` is a command, not a test.)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handful.cli import display, files
from handful.cli.changes import Policy
from handful.cli.classifiers import Version
from handful.cli.connection import AsJson, Name, Url, connect
from handful.core.errors import InputError

if TYPE_CHECKING:
    from handful.client import Report
    from handful.client.versions import Changed

FILE_HELP = "Labelled texts, read as examples are; - for standard input."
ROWS_SHOWN = 20


@files.reads_table(labelled=True)
def evaluate_classifier(
    reading: files.Reading,
    name: Name,
    file: Annotated[Path, typer.Argument(help=FILE_HELP)],
    version: Version = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Score one of your classifiers on a labelled file, and list its mistakes."""
    with connect(url) as client, files.readable(file) as source:
        found = client.evaluate(name, source, version=version, **reading)
    if as_json:
        display.show_json(found)
    else:
        _show_evaluation(name, found)


@files.reads_table(labelled=True)
def test_set(
    reading: files.Reading,
    name: Name,
    file: Annotated[Path | None, typer.Argument(help=FILE_HELP)] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Erase the stored one.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store the test set that every version is scored on, or describe it."""
    if file and erase:
        raise InputError("Give a FILE or --erase, not both.")
    files.check_reading(reading, file)
    with connect(url) as client:
        if erase:
            client.delete_test_set(name)
        if file:
            with files.readable(file) as source, display.progress("Scoring") as watch:
                found = client.store_test_set(name, source, watch=watch, **reading)
        else:
            found = client.test_set(name)
    if as_json:
        display.show_json(found)
    else:
        typer.echo(f"Test rows: {found.count:,}")
        display.warn(found.warnings)


def versions(
    name: Name,
    keep: Annotated[int | None, typer.Option(min=1, help="Never prune this version.")] = None,
    release: Annotated[int | None, typer.Option(min=1, help="Stop keeping this one.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List a classifier's versions, with their accuracy on the test set."""
    with connect(url) as client:
        for number, kept in ((release, False), (keep, True)):
            if number:
                client.keep(name, number, kept)
        found = client.versions(name)
    if as_json:
        display.show_json(found)
        return
    rows = (
        (
            x.version,
            f"{x.created_at:%Y-%m-%d %H:%M}",
            sum(label.examples for label in x.labels),
            x.test and f"{x.test.plain_accuracy.value:.1%}",
            x.author,
            " ".join(filter(None, ["Serving." * x.serving, "Kept." * x.kept, x.held])),
        )
        for x in found
    )
    display.show_table(["version", "made (UTC)", "examples", "accuracy", "author", "note"], rows)


def compare(
    name: Name,
    a: Annotated[
        int | None, typer.Argument(min=1, show_default="the one that serves, or the one before B")
    ] = None,
    b: Annotated[int | None, typer.Argument(min=1, show_default="the newest")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Compare two versions on the test set. The exit code is 1 if B is clearly worse than A."""
    with connect(url) as client:
        if b is None:  # Or a job would judge the version from before its own edit.
            with display.building(name) as watch:
                client.wait(name, watch=watch)
        with display.progress("Scoring") as watch:
            found = client.compare(name, a, b, watch=watch)
    if as_json:
        display.show_json(found)
    else:
        typer.echo(f"{found.summary}\nRows fixed: {found.fixed:,}. Rows broken: {found.broken:,}.")
        if found.changed:
            header = ["outcome", "text", "truth", f"version {found.a}", f"version {found.b}"]
            display.show_table(header, map(_cells, found.changed[:ROWS_SHOWN]))
        if more := len(found.changed[ROWS_SHOWN:]):
            typer.echo(f"--json lists the other {more:,}.")
    if found.verdict == "worse":
        raise typer.Exit(1)


def promote(
    name: Name,
    version: Annotated[int | None, typer.Argument(min=1, show_default="the newest")] = None,
    policy: Annotated[
        Policy | None,
        typer.Option(help="Set how later versions are promoted, instead of promoting one."),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Serve a version, whatever held it back."""
    if policy and version:
        raise InputError("Give a VERSION or --policy, not both.")
    with connect(url) as client:
        found = client.update(name, promote=policy) if policy else client.promote(name, version)
        display.show_state(client, found, as_json)


def _cells(row: "Changed") -> list[str]:
    answers = {"truth": row.truth, "a": row.a, "b": row.b}
    shown = (
        "(out of scope)" if x in row.out_of_scope else "; ".join(y) for x, y in answers.items()
    )
    return [row.outcome, row.text, *shown]


def _show_evaluation(name: str, found: "Report") -> None:
    typer.echo(f"{name}, version {found.version}, on {found.tested:,} texts")
    display.show_accuracy(found, estimated=False)
    labels = (
        (x.name, x.tested, *map(display.percent, (x.precision, x.recall, x.f1)))
        for x in found.labels
    )
    display.show_table(["label", "texts", "precision", "recall", "F1"], labels)
    extra = found.model_extra or {}
    if count := extra["mistake_count"]:
        typer.echo(f"Mistakes: {count:,}" + f", the first {ROWS_SHOWN} here" * (count > ROWS_SHOWN))
        rows = (
            (x["text"], "; ".join(x["truth"]), "; ".join(given.get("labels", [given["label"]])))
            for x in extra["mistakes"][:ROWS_SHOWN]
            for given in [x["prediction"]]
        )
        display.show_table(["text", "truth", "predicted"], rows)
    display.warn(extra["warnings"])
