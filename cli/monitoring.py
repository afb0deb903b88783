"""Commands for a classifier in production: its log, feedback and statistics."""

import sys
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from handful.cli import display
from handful.cli.changes import Labels, NoLabel, OutOfScope
from handful.cli.connection import AsJson, Name, Url, connect
from handful.core.errors import InputError

if TYPE_CHECKING:
    from handful.client.monitoring import Figures, LoggedPrediction

Time = Annotated[str | None, typer.Option(help="A date or a time, in UTC unless it names a zone.")]
Version = Annotated[int | None, typer.Option(min=1, help="Only this version's predictions.")]
CHARACTERS_SHOWN = 200


def log(
    name: Name,
    share: Annotated[float, typer.Option(help="Of the predictions, chosen at random.")] = 1,
    texts: Annotated[bool, typer.Option(help="Keep their texts.")] = True,
    keep_days: Annotated[float, typer.Option(help="Then an entry is deleted.")] = 30,
    off: Annotated[bool, typer.Option("--off", help="Stop logging.")] = False,
    url: Url = None,
) -> None:
    """Log a classifier's predictions from now on."""
    setting = None if off else {"share": share, "texts": texts, "keep_days": keep_days}
    with connect(url) as client:
        client.update(name, log=setting)
    kept = f"{'with' if texts else 'without'} their texts, for {keep_days:g} days"
    typer.echo("The log is off." if off else f"Logging {100 * share:g}% of predictions, {kept}.")


def predictions(
    name: Name,
    since: Time = None,
    until: Time = None,
    version: Version = None,
    label: str | None = None,
    abstain: Annotated[str | None, typer.Option(help="true, false or a reason.")] = None,
    feedback: Annotated[str | None, typer.Option(help="true, false, right or wrong.")] = None,
    search: str | None = None,
    input_id: str | None = None,
    limit: Annotated[int, typer.Option(min=1, help="List or store about so many.")] = 100,
    store: Annotated[bool, typer.Option("--store", help="Copy them to the stored texts.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="Erase all that match.")] = False,
    erase_all: Annotated[bool, typer.Option("--erase-all", help="Erase the whole log.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count those that would be erased.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List logged predictions, newest first, or store their texts, or erase them."""
    filters: dict[str, Any] = {"since": since, "until": until, "version": version, "label": label}
    filters |= {"abstain": abstain, "feedback": feedback, "search": search, "input_id": input_id}
    filtered = any(x is not None for x in filters.values())
    if store + erase + erase_all > 1 or (erase and not filtered) or (erase_all and filtered):
        raise InputError("Give --store, or --erase with a filter, or --erase-all with none.")
    if dry_run and not (erase or erase_all):
        raise InputError("--dry-run counts what --erase or --erase-all would erase. Give one.")
    with connect(url) as client:
        erasing = partial(client.erase_predictions, name, all=erase_all, **filters)
        if dry_run:
            typer.echo(f"Would erase: {erasing(dry_run=True):,}")
        elif erase or erase_all:
            if erase_all and sys.stdin.isatty():
                question = f"Erase all {erasing(dry_run=True):,} logged predictions of {name}?"
                typer.confirm(question, abort=True, err=True)
            typer.echo(f"Erased: {erasing():,}")
        elif store:
            with display.building(name) as watch:
                classifier = client.store_logged_texts(name, limit, watch=watch, **filters)
            display.show_state(client, classifier, as_json)
        else:
            _show_logged(list(islice(client.predictions(name, **filters), limit)), as_json)


def review(
    name: Name,
    count: Annotated[int, typer.Option(min=1)] = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the predictions that most need `handful feedback`, and some at random."""
    with connect(url) as client:
        _show_logged(client.review(name, count), as_json)


def feedback(
    name: Name,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Of logged predictions.")],
    labels: Labels = None,
    none: NoLabel = False,
    out_of_scope: OutOfScope = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take earlier feedback back.")] = False,
    learn: Annotated[bool, typer.Option("--learn", help="Also make them examples.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another person's feedback.")
    ] = False,
    url: Url = None,
) -> None:
    """Say what the right answer to logged predictions was."""
    if bool(labels) + none + out_of_scope + undo != 1:
        raise InputError("Give one of --as, --none, --out-of-scope and --undo.")
    verdict = {
        "labels": [] if none else labels or None,
        "out_of_scope": out_of_scope,
        "undo": undo,
        "learn": learn,
        "overwrite": overwrite,
    }
    with connect(url) as client, display.building(name) as watch:
        client.feedback(name, [{"prediction": x, **verdict} for x in ids], watch=watch)
    typer.echo(f"Recorded: {len(ids):,}", err=True)


def stats(
    name: Name,
    by: Literal["hour", "day", "week", "version"] = "day",
    since: Time = None,
    until: Time = None,
    version: Version = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the log's figures, and any alerts."""
    with connect(url) as client:
        period = "day" if by == "version" else by
        found = client.stats(name, period, since=since, until=until, version=version)
    if as_json:
        display.show_json(found)
        return
    if not found.periods:
        typer.echo(f"Nothing is logged. `handful log {name}` turns the log on.", err=True)
        return
    shape = "%Y-%m-%d %H:%M" if by == "hour" else "%Y-%m-%d"
    rows = [(x.start.strftime(shape), *_figures(x)) for x in found.periods]
    rows = [(str(x.version), *_figures(x)) for x in found.versions] if by == "version" else rows
    header = [by, "predictions", "commonest", "confidence", "abstained", "feedback", "accuracy"]
    display.show_table(header, rows)
    for alert in found.alerts:
        typer.echo(display.printable(f"Alert: {alert.message} {alert.advice}"))
        for text in filter(None, (x.text for x in alert.examples)):
            typer.echo("    " + display.printable(text[:CHARACTERS_SHOWN]))


def _figures(x: "Figures") -> tuple[str, ...]:
    commonest = ", ".join(
        f"{name} {n / x.predictions:.0%}" for name, n in islice(x.labels.items(), 3)
    )
    accuracy, unbiased = "", x.accuracy if x.random else x.random_accuracy
    if shown := unbiased or x.accuracy:
        basis = "random" if unbiased else "not random"
        accuracy = f"{shown.value:.0%} ({shown.low:.0%} to {shown.high:.0%}), {basis}"
    abstained = sum(x.abstained.values()) / x.predictions
    shares = map(display.percent, (x.confidence, abstained))
    return f"{x.predictions:,}", commonest, *shares, f"{x.feedback:,}", accuracy


def _show_logged(found: "list[LoggedPrediction]", as_json: bool) -> None:
    def row(x: "LoggedPrediction") -> tuple[object, ...]:
        given = x.label if x.labels is None else "; ".join(x.labels)
        note = x.reason or (x.feedback and ("right" if x.feedback.right else "wrong"))
        return x.id, given, display.percent(x.confidence), x.abstain, note, x.text

    if as_json:
        display.show_json(found)
    else:
        display.show_table(
            ["id", "label", "confidence", "abstain", "note", "text"], map(row, found)
        )
