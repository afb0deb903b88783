"""Commands that change a stored classifier, or follow its build."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Name, Url, connect
from handful.core.errors import InputError

app = typer.Typer()

SHARES_HELP = "How common the labels are: auto, even, examples, checked, or each LABEL=WEIGHT."
CLEAN_HELP = "Read texts as messages, without markup, quoted replies and signatures."
DISMISS_HELP = "An example that is labelled rightly, and should not be listed again."
RESTORE_HELP = "An example that was dismissed by mistake."


@app.command()
def shares(
    name: Name,
    given: Annotated[list[str], typer.Argument(metavar="SHARES...", help=SHARES_HELP)],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say how common each label is in traffic. It needs no rebuild."""
    label_shares = parse_shares(given)
    with connect(url) as client:
        display.show_state(client, client.update(name, label_shares=label_shares), as_json)


@app.command()
def suspects(
    name: Name,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="ID", help=DISMISS_HELP)] = None,
    restore: Annotated[list[str] | None, typer.Option(metavar="ID", help=RESTORE_HELP)] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the examples that look mislabelled."""
    with connect(url) as client:
        for example_id in dismiss or ():
            client.dismiss_suspect(name, example_id)
        for example_id in restore or ():
            client.dismiss_suspect(name, example_id, undo=True)
        found = client.report(name).suspects
    if as_json:
        display.show_json(found)
        return
    rows = (
        [x.id, x.label or ", ".join(x.labels or ()), x.predicted, x.text, x.text_pair]
        for x in found
    )
    paired = any(x.text_pair for x in found)
    header = ["id", "labelled", "looks like", "text", *(["second text"] if paired else [])]
    display.show_table(header, (row[: len(header)] for row in rows))


@app.command()
def rebuild(
    name: Name,
    model: Annotated[
        str | None, typer.Option(help="One of `handful models`.", show_default="its own")
    ] = None,
    clean: Annotated[bool | None, typer.Option(help=CLEAN_HELP, show_default="as it is")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version from the same examples."""
    with connect(url) as client:
        with display.building(name) as watch:
            classifier = client.rebuild(name, model=model, clean=clean, watch=watch)
        display.show_state(client, classifier, as_json)


@app.command()
def wait(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """Follow a classifier's build to its end."""
    with connect(url) as client:
        with display.building(name) as watch:
            classifier = client.wait(name, watch=watch)
        display.show_state(client, classifier, as_json)


@app.command()
def cancel(name: Name, url: Url = None) -> None:
    """Stop a classifier's build. Its old version serves on."""
    with connect(url) as client:
        if (classifier := client.show(name)).status != "adapting":
            raise InputError(f"{name} is not being built, so there is nothing to cancel.")
        client.cancel(classifier.job)
    typer.echo(f"Cancelled. `handful rebuild {name}` starts again.", err=True)


def parse_shares(given: Sequence[str]) -> Any:
    """A word, a JSON object, or pairs. The server judges the word and the weights."""
    try:
        if len(given) == 1 and given[0].startswith("{"):
            weights = json.loads(given[0])
        elif len(given) == 1 and "=" not in given[0]:
            return given[0]
        else:
            pairs = (pair.rsplit("=", 1) for pair in given)
            weights = {label: float(weight) for label, weight in pairs}
        json.dumps(weights, allow_nan=False)
    except ValueError as error:
        raise InputError(
            "Give the shares as auto, even, examples or checked, or as weights like spam=1 ham=9."
        ) from error
    return weights
