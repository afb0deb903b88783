"""The README's first screen, with the shipped checkpoint and the real backbone."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from handful.core.checkpoint import SHIPPED
from handful.service.settings import Settings
from handful.trainer.config import TrainConfig, load_config
from tests.deployments import Deployment, answers, create
from tests.servers import program

ROOT = Path(__file__).parents[1]
# Model-written, like the example set, and none of them in it.
UNSEEN = {
    "The amount on my statement is wrong": "billing",
    "Do you take payment by bank transfer?": "billing",
    "The screen freezes whenever I scroll": "bug",
    "Clicking print throws an error": "bug",
    "I can't log in any more": "account",
    "How do I pick a new username?": "account",
    "Please add support for Spanish": "feature request",
    "It would be nice to have a widget": "feature request",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("shipped"), SHIPPED, models={}) as deployment:
        yield deployment.serve()


def test_the_readmes_commands_give_the_answer_that_it_shows(server):
    program("curl", "Debian's curl")
    readme = (ROOT / "README.md").read_text()
    [commands] = re.findall(r"```sh\n(curl.*?)```", readme, re.DOTALL)[:1]
    shown = json.loads(re.search(r"```json\n(.*?)```", readme, re.DOTALL)[1])
    script = commands.replace("localhost:8000", server.url)
    output = subprocess.check_output(["sh", "-e", "-c", script], cwd=ROOT, text=True)
    created, end = json.JSONDecoder().raw_decode(output)
    [found], [expected] = json.loads(output[end:])["predictions"], shown["predictions"]
    assert created["status"] == "ready"
    assert (found.keys(), found["label"]) == (expected.keys(), expected["label"])
    assert found["scores"] == pytest.approx(expected["scores"], abs=0.03)


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_each_method_routes_tickets_that_it_has_not_seen(server, method):
    example = json.loads((ROOT / "examples" / "tickets.json").read_text())
    create(server.client, example | {"name": method, "method": method})
    found = [x["label"] for x in answers(server.client, method, inputs=list(UNSEEN))]
    assert found == list(UNSEEN.values())


def test_the_shipped_checkpoint_is_small_and_is_the_shipped_recipes():
    assert sum(file.stat().st_size for file in SHIPPED.glob("*.*")) < 15_000_000
    record, recipe = json.loads((SHIPPED / "training.json").read_text()), load_config("shipped")
    assert TrainConfig(**record["config"], output=recipe.output) == recipe
    done = {name: stage["updates"] for name, stage in record["stages"].items()}
    assert done == {name: stage.updates for name, stage in recipe.stages.items()}
    card = (ROOT / "docs" / "model-card.md").read_text()
    assert all(f"| {task} |" in card for task in record["training_tasks"])


def test_every_setting_is_documented():
    documented = set(re.findall(r"`HANDFUL_(\w+)`", (ROOT / "docs" / "settings.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields} | {"BACKBONE_DIR"}
