"""The `handful` command. Each subcommand imports what it needs, so `--help` is instant."""

import atexit
import gc
import io
import sys
from collections.abc import Callable

import typer

from handful.cli import (
    changes,
    classifiers,
    definitions,
    erasures,
    keys,
    monitoring,
    questions,
    saved,
    service,
    teachers,
    team,
    texts,
    trainer,
    versions,
)
from handful.core.errors import HandfulError

SERVER = "Run the server"
GROUPS: dict[str, list[Callable[..., None]]] = {
    "Make and use classifiers": [
        classifiers.create,
        classifiers.predict,
        classifiers.show,
        classifiers.list_,
        classifiers.models,
        classifiers.delete,
    ],
    "Ask questions": [questions.ask, questions.questions],
    "Take over from a language model": [teachers.teach, teachers.teacher],
    "Change a classifier": [
        changes.add,
        changes.set_,
        changes.shares,
        changes.suspects,
        changes.rebuild,
        changes.wait,
        changes.cancel,
    ],
    "Test a classifier and its versions": [
        versions.evaluate_classifier,
        versions.test_set,
        versions.versions,
        versions.compare,
        versions.promote,
    ],
    "Work with unlabelled texts": [
        texts.texts,
        texts.topics,
        texts.suggest,
        texts.label,
        texts.count,
        texts.passages,
    ],
    "Watch a classifier in production": [
        monitoring.log,
        monitoring.predictions,
        monitoring.review,
        monitoring.feedback,
        monitoring.stats,
        erasures.erase,
    ],
    "Work as a team": [definitions.apply, team.audit, team.jobs],
    "Move a classifier": [classifiers.export, saved.fetch, saved.send],
    SERVER: [service.serve, service.worker, service.migrate, service.backup, classifiers.whoami],
    "Train and study checkpoints (research)": [trainer.train, trainer.evaluate, trainer.study],
}

app = typer.Typer(
    help="Text classifiers from a handful of examples. Start a server with `handful serve`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for title, commands in GROUPS.items():
    for command in commands:
        name = command.__name__.strip("_").replace("_", "-")
        app.command(name, rich_help_panel=title)(command)
app.add_typer(keys.app, name="keys", rich_help_panel=SERVER)


def main() -> None:
    # Importing torch makes a million objects that stay. Walking them, then and at the exit, would
    # take as long as the imports themselves.
    gc.set_threshold(5_000, 10, 100)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels may lie beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except HandfulError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
