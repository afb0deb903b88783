"""Commands for unlabelled texts: store, label, group and count them."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handful.cli import display, files
from handful.cli.changes import CLEAN_HELP, Labels, Model, NoLabel, OutOfScope
from handful.cli.connection import AsJson, Name, Url, connect
from handful.core.errors import InputError

if TYPE_CHECKING:
    from handful.client import Client, Counts, StoredText

TextFile = Annotated[
    Path | None, typer.Argument(help="A table, or one text a line; - for standard input.")
]
TYPICAL_SHOWN, CHARACTERS_SHOWN = 3, 200
NO_LABEL = "(no label)"
NO_ANSWER = "(no answer)"


@files.reads_table(labelled=False)
def texts(
    reading: files.Reading,
    name: Name,
    file: TextFile = None,
    label: Annotated[str | None, typer.Option(help="List only those counted under this.")] = None,
    no_label: Annotated[bool, typer.Option("--no-label", help="List those that fit none.")] = False,
    abstain: Annotated[str | None, typer.Option(help="List by true, false or a reason.")] = None,
    search: Annotated[str | None, typer.Option(help="List only those that hold this.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="List at most so many.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Save all, answered: .csv, .xlsx, .jsonl or .parquet.")
    ] = None,
    erase: Annotated[list[str] | None, typer.Option(help="A text's id. Repeat it.")] = None,
    erase_all: Annotated[bool, typer.Option("--erase-all", help="Erase every one.")] = False,
    erase_matching: Annotated[
        bool, typer.Option("--erase-matching", help="Erase all that the filters would list.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only count what --erase-all or --erase-matching would."),
    ] = False,
    keep_repeats: Annotated[
        bool, typer.Option("--keep-repeats", help="Also store the rows that are stored already.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store a file's unlabelled texts, or list, save or erase the stored ones."""
    filters: dict[str, Any] = {"label": label, "abstain": abstain, "search": search}
    filters["no_label"] = no_label or None
    files.check_reading(reading, file)
    filtered = any(filters.values())
    if sum(map(bool, (file, output, erase, erase_all, filtered or limit))) > 1:
        raise InputError("Do one at a time: add a file, list, save with --output, or erase.")
    if erase_matching and (limit or not filtered):
        raise InputError("--erase-matching needs a filter, such as --search, and no --limit.")
    in_bulk = erase_all or erase_matching
    if (dry_run and not in_bulk) or (keep_repeats and not file):
        raise InputError(
            "--dry-run needs --erase-all or --erase-matching, and --keep-repeats a FILE."
        )
    with connect(url) as client:
        if dry_run:
            typer.echo(f"Would erase: {_matching(client, name, filters):,}")
        elif file:
            with files.readable(file) as source, display.building(name) as watch:
                added = client.add_texts(
                    name, source, keep_repeats=keep_repeats, watch=watch, **reading
                )
            display.show_state(client, added, as_json)
        elif erase or in_bulk:
            if in_bulk and sys.stdin.isatty():
                question = f"Erase {_matching(client, name, filters):,} stored texts of {name}?"
                typer.confirm(question, abort=True, err=True)
            with display.building(name) as watch:
                removed = client.remove_texts(
                    name, erase or (), all=erase_all, watch=watch, **filters
                )
            typer.echo(f"Erased: {removed.erased:,}", err=True)
            display.show_state(client, removed, as_json)
        elif output:
            with display.progress("Labelling") as watch:
                client.download_texts(name, output, watch=watch)
            typer.echo(output)
        else:
            with display.progress("Labelling") as watch:
                found = client.texts(name, watch=watch, **filters)
                listed = list(islice(found, limit))
            _show_texts(listed, as_json)


