"""A program written against a release keeps working. Each `.txt` file here is one release."""

from typing import Literal

import pytest
import typer
from fastapi import FastAPI
from pydantic import create_model

from tests.surface import facts, listing, objects, schemas

RELEASES = sorted(listing.HERE.glob("*.txt"))
# The changelog has these. A setting is shown as it was given, so only whoever gives one for each
# label gets an object back.
WIDENED = ("min_confidence: gives number or null", "target_precision: gives number or null")
NEW_DEFAULTS = ('long_text: default "truncate"', 'HANDFUL_PRECISION: default "fp32"')


@pytest.fixture(scope="module")
def today(checkpoint, tmp_path_factory):
    return listing.surface(checkpoint, tmp_path_factory.mktemp("surface"))


def _gives_an_object_too(line, today):
    subject = tuple(line.removeprefix("lost: ").rpartition(": ")[0].split(" > "))
    return (subject, "gives number or object or null") in today


def test_all_that_was_released_still_holds(today):
    assert RELEASES
    found = [
        f"{release.stem} {line}"
        for release in RELEASES
        for line in facts.breaks(facts.loads(release.read_text("utf-8")), today)
        if not (line.endswith(WIDENED) and _gives_an_object_too(line, today))
        and not line.endswith(NEW_DEFAULTS)
    ]
    assert not found, "\n".join(found)


def test_a_recording_loses_nothing(today):
    assert facts.loads(facts.dumps(today)) == today


def route(path="/ask", query=lambda wait=1: None, name="Ask", asks=None, replies=None):
    """The facts of a small service. A field that is None is left out."""

    def model(title, fields):
        return create_model(title, **{key: x for key, x in fields.items() if x is not None})

    asked = {"text": str, "way": (Literal["a", "b"], "a")} | (asks or {})
    reply = model(f"{name}Reply", {"label": str, "note": str | None} | (replies or {}))
    app = FastAPI()
    app.post(path, response_model=list[reply])(_taking(model(name, asked)))
    app.get(path)(query)
    return set(schemas.routes(app.openapi()))


def _taking(request):
    def ask(body: request): ...

    return ask


PART = create_model("Part", needed=str)
ROUTE_CHANGES = {
    "classes renamed": ({"name": "Other"}, None),
    "optional field": ({"asks": {"more": (int, 0)}}, None),
    "optional object": ({"asks": {"more": (PART | None, None)}}, None),
    "another form of a field": ({"asks": {"text": str | PART}}, None),
    "field made optional": ({"asks": {"text": (str, "")}}, None),
    "another value": ({"asks": {"way": (Literal["a", "b", "c"], "a")}}, None),
    "any value": ({"asks": {"way": (str, "a")}}, None),
    "optional parameter": ({"query": lambda wait=1, more=2: None}, None),
    "reply field": ({"replies": {"more": int}}, None),
    "reply never null": ({"replies": {"note": str}}, None),
    "route renamed": ({"path": "/tell"}, "lost: POST /ask: call"),
    "field removed": ({"asks": {"way": None}}, 'way: takes "a"'),
    "field renamed": ({"asks": {"text": None, "words": (str, "")}}, "text: takes string"),
    "field retyped": ({"asks": {"text": int}}, "text: takes string"),
    "value removed": ({"asks": {"way": (Literal["a"], "a")}}, 'way: takes "b"'),
    "default changed": ({"asks": {"way": (Literal["a", "b"], "b")}}, 'way: default "a"'),
    "field made required": ({"asks": {"way": Literal["a", "b"]}}, "way: required"),
    "required field": ({"asks": {"more": int}}, "more: required"),
    "required parameter": ({"query": lambda more, wait=1: None}, "query more: required"),
    "reply field removed": ({"replies": {"label": None}}, "label: gives string"),
    "reply may be null": ({"replies": {"label": str | None}}, "label: gives string"),
}


def check(released, changed, complaint):
    found = facts.breaks(facts.loads(facts.dumps(set(released))), set(changed))
    assert any(x.endswith(complaint) for x in found) if complaint else not found, found


@pytest.mark.parametrize(("change", "complaint"), ROUTE_CHANGES.values(), ids=ROUTE_CHANGES)
def test_a_route_may_only_grow(change, complaint):
    check(route(), route(**change), complaint)


def test_a_new_route_may_require_what_it_likes():
    check(route(), route() | route("/tell", lambda needed: None), None)


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        (lambda name, k=8, more=0, *, seed=0, other=1: None, None),
        (lambda name="", k=8, seed=0: None, None),
        (lambda name, k=8: None, "seed=: keyword"),
        (lambda title, k=8, *, seed=0: None, "name=: keyword"),
        (lambda name, more=0, k=8, *, seed=0: None, "k=: position 2"),
        (lambda name, k=4, *, seed=0: None, "k=: default 8"),
        (lambda name, k=8, *, seed=0, more: None, "more=: required"),
    ],
)
def test_a_function_may_only_grow(changed, complaint):
    released = objects.call(("f",), lambda name, k=8, *, seed=0: None)
    check(released, objects.call(("f",), changed), complaint)


def command(function):
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return listing.commands("run", typer.main.get_command(app))


def test_a_command_may_only_grow():
    def released(name: str, seed: int = 0): ...
    def grown(title: str, seed: int = 0, json: bool = False): ...
    def renamed(name: str, random_seed: int = 0): ...
    def demanding(name: str, file: str, seed: int = 0): ...

    check(command(released), command(grown), None)
    check(command(released), command(renamed), "--seed: takes integer")
    check(command(released), command(demanding), "argument 2: required")


def test_an_error_may_gain_an_ancestor_but_not_lose_one():
    def descending_from(parent):
        return objects.error(("E",), type("E", (parent,), {}))

    check(descending_from(LookupError), descending_from(KeyError), None)
    check(descending_from(KeyError), descending_from(LookupError), "E: descends from KeyError")
