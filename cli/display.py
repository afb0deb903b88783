"""Show a server's answers to a person. Users' text is never read as markup or as control codes."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from pydantic import BaseModel

    from handful.client import Classifier, Report

MESSAGES = Console(stderr=True)


def printable(value: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if value is None else str(value))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def show_json(content: "BaseModel | Sequence[BaseModel]") -> None:
    def plain(model: "BaseModel") -> object:
        return model.model_dump(mode="json", exclude_unset=True)

    whole = list(map(plain, content)) if isinstance(content, Sequence) else plain(content)
    typer.echo(json.dumps(whole, indent=2))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=100_000)).print(table)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)


def show_classifier(classifier: "Classifier", report: "Report | None") -> None:
    serving = f", version {classifier.version}" if classifier.version else ""
    serving += " (pinned)" if classifier.pinned else ""
    typer.echo(f"{classifier.name}: {classifier.status}{serving}, {classifier.method}")
    if report and (x := report.accuracy):
        measure = "micro-F1" if classifier.multi_label else "accuracy"
        typer.echo(f"Estimated {measure} {x.value:.0%} (90% interval {x.low:.0%} to {x.high:.0%})")
    scores = {label.name: label.f1 for label in report.labels} if report else {}
    rows = ((x.name, x.examples, percent(scores.get(x.name))) for x in classifier.labels)
    show_table(["label", "examples", "F1"], rows)
    for advice in report.advice if report else []:
        typer.echo(f"- {printable(advice)}")
    warn([*classifier.warnings, *filter(None, [classifier.error])])
