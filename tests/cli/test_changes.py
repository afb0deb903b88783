import json
from functools import partial

import pytest

from tests.deployments import CLASSIFIERS, create, definition
from tests.runs import handful


@pytest.fixture
def run(server, tmp_path):
    return partial(handful, cwd=tmp_path, HANDFUL_URL=server.url, HANDFUL_API_KEY=server.key)


def added(server, name):
    found = server.client.get(f"{CLASSIFIERS}/{name}/examples?source=person").json()["items"]
    return {x["text"]: x.get("label") for x in found}


def test_examples_are_added_from_arguments(run, server):
    create(server.client, definition("adding", method="prototype"))
    assert "version 2" in run("add", "adding", "golf w1", "golf w2", "--as=golf").stdout
    run("add", "adding", "rain w3", "--out-of-scope")
    assert added(server, "adding") == {"golf w1": "golf", "golf w2": "golf", "rain w3": None}


def test_a_file_is_added_and_its_ids_replace_nothing(run, server):
    create(server.client, definition("files", method="prototype"))
    run("add", "files", "--file=-", stdin="id,text,label\n1,golf w1,golf\n2,golf w2,golf\n")
    table = "id,text,label,sport\n1,golf w3,x,golf\n2,,y,golf\n3,golf w4,z,golf\n"
    assert "row 3" in run("add", "files", "--file=-", "--label-column=sport", stdin=table).stderr
    assert added(server, "files") == {f"golf w{n}": "golf" for n in range(1, 5)}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add", "x", "a text"], "one of --as"),
        (["add", "x", "--file=a.csv", "--as=bug"], "or give --file"),
        (["add", "x", "a text", "--as=bug", "--sheet=2"], "need a file"),
        (["set", "x"], "Name a setting"),
        (["set", "x", "--log=1", "--reset=log"], "not both"),
        (["set", "x", "--version=newest"], "number, or `latest`"),
    ],
)
def test_a_muddled_change_is_refused(run, arguments, words):
    assert words in run(*arguments, status=1).stderr


def test_settings_apply_at_once_and_are_reset(run, server):
    create(server.client, definition("setting", method="prototype"))

    def after(*flags):
        state = json.loads(run("set", "setting", *flags, "--json").stdout)
        fields = ("min_confidence", "min_in_scope", "label_shares", "promote", "pinned", "version")
        return [state[x] for x in fields], state["log"]

    flags = ["--min-confidence=0.7", "--min-in-scope=0", "--label-shares=even", "--promote=manual"]
    assert after(*flags, "--version=1", "--log=1", "--no-log-texts", "--log-days=7") == (
        [0.7, 0, "even", "manual", True, 1],
        {"share": 1, "texts": False, "keep_days": 7},
    )
    assert after(
        "--reset=min-confidence", "--reset=label-shares", "--version=latest", "--log=0.5"
    ) == (
        [None, 0, "auto", "manual", False, 1],
        {"share": 0.5, "texts": False, "keep_days": 7},
    )
    assert "with a precision of" in run("set", "setting", "--target-precision=0.5").stdout


def test_options_build_a_new_version(run, server):
    create(server.client, definition("options", method="prototype"))
    flags = ["--clean", "--method=grad2task", "--long-text=chunk", "--json"]
    state = json.loads(run("set", "options", *flags).stdout)
    fields = ("status", "version", "clean", "method", "long_text")
    assert [state[x] for x in fields] == ["ready", 2, True, "grad2task", "chunk"]
    assert "The log is off" in run("set", "options", "--log-days=7", status=1).stderr
