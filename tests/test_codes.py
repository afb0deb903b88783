"""No problem or warning can leave without a code. mypy holds warnings to the type `Message`."""

import ast
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

from handful.core.errors import HandfulError
from handful.service.app import CATALOGUES
from handful.service.platform.errors import SetupError
from tests.deployments import CLASSIFIERS, definition

ROOT = Path(__file__).parents[1]
CALLS = [
    (f"{file.relative_to(ROOT)}:{node.lineno}", node)
    for folder in ("core", "service")
    for file in (ROOT / folder).rglob("*.py")
    for node in ast.walk(ast.parse(file.read_text()))
    if isinstance(node, ast.Call)
]


def parameters(sentence):
    return {name for _, name, *_ in Formatter().parse(sentence) if name}


def errors(base=HandfulError):
    return {base.__name__}.union(*map(errors, base.__subclasses__()))


def is_plain(node):
    """Whether it is a string that was not made by a catalogue."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) == "str"
    if isinstance(node, ast.BinOp):
        return is_plain(node.left) or is_plain(node.right)
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", 0), str)


def test_no_error_that_a_caller_can_meet_is_a_plain_string():
    raised = errors() - {SetupError.__name__} | {"HTTPException"}
    found = [(at, x) for at, x in CALLS if ast.unparse(x.func).rpartition(".")[2] in raised]
    assert len(found) > 200
    assert [at for at, call in found if any(map(is_plain, call.args))] == []


def test_each_code_is_unique_and_is_given_its_sentences_parameters():
    # An enum makes a name whose sentence repeats another's into an alias of it.
    names = Counter(x.name for catalogue in CATALOGUES for x in catalogue.__members__.values())
    assert [name for name, count in names.items() if count > 1] == []
    sentences = {f"{type(x).__name__}.{x.name}": x.value for each in CATALOGUES for x in each}
    for at, call in CALLS:
        given = {x.arg for x in call.keywords}
        if (sentence := sentences.get(ast.unparse(call.func))) and None not in given:
            assert parameters(sentence) <= given, at


@pytest.mark.parametrize(
    ("request_", "code", "params"),
    [
        ({"url": "/v1/nothing"}, "route_not_found", {}),
        ({"url": "/v1/models"}, "method_not_allowed", {}),
        (
            {"url": f"{CLASSIFIERS}/absent/predict", "json": {"inputs": "a"}},
            "classifier_not_found",
            {"classifier": "absent"},
        ),
        (
            {"url": "/v1/previews", "files": {"file": b"a,b\n"}, "data": {"encoding": "x"}},
            "encoding_unknown",
            {"field": "encoding", "encoding": "x"},
        ),
    ],
)
def test_a_problem_has_its_code_even_from_the_parsers_process(server, request_, code, params):
    problem = server.client.post(**request_).json()
    assert (problem["code"], problem["params"]) == (code, params)


def test_an_invalid_request_lists_its_faults(server):
    problem = server.client.post(CLASSIFIERS, json=definition("faulty", seed="x")).json()
    [fault] = problem["params"]["faults"]
    assert (problem["code"], fault["field"], fault["rule"]) == (
        "invalid_request",
        "seed",
        "int_type",
    )


def test_warnings_keep_their_codes_through_the_parser_and_the_database(server):
    file = {"file": "text,label\nrain w1,a\ngolf w2,b\ngolf w3,\nsnow w4,bs\n"}
    form = {"name": "coded", "method": "prototype", "labels": "c"}
    server.client.post(CLASSIFIERS, files=file, data=form).raise_for_status()
    job = server.client.post(
        f"{CLASSIFIERS}/coded/batches", files={"file": "Body\nrain\n"}, data={"header": True}
    ).json()
    preview = server.client.post("/v1/previews", files=file).json()
    classifier = server.client.get(f"{CLASSIFIERS}/coded").json()
    for reply, code, params in (
        (preview, "skipped_no_label", {"rows": {"unit": "row", "numbers": [4], "count": 1}}),
        (classifier, "skipped_no_label", {"rows": {"unit": "row", "numbers": [4], "count": 1}}),
        (classifier, "labels_without_examples", {"labels": ["c"]}),
        (job, "text_columns_guessed", {"text_columns": ["Body"]}),
    ):
        assert [x["message"] for x in reply["coded_warnings"]] == reply["warnings"]
        assert {x["code"]: x["params"] for x in reply["coded_warnings"]}[
            code
        ].items() >= params.items()
