"""Commands that make, use, show and delete classifiers."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from handful.cli import display, files, several
from handful.cli.changes import (
    CLEAN_HELP,
    ORDERED_HELP,
    LongText,
    Method,
    Model,
    Shares,
    parse_shares,
)
from handful.cli.connection import AsJson, Name, Url, connect
from handful.cli.definitions import show_dry_run
from handful.cli.questions import Question, QuestionLabels, UseReader, question_options
from handful.core.errors import InputError

Version = Annotated[int | None, typer.Option(min=1, show_default="the one that serves")]
Names = Annotated[
    str, typer.Argument(help="The classifier's name, or several with commas, as in team,urgency.")
]
Prune = Annotated[
    bool,
    typer.Option("--prune", help="With --replace: also remove the examples that people added."),
]


@files.reads_table(labelled=True)
def create(
    reading: files.Reading,
    context: typer.Context,
    name: Names,
    file: Annotated[
        Path | None, typer.Argument(help="A table or a tool's export; - for standard input.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A label by name, which needs no example. Repeat it.")
    ] = None,
    texts: Annotated[
        Path | None, typer.Option(help="A file of unlabelled texts to store and learn from.")
    ] = None,
    method: Method = None,
    model: Model = None,
    steps: Annotated[int | None, typer.Option(help="How long leopard adapts, up to 200.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="To read of each text or chunk.")] = None,
    long_text: LongText = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="A text may have several labels.")
    ] = False,
    single_label: Annotated[
        bool, typer.Option("--single-label", help="Even if the labels are lists.")
    ] = False,
    ordered: Annotated[bool, typer.Option("--ordered", help=ORDERED_HELP)] = False,
    label_shares: Shares = None,
    clean: Annotated[bool, typer.Option("--clean", help=CLEAN_HELP)] = False,
    question: Question = None,
    question_label: QuestionLabels = None,
    reader: UseReader = None,
    replace: Annotated[bool, typer.Option("--replace", help="If the name is taken.")] = False,
    prune: Prune = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --replace: only say what would change.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a classifier from a file of examples, or from the names of its labels.

    The options for reading a table apply to FILE, or without one to --texts. Several names make a
    classifier each, from the columns of those names or from one --label-column each.
    """
    if not (file or label or question):
        context.fail("Missing argument FILE. Give examples, or name each label with --label.")
    if multi_label and single_label:
        raise InputError("Give --multi-label or --single-label, not both.")
    if (prune or dry_run) and not replace:
        raise InputError("--prune and --dry-run apply when replacing. Give --replace too.")
    if (names := several.names_in(name)) and (label or texts or dry_run):
        raise InputError("--label, --texts and --dry-run are for one classifier. Give one name.")
    options: dict[str, Any] = {"method": method, "model": model, "steps": steps}
    options |= {
        "max_tokens": max_tokens,
        "long_text": long_text,
        "clean": clean or None,
        "ordered": ordered or None,
        "multi_label": False if single_label else multi_label or None,
        "label_shares": parse_shares(label_shares) if label_shares else None,
    }
    if not file and (columns := reading.get("field_column")):
        kinds = {name: kind for name, _, kind in (x.rpartition(":") for x in columns)}
        if not set(kinds.values()) <= {"text", "category", "number"}:
            raise InputError(
                "Without FILE, end each --field-column in :text, :category or :number."
            )
        options["fields"] = kinds
    options |= question_options(question, question_label) | {"reader": reader}
    options |= {"labels": label} | (reading if file else {})
    options = {key: value for key, value in options.items() if value is not None}
    with connect(url) as client, ExitStack() as stack:
        source, unlabelled = (x and stack.enter_context(files.readable(x)) for x in (file, texts))
        if names and source:
            several.create(
                client, names, source, options | {"replace": replace, "prune": prune}, as_json
            )
            return
        if unlabelled:
            unlabelled.open("rb").close()  # A mistyped path should not leave a classifier behind.
        if dry_run:
            show_dry_run(client.dry_run(name, source or (), prune=prune, **options), as_json)
            display.warn(["A dry run does not look at --texts."] if unlabelled else ())
            return
        with display.building(name) as watch:
            classifier = client.create(
                name, source or (), replace=replace, prune=prune, watch=watch, **options
            )
            if unlabelled:
                display.warn(classifier.warnings if file else ())
                classifier = client.add_texts(
                    name, unlabelled, watch=watch, **({} if file else reading)
                )
        display.show_state(client, classifier, as_json)


