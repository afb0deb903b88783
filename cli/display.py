"""Show a server's answers to a person. Users' text is never read as markup or as control codes."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from handful.core.data.paths import SEPARATOR, within

if TYPE_CHECKING:
    from pydantic import BaseModel

    from handful.client import Classifier, Client, Job, Report

MESSAGES = Console(stderr=True)
LOG_SECONDS = 10
ALL = "(all)"
Row = TypeVar("Row", bound=Sequence[object])


def printable(value: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if value is None else str(value))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def question(asked: dict[str, Any]) -> str:
    is_noul, criteria = asked["type"] == "noul", asked.get("criteria")
    answers = "yes or no" if is_noul else ", ".join(map(str, criteria or ()))
    return f"{asked.get('instructions') or (criteria if is_noul else '')} ({answers})".strip()


def plain(model: "BaseModel") -> object:
    return model.model_dump(mode="json", exclude_unset=True)


def show_json(content: "BaseModel | Sequence[BaseModel]") -> None:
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


def branch_name(parent: str) -> str:
    """For the row of a whole branch."""
    return f"{parent}{SEPARATOR}{ALL}"


def as_tree(rows: Iterable[Row]) -> list[Row]:
    """By the names in front, so that each branch stands above its labels."""
    return sorted(
        rows, key=lambda row: ["" if x == ALL else x for x in str(row[0]).split(SEPARATOR)]
    )


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)


def how_far(job: "Job") -> str:
    if download := job.download:
        total = f" of {download.total / 1e6:,.0f}" if download.total else ""
        return f"downloading {printable(download.backbone)}, {download.done / 1e6:,.0f}{total} MB"
    if job.status == "queued" and not job.progress:
        return "waiting for its turn"
    done = f"{int(100 * (job.progress or 0))}%"
    if (left := job.seconds_left) is None:
        return done
    return f"{done}, about {f'{left / 60:.0f} min' if left >= 90 else f'{left:.0f} s'} left"


@contextmanager
def progress(title: str) -> Iterator[Callable[["Job"], None]]:
    """Yields a job's watcher: a bar at a terminal, and otherwise a line now and then."""
    columns = TextColumn(title), BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=MESSAGES, transient=True)
    row, logged_at = bar.add_task("", total=None), time.monotonic()

    def draw(job: "Job") -> None:
        done, total = (x.done, x.total) if (x := job.download) else (job.progress, 1)
        bar.update(row, description=how_far(job), completed=done, total=total)

    def log(job: "Job") -> None:
        nonlocal logged_at
        if time.monotonic() >= logged_at + LOG_SECONDS:
            logged_at = time.monotonic()
            typer.echo(f"{title}: {how_far(job)}", err=True)

    if MESSAGES.is_terminal:
        with bar:
            yield draw
    else:
        yield log


@contextmanager
def building(name: str) -> Iterator[Callable[["Job"], None]]:
    try:
        with progress("Adapting") as watch:
            yield watch
    except KeyboardInterrupt:
        typer.echo(
            f"The build goes on. `handful wait {name}` follows it, and `handful cancel {name}` "
            "stops it.",
            err=True,
        )
        raise


