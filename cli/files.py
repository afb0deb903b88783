"""The options for reading a file, and the files that commands read and write."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handful.cli import display

if TYPE_CHECKING:
    from handful.client import Client

TextColumns = Annotated[
    list[str] | None, typer.Option(help="By name or number; repeat it to join columns.")
]
LabelColumns = Annotated[
    list[str] | None, typer.Option(help="By name or number; repeat it for several columns.")
]
Column = Annotated[str | None, typer.Option(help="By name or number, or none.")]
Separator = Annotated[
    str | None,
    typer.Option(help="Between a cell's labels, such as # or space.", show_default="worked out"),
]
HeaderRow = Annotated[int | None, typer.Option(min=1, help="The row that names the columns.")]
Quote = Annotated[
    str | None, typer.Option(help="Around cells, or none.", show_default="worked out")
]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether a row names the columns.")
]
Worked = Annotated[str | None, typer.Option(show_default="worked out")]
STANDARD_STREAM = Path("-")
READING = (
    *("text_column", "label_column", "label_separator", "pair_column"),
    *("header", "header_row", "delimiter", "quote", "encoding", "sheet"),
)


def reading(context: typer.Context) -> dict[str, Any]:
    """Those of the command's options for reading a table that were given."""
    given = {name: context.params.get(name) for name in READING}
    return {name: value for name, value in given.items() if value not in (None, (), [])}


@contextmanager
def readable(file: Path) -> Iterator[Path]:
    """A pipe is copied to a file, so that the upload can be retried."""
    if file != STANDARD_STREAM and not file.is_fifo():
        yield file
        return
    with TemporaryDirectory() as folder:
        source = sys.stdin.buffer if file == STANDARD_STREAM else file.open("rb")
        with source, Path(folder, "input").open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield Path(folder, "input")


def lines() -> list[str]:
    from handful.core.data.tables import sources

    if sys.stdin.isatty():
        typer.echo("Type one text a line, and end with Ctrl-D.", err=True)
    content, name = io.BytesIO(sys.stdin.buffer.read()), "Standard input"
    notes: list[str] = []
    text = io.TextIOWrapper(content, sources.find_encoding(content, None, notes))
    display.warn(notes)
    return [line.rstrip("\n") for line in sources.lines(text, name)]


def label_file(
    client: "Client",
    name: str,
    file: Path,
    output: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    from handful.client.calls import RESULT_FORMATS

    with TemporaryDirectory() as folder, readable(file) as source:
        result = output or Path(folder, "result.jsonl" if as_json else "result.csv")
        with display.progress("Labelling") as watch:
            job = client.label_file(name, source, result, watch=watch, **options)
        display.warn(job.warnings)
        if job.guarded_cells and options["guard"] and result.suffix.lower() not in RESULT_FORMATS:
            guarded = f"Cells that got a leading ' against formulas: {job.guarded_cells:,}."
            display.warn([f"{guarded} --no-guard keeps them as they were."])
        if output is None:
            with result.open("rb") as content:
                shutil.copyfileobj(content, sys.stdout.buffer)