@files.reads_table(labelled=False)
def predict(
    reading: files.Reading,
    name: Names,
    texts: Annotated[
        list[str] | None, typer.Argument(help="Without any, one a line from standard input.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="Label a whole file, keeping its columns.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(help="For --file: .csv, .xlsx, .jsonl or .parquet.", show_default="printed"),
    ] = None,
    field: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE. Repeat it, to classify one record.")
    ] = None,
    version: Version = None,
    scores: Annotated[
        bool, typer.Option("--scores", help="For --file: add a column for each label's score.")
    ] = False,
    passages: Annotated[
        bool, typer.Option("--passages", help="Also give the passages behind the labels.")
    ] = False,
    empty_on_abstain: Annotated[
        bool,
        typer.Option("--empty-on-abstain", help="For --file: give no label where it abstains."),
    ] = False,
    no_guard: Annotated[
        bool, typer.Option("--no-guard", help="For --file: in CSV, put no ' before formulas.")
    ] = False,
    log: Annotated[bool, typer.Option(help="Texts may enter the prediction log.")] = True,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Classify texts, or every row of a file."""
    options = reading | {"scores": scores or None, "empty_on_abstain": empty_on_abstain or None}
    if file and texts:
        raise InputError("Give texts or --file, not both.")
    if field and (file or texts or not all("=" in x for x in field)):
        raise InputError("Give each --field as NAME=VALUE, and no texts or --file beside them.")
    if not file and (output or no_guard or any(value is not None for value in options.values())):
        raise InputError("--output and the options for a table need --file.")
    if (names := several.names_in(name)) and version:
        raise InputError("--version is for one classifier. Give one name.")
    with connect(url) as client:
        if file:
            files.label_file(
                client,
                names or name,
                file,
                output,
                as_json,
                options | {"version": version, "guard": not no_guard, "passages": passages or None},
            )
            return
        inputs: list[Any]
        if field:
            texts, inputs = [", ".join(field)], [{"fields": dict(x.split("=", 1) for x in field)}]
        else:
            texts = inputs = files.lines() if texts in (None, [], ["-"]) else texts or []
        if names:
            each = client.predict_several(names, inputs, log=log, passages=passages)
            several.show_predictions(texts, each, as_json)
            return
        found = client.predict(name, inputs, version=version, log=log, passages=passages)
    if as_json:
        display.show_json(found)
        return
    rows = (
        row
        for text, x in zip(texts, found, strict=True)
        for row in [(text, *several.answer_cells(x)), *several.passage_rows(text, x)]
    )
    display.show_table(["text", *several.ANSWER_COLUMNS], rows)


def list_(url: Url = None, as_json: AsJson = False) -> None:
    """List the classifiers."""
    with connect(url) as client:
        found = list(client.classifiers())
    if as_json:
        display.show_json(found)
    elif not found:
        typer.echo("There are no classifiers. Make one with `handful create NAME FILE`.", err=True)
    else:
        rows = (
            (x.name, x.status, x.version, x.method, len(x.labels), f"{x.updated_at:%Y-%m-%d %H:%M}")
            for x in found
        )
        display.show_table(["name", "status", "version", "method", "labels", "changed (UTC)"], rows)


def models(url: Url = None, as_json: AsJson = False) -> None:
    """List the models that a classifier can be made on."""
    with connect(url) as client:
        found = client.models()
    if as_json:
        display.show_json(found)
    else:
        rows = ((x.name, x.backbone, ", ".join(x.methods), x.description or "") for x in found)
        display.show_table(["name", "backbone", "methods", "description"], rows)


def whoami(url: Url = None) -> None:
    """Show the tenant and the scope of the key in HANDFUL_API_KEY."""
    with connect(url) as client:
        caller = client.caller()
    key = f"key {caller.key_id}" if caller.key_id else "no key needed"
    key += f", named {caller.name}" if caller.name != caller.key_id and caller.name else ""
    typer.echo(f"Tenant {caller.tenant}, scope {caller.scope}, {key}.")


def show(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """Show a classifier, how good it is, and what would improve it."""
    with connect(url) as client:
        display.show_state(client, client.show(name), as_json)


def delete(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, even at a terminal.")] = False,
    url: Url = None,
) -> None:
    """Delete a classifier with its examples and versions."""
    with connect(url) as client:
        if not yes and sys.stdin.isatty():
            examples, texts = sum(1 for _ in client.examples(name)), client.show(name).texts
            question = f"Delete {name} with its {examples:,} examples and {texts:,} stored texts?"
            typer.confirm(question, abort=True, err=True)
        client.delete(name)
    typer.echo(f"Deleted {name}.", err=True)


def export(
    name: Name,
    output: Annotated[Path | None, typer.Option(show_default="NAME.zip or NAME.json")] = None,
    examples: Annotated[
        bool, typer.Option("--examples", help="Save the definition, for `apply` or `create`.")
    ] = False,
    version: Version = None,
    url: Url = None,
) -> None:
    """Save a bundle that predicts without the service."""
    if examples and version:
        raise InputError("--examples saves today's examples, so it takes no --version.")
    output = output or Path(f"{Path(name).name}.{'json' if examples else 'zip'}")
    with connect(url) as client, display.MESSAGES.status("Downloading"):
        if examples:
            client.export_examples(name, output)
        else:
            client.export(name, output, version)
    typer.echo(output)