def worded(value: Any) -> str:
    """A setting, or its change, on one line."""
    if isinstance(value, Mapping) and value.keys() == {"from", "to"}:
        return f"{worded(value['from'])} -> {worded(value['to'])}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}: {worded(x)}" for name, x in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(worded, value))}]"
    return (
        "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def show_accuracy(report: "Report", *, estimated: bool) -> None:
    """One figure leads. The others follow only where they may say more."""
    if not report.accuracy:
        return
    x, name = (
        report.plain_accuracy or report.accuracy,
        "accuracy" if report.plain_accuracy else "F1",
    )
    title = f"Estimated {name}" if estimated else name.capitalize()
    share = ".0%" if estimated else ".1%"
    typer.echo(f"{title} {x.value:{share}} (90% interval {x.low:{share}} to {x.high:{share}})")
    if x.value != report.accuracy.value:
        shares = "That is under the label shares. " * estimated
        alike = "The balanced accuracy, in which every label counts alike"
        typer.echo(f"  {shares}{alike}, is {report.accuracy.value:{share}}.")
    if y := report.mean_distance:
        interval = f"90% interval {y.low:.2f} to {y.high:.2f}"
        typer.echo(f"  The score is {y.value:.2f} levels from the truth on average ({interval}).")
    if report.checked_accuracy:
        typer.echo(
            f"  Among the checked texts alone, the {name} is {report.checked_accuracy.value:.0%}."
        )


def _show_thresholds(classifier: "Classifier") -> None:
    if isinstance(each := classifier.min_confidence, dict):
        for name, value in each.items():
            line = f"Confidence threshold {value:.1%} for {'the rest' if name == '*' else name}"
            if (found := classifier.label_precision.get(name)) and found["answered"]:
                line += f": {found['precision']:.0%} right, {percent(found['recall'] or 0)} found"
            typer.echo(printable(line))
    elif classifier.min_confidence is not None:
        typer.echo(f"Confidence threshold {classifier.min_confidence:.1%}")
    if x := classifier.precision:
        right = x["expected_precision"]["value"] if x["expected_precision"] else x["precision"]
        typer.echo(f"  It answers {x['answered']:.0%} of texts, with a precision of {right:.0%}.")


def show_state(client: "Client", classifier: "Classifier", as_json: bool) -> None:
    if as_json:
        show_json(classifier)
        return
    job = client.job(classifier.job) if classifier.status == "adapting" else None
    _show_classifier(
        classifier, client.report(classifier.name) if classifier.version else None, job
    )


def _show_classifier(classifier: "Classifier", report: "Report | None", job: "Job | None") -> None:
    serving = f", version {classifier.version}" if classifier.version else ""
    serving += " (pinned)" if classifier.pinned else ""
    typer.echo(f"{classifier.name}: {classifier.status}{serving}, {classifier.method}")
    if classifier.promote != "always":
        typer.echo(f"Promotion: {classifier.promote}")
    if waiting := classifier.waiting:
        typer.echo(f"Version {waiting.version} is not served. {waiting.reason}")
    if classifier.texts:
        typer.echo(f"Stored texts: {classifier.texts:,}, of which {classifier.checked:,} checked")
    if classifier.question:
        typer.echo(printable(f"Question: {question(classifier.question)}"))
    if classifier.teacher:
        typer.echo(f"Teacher: {classifier.teacher['name']}")
    if classifier.reading:
        typer.echo(
            "The reader is reading the texts, and a better version will follow. "
            f"`handful wait {classifier.name} --reader` waits for it."
        )
    if job:
        typer.echo(f"Adapting: {how_far(job)}. `handful cancel {classifier.name}` stops it.")
    if report:
        show_accuracy(report, estimated=True)
    if report and report.regime:
        typer.echo(printable(report.regime.summary))
    _show_thresholds(classifier)
    scores = {label.name: label.f1 for label in report.labels} if report else {}
    header = ["label", "examples", "F1"]
    rows = [[x.name, x.examples, percent(scores.get(x.name))] for x in classifier.labels]
    weights = classifier.label_shares
    if weights == "examples":
        weights = {x.name: max(x.examples, 1) for x in classifier.labels}
    elif weights in ("auto", "checked") and report:
        weights = report.label_shares
    if isinstance(weights, dict):
        header.append("share")
        for row, label in zip(rows, classifier.labels, strict=True):
            share = weights.get(label.name)
            row.append("" if share is None else f"{share / sum(weights.values()):.1%}")
    branches = [
        [
            branch_name(x.name),
            sum(y.examples for y in classifier.labels if within(y.name, x.name)),
            percent(x.f1),
        ]
        for x in (report.parents if report else ())
    ]
    show_table(header, as_tree([*branches, *rows]) if branches else rows)
    for advice in report.advice if report else []:
        typer.echo(f"- {printable(advice)}")
    if classifier.offered_scale:
        typer.echo(
            f"- The labels look like a scale. `handful set {classifier.name} --ordered` makes "
            "them one, which gives a score and counts' means."
        )
    warn([*classifier.warnings, *filter(None, [classifier.error])])
