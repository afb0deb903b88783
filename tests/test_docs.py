"""The README and the docs, with the shipped checkpoint and the real backbone."""

import json
import os
import re
import shutil
import subprocess
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest

from handful.core.learning.checkpoint import OPTIONAL, SHIPPED
from handful.service.platform.settings import Settings
from handful.trainer.config import TrainConfig, load_config
from tests.deployments import Deployment, answers, assert_alike, create
from tests.servers import BIN, program
from tests.teachers import Teacher

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
# Model-written, like the example set, and none of them in it.
UNSEEN = {
    "The amount on my bill is wrong": "billing",
    "Do you take payment by bank transfer?": "billing",
    "The screen freezes whenever I scroll": "bug",
    "Clicking print throws an error": "bug",
    "I can't log in any more": "account",
    "How do I pick a new username?": "account",
    "Please add support for Spanish": "feature request",
    "It would be nice to have a widget": "feature request",
}
# What each guide tells its reader to expect.
PROMISED = {
    "guide-help-desk": [
        r"in May +billing",
        r"Peru\?.* out_of_scope",
        "a precision of",
        "^technical$",
    ],
    "guide-survey": [r"^South +delivery +[\d.]+% +[\d.]+% to", "^themes.xlsx$"],
    "guide-teacher": ["^billing from the teacher$", "^Calls: 13,", "^Answered locally: 0 of 1"],
    "guide-notebook": ["^Estimated accuracy", r"^\['billing'\]$"],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("shipped"), SHIPPED, models={}) as deployment:
        teacher = deployment.enter_context(Teacher())
        teacher.labels_of = lambda text: ["billing" if "charge" in text.lower() else "technical"]
        yield deployment.serve(teachers={"big": teacher.spec()})


def blocks(page):
    """A page's `sh` and `python` blocks. Those marked `console` install, serve or train.

    Neighbours in one language are joined, so that they share a process as a notebook's cells do.
    """
    found = re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)
    return [(kind, "".join(x[1] for x in same)) for kind, same in groupby(found, itemgetter(0))]


def run(server, language, code, folder):
    program("curl", "Debian's curl")
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    code = code.replace("localhost:8000", server.url.removeprefix("http://"))
    environment = {"HANDFUL_URL": server.url, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = ["sh", "-e", "-c", code] if language == "sh" else [BIN / "python", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


@pytest.fixture(scope="module")
def first_screen(server, tmp_path_factory):
    [commands] = blocks(ROOT / "README.md")
    return run(server, *commands, tmp_path_factory.mktemp("readme"))


def test_the_readmes_commands_give_the_answer_that_it_shows(first_screen):
    shown = re.search(r"```json\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    created, end = json.JSONDecoder().raw_decode(first_screen)
    assert created["status"] == "ready"
    assert_alike(*(json.loads(x)["predictions"] for x in (first_screen[end:], shown)), 0.03)


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x)], ids=lambda page: page.stem)
def test_the_docs_commands_work(server, first_screen, page, tmp_path):
    printed = "".join(run(server, *block, tmp_path) for block in blocks(page))
    for promise in PROMISED.get(page.stem, ()):
        assert re.search(promise, printed, re.MULTILINE), printed


def test_the_docs_links_lead_somewhere():
    for page in (ROOT / "README.md", *PAGES):
        for target, anchor in re.findall(r"\]\(([^):#]+)(?:#([^)]*))?\)", page.read_text()):
            content = (page.parent / target).read_bytes().lower().replace(b"'", b"")
            assert not anchor or f"# {anchor.replace('-', ' ')}\n".encode() in content, (
                page,
                anchor,
            )


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_each_method_routes_tickets_that_it_has_not_seen(server, method):
    example = json.loads((ROOT / "examples" / "tickets.json").read_text())
    create(server.client, example | {"name": method, "method": method})
    found = [x["label"] for x in answers(server.client, method, inputs=list(UNSEEN))]
    assert found == list(UNSEEN.values())


@pytest.mark.parametrize(("name", "folder"), {"shipped": SHIPPED, **OPTIONAL}.items())
def test_a_packaged_checkpoint_is_small_and_is_its_recipes(name, folder):
    assert sum(file.stat().st_size for file in folder.glob("*.*")) < 10_000_000
    record, recipe = json.loads((folder / "training.json").read_text()), load_config(name)
    assert TrainConfig(**record["config"], output=recipe.output) == recipe
    done = {name: stage["updates"] for name, stage in record["stages"].items()}
    assert done == {name: stage.updates for name, stage in recipe.stages.items()}
    card = (ROOT / "docs" / "model-card.md").read_text()
    assert all(re.search(rf"[|,] {task}( \||,)", card) for task in record["training_tasks"])


def test_every_setting_is_documented():
    documented = set(re.findall(r"`HANDFUL_(\w+)`", (ROOT / "docs" / "settings.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields} | {"BACKBONE_DIR"}
