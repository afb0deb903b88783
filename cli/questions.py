"""Commands for typed questions."""

import json
import sys
from typing import Annotated, Any

import typer

from handful.cli import display
from handful.cli.connection import AsJson, Url, connect
from handful.core.errors import InputError

QUESTION_HELP = "A question that is answered yes or no, or any in System One's form, as JSON."
CHARACTERS_SHOWN, ID_SHOWN = 200, 12

Question = Annotated[str | None, typer.Option(help=QUESTION_HELP)]
QuestionLabels = Annotated[
    list[str] | None,
    typer.Option(metavar="OPTION=LABEL", help="Where the two are not spelled alike. Repeat it."),
]
UseReader = Annotated[
    bool | None, typer.Option(help="Let the reader help to teach it from its stored texts.")
]


def ask(
    question: Annotated[str, typer.Argument(help="In words, or in System One's form as JSON.")],
    texts: Annotated[
        list[str] | None, typer.Argument(help="Without any, one a line from standard input.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=MEANING]", help="Choose among these. Repeat it."),
    ] = None,
    level: Annotated[
        list[str] | None, typer.Option(help="Score on these, from low to high. Repeat it.")
    ] = None,
    log: Annotated[bool, typer.Option(help="Count the question, and let a classifier log.")] = True,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Ask a question of some texts. Without options or levels, it is answered yes or no."""
    asked = parse_question(question, option, level)
    texts = texts or [line.rstrip("\r\n") for line in sys.stdin]
    with connect(url) as client, display.progress("Reading") as watch:
        found = client.ask(asked, texts, log=log, watch=watch)
    if as_json:
        display.show_json(found)
        return
    columns: dict[str, list[Any]] = {
        "answer": [x.answer for x in found],
        "probability": [display.percent(x.probabilities[x.answer]) for x in found],
        "score": [x.score is not None and f"{x.score:.2f}" for x in found],
        "abstain": [x.abstain or "" for x in found],
        "by": [x.classifier if x.source == "classifier" else x.source for x in found],
        "text": [x[:CHARACTERS_SHOWN] for x in texts],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    display.show_table(list(shown), zip(*shown.values(), strict=True))


def questions(
    on: Annotated[bool, typer.Option("--on", help="List repeated questions from now on.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop, and erase the list.")] = False,
    learn: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="ID NAME", help="Make a question a classifier of this name."),
    ] = None,
    traffic: Annotated[
        bool, typer.Option(help="With --learn: log its texts, and learn from a sample of them.")
    ] = True,
    forget: Annotated[str | None, typer.Option(metavar="ID", help="Erase a question.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the questions that are asked again and again, or make one a classifier."""
    if on + off + bool(learn) + bool(forget) > 1:
        raise InputError("Give at most one of --on, --off, --learn and --forget.")
    with connect(url) as client:
        if on or off:
            client.list_questions(on)
            typer.echo("Repeated questions will be listed." if on else "The list is erased.")
            return
        found = list(client.questions())

        def whole(start: str) -> str:
            if len(ids := [x.id for x in found if x.id.startswith(start)]) != 1:
                raise InputError(
                    f"{len(ids)} questions have such an id. `handful questions` lists them."
                )
            return ids[0]

        if learn:
            key, name = whole(learn[0]), learn[1]
            with display.building(name) as watch:
                made = client.learn_question(key, name, learn_from_traffic=traffic, watch=watch)
            display.show_state(client, made, as_json)
        elif forget:
            client.forget_question(whole(forget))
        elif as_json:
            display.show_json(found)
        elif found:
            rows = ((x.id[:ID_SHOWN], f"{x.count:,}", display.question(x.question)) for x in found)
            display.show_table(["id", "asked", "question"], rows)
        else:
            typer.echo("None is listed. `handful questions --on` starts the list.", err=True)


def question_options(question: str | None, labels: list[str] | None) -> dict[str, Any]:
    """For a command that creates or changes a classifier."""
    if not all("=" in x for x in labels or ()):
        raise InputError("--question-label takes OPTION=LABEL, such as yes=spam.")
    return {
        "question": question and parse_question(question),
        "question_labels": dict(x.split("=", 1) for x in labels) if labels else None,
    }


def parse_question(
    words: str, options: list[str] | None = None, levels: list[str] | None = None
) -> dict[str, Any]:
    if bool(options) + bool(levels) + (is_json := words.lstrip().startswith("{")) > 1:
        raise InputError("Give --option, or --level, or the whole question as JSON.")
    if is_json:
        try:
            return dict(json.loads(words))
        except ValueError as error:
            raise InputError(f"The question is not valid JSON: {error}.") from error
    if options:
        criteria = {
            name: meaning or None for name, _, meaning in (x.partition("=") for x in options)
        }
        return {"type": "choice", "instructions": words, "criteria": criteria}
    return {
        "type": "score" if levels else "noul",
        "instructions": words,
        "criteria": levels or None,
    }
