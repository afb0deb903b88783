"""Commands that change a stored classifier, or follow its build."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Name, Url, connect
from handful.core.errors import InputError

app = typer.Typer()

SHARES_HELP = "How common the labels are in traffic: even, examples, checked, or each LABEL=WEIGHT."
CLEAN_HELP = "Read texts as messages, without markup, quoted replies and signatures."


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
def rebuild(
    name: Name,
    clean: Annotated[bool | None, typer.Option(help=CLEAN_HELP, show_default="as it is")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version from the same examples."""
    with connect(url) as client:
        with display.building(name) as watch:
            classifier = client.rebuild(name, clean=clean, watch=watch)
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
            "Give the shares as even, examples or checked, or as weights like spam=1 ham=9."
        ) from error
    return weights