def suggest(
    name: Name,
    count: Annotated[int, typer.Option(min=1)] = 10,
    label: Annotated[str | None, typer.Option(help="Only likely examples of this.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the stored texts that are most worth labelling, for `handful label`."""
    with connect(url) as client:
        found = client.suggest(name, count=count, label=label)
    if as_json:
        display.show_json(found)
    elif not found:
        typer.echo("Every stored text is labelled or skipped.", err=True)
    else:
        rows = ((x.id, x.suggested, x.reason, x.text) for x in found)
        display.show_table(["id", "suggested", "reason", "text"], rows)


def label(
    name: Name,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Of stored texts.")],
    labels: Labels = None,
    none: NoLabel = False,
    out_of_scope: OutOfScope = False,
    skip: Annotated[bool, typer.Option("--skip", help="Do not suggest them again.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last label or skip back.")] = False,
    overwrite: Annotated[
        bool | None,
        typer.Option(
            help="Relabel even another person's examples, or else none.",
            show_default="all but another person's",
        ),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make stored texts examples, or skip them."""
    if bool(labels) + none + out_of_scope + skip + undo != 1:
        raise InputError("Give one of --as, --none, --out-of-scope, --skip and --undo.")
    verdict: dict[str, Any] = {"out_of_scope": out_of_scope, "skip": skip, "undo": undo}
    verdict |= {"labels": [] if none else labels or None, "overwrite": overwrite}
    with connect(url) as client:
        with display.building(name) as watch:
            classifier = client.label_texts(name, [{"id": x, **verdict} for x in ids], watch=watch)
        display.show_state(client, classifier, as_json)


@files.reads_table(labelled=False)
def topics(
    reading: files.Reading,
    file: TextFile = None,
    classifier: Annotated[
        str | None, typer.Option(help="Group its stored texts that no label fits, not a file's.")
    ] = None,
    count: Annotated[int | None, typer.Option(min=2, help="The most groups to make.")] = None,
    model: Model = None,
    clean: Annotated[bool, typer.Option("--clean", help=CLEAN_HELP)] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Group texts by what they are about."""
    files.check_reading(reading, file)
    options = reading | {"count": count, "model": model, "clean": clean}
    if bool(file) == bool(classifier) or (classifier and (model or clean)):
        raise InputError("Give a FILE, or else --classifier, which has its own model and cleaning.")
    with connect(url) as client, display.progress("Grouping") as watch:
        if file:
            with files.readable(file) as source:
                job = client.topics(source, watch=watch, **options)
        else:
            job = client.missing_topics(str(classifier), count, watch=watch)
    display.warn(job.warnings)
    if as_json:
        display.show_json(job.groups or [])
        return
    for group in job.groups or []:
        words = display.printable(", ".join(group.words))
        typer.echo(f"{group.size:,} texts ({group.share:.0%}){words and ': '}{words}")
        for x in group.typical[:TYPICAL_SHOWN]:
            shown = (x.id, x.text[:CHARACTERS_SHOWN])
            typer.echo("    " + display.printable("  ".join(filter(None, shown))))


@files.reads_table(labelled=False)
def count(
    reading: files.Reading,
    name: Name,
    file: TextFile = None,
    by: Annotated[
        list[str] | None, typer.Option(help="Also for each value of this column, or of two.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show each label's share of the stored texts, or of a file's."""
    files.check_reading(reading, file)
    with connect(url) as client, display.progress("Labelling") as watch:
        if file:
            with files.readable(file) as source:
                counts = client.count_file(name, source, by, watch=watch, **reading)
        else:
            counts = client.counts(name, by, watch=watch)
    if as_json:
        display.show_json(counts)
    else:
        _show_counts(counts, by)


def passages(
    found_by: Annotated[str, typer.Argument(help="The classifier whose stored texts are read.")],
    name: Annotated[str, typer.Argument(help="The classifier that labels their passages.")],
    by: Annotated[str | None, typer.Option(help="Also for each value of this column.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store one classifier's passages in another, and count them, such as sentiment by theme."""
    columns = [found_by, *filter(None, [by])]
    with connect(url) as client, display.progress("Labelling") as watch:
        client.store_passages(name, found_by, watch=watch)
        counts = client.counts(name, columns, watch=watch)
    if as_json:
        display.show_json(counts)
    else:
        _show_counts(counts, columns)


def _matching(client: "Client", name: str, filters: dict[str, Any]) -> int:
    if not any(filters.values()):
        return client.show(name).texts
    with display.progress("Labelling") as watch:
        return sum(1 for _ in client.texts(name, watch=watch, **filters))


def _show_texts(found: "list[StoredText]", as_json: bool) -> None:
    def row(text: "StoredText") -> tuple[object, ...]:
        if said := text.labelling:
            return text.id, "; ".join(said.labels) or NO_LABEL, "confirmed", None, text.text
        if (x := text.prediction) is None:
            return text.id, None, None, None, text.text
        given = x.label if x.labels is None else "; ".join(x.labels)
        given = {"out_of_scope": NO_LABEL, "non_answer": NO_ANSWER}.get(x.abstain or "", given)
        return text.id, given, display.percent(x.confidence), x.abstain, text.text

    if as_json:
        display.show_json(found)
    else:
        display.show_table(["id", "label", "confidence", "abstain", "text"], map(row, found))


def _show_counts(counts: "Counts", by: list[str] | None) -> None:
    typer.echo(f"Texts: {counts.texts:,}, of which {counts.checked:,} checked")
    estimated, rows = counts.no_label.estimate is not None, []
    for value, part in [("(all)", counts), *((x.value or "(blank)", x) for x in counts.segments)]:
        named = [(x.name, x) for x in part.labels]
        if part.parents:
            named = display.as_tree(
                [*((display.branch_name(x.name), x) for x in part.parents), *named]
            )
        shares = [*named, (NO_LABEL, part.no_label)]
        for name, x in shares + [(NO_ANSWER, part.non_answers)] * bool(
            counts.non_answers.predicted
        ):
            row = [*[value] * bool(by), name]
            if y := x.estimate:
                row += [f"{y.value:.1%}", f"{y.low:.1%} to {y.high:.1%}"]
            rows.append([*row, f"{x.predicted:,}", f"{x.share:.1%}"])
    header = [*["segment"] * bool(by), "label", *["estimate", "90% interval"] * estimated]
    display.show_table([*header, "raw count", "raw share"], rows)
    _show_means(counts)
    display.warn(filter(None, [counts.note]))


def _show_means(counts: "Counts") -> None:
    start = counts.first_number or 0
    title = "Mean level, from 0" if counts.first_number is None else "Mean"
    for value, part in [("", counts), *((x.value or "(blank)", x) for x in counts.segments)]:
        if mean := part.mean:
            figure = f"{start + mean.predicted:.2f} as counted"
            if x := mean.estimate:
                low, high = start + x.low, start + x.high
                figure = f"{start + x.value:.2f} (90% interval {low:.2f} to {high:.2f}), {figure}"
            typer.echo(display.printable(f"{title}{value and f', {value}'}: {figure}"))
