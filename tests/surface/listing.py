"""Today's public surface, as "What stays stable" in docs/architecture.md defines it.

Record a release, and never rewrite an old one: python -m tests.surface.listing VERSION

Bounds on values are not listed, nor are the defaults of limits and of the trainer's keys.
"""

import inspect
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import get_type_hints
from zipfile import ZipFile

import typer
from pydantic import BaseModel, TypeAdapter

import handful.client
import handful.core.errors
import handful.local
from handful.core.local import LocalClassifier
from tests import tiny
from tests.deployments import CLASSIFIERS, Deployment, create, multi_label_definition
from tests.surface import facts, objects, schemas

# isort: split
# The only internal names used here. If one moves, follow it: the recorded files stay as they are.
from handful.cli.main import app
from handful.trainer.config import TrainConfig
from tests.deployments import Settings

HERE = Path(__file__).resolve().parent
IN_BUNDLE = """
import json, runpy, sys
sys.path.insert(0, ".")
print(json.dumps(list(runpy.run_path(sys.argv[1])["bundle"]())))
"""


def surface(checkpoint, folder):
    with Deployment(folder / "data", checkpoint) as deployment:
        client = deployment.replica()
        document = client.get("/openapi.json").raise_for_status().json()
        create(client, multi_label_definition(method="prototype"))  # Its answers have every field.
        archive = client.get(f"{CLASSIFIERS}/tickets/export").raise_for_status().content
    return {
        *schemas.routes(document),
        *commands("handful", typer.main.get_command(app)),
        *settings(),
        *trainer_config(),
        *client_names(),
        *local_classifier(checkpoint),
        *estimator(checkpoint),
        *errors(),
        *bundle(archive, folder / "bundle"),
    }


def commands(words, command):
    yield (words,), "call"
    hints = get_type_hints(command.callback) if command.callback else {}
    arguments = [x for x in command.params if x.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter) + 1}"]
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
        schema = TypeAdapter(hints[parameter.name]).json_schema()
        for name in names:
            subject = (words, name)
            for _, claim in schemas.taken(subject, schema):
                if claim != "takes null":
                    yield subject, "repeats" if claim == "takes array" else claim
            yield from objects.default(subject, parameter.default)
            if parameter.required and name == names[0]:
                yield subject, "required"
            variables = parameter.envvar or ()
            for variable in [variables] if isinstance(variables, str) else variables:
                yield subject, f"reads {variable}"
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(f"{words} {name}", below)


def settings():
    prefix = Settings.model_config["env_prefix"]
    for path, claim in schemas.taken((), Settings.model_json_schema()):
        if not (claim.startswith("default") and path[0].startswith("max_")):
            yield ("settings", *(prefix + x.upper() for x in path[:1]), *path[1:]), claim
    # Some variables are read where they are needed.
    for package in ("cli", "client", "core", "service", "trainer"):
        for source in Path(handful.core.__file__).parents[1].glob(f"{package}/**/*.py"):
            for name in re.findall(r'"(HANDFUL_[A-Z_]+)"', source.read_text("utf-8")):
                if name.removeprefix(prefix).lower() not in Settings.model_fields:
                    yield ("settings", name), "takes string"


def trainer_config():
    for subject, claim in schemas.taken(("trainer config",), TrainConfig.model_json_schema()):
        if not claim.startswith("default") and claim != "takes null":  # TOML has no null.
            yield subject, claim


def client_names():
    for name in handful.client.__all__:
        subject, value = (f"handful.client.{name}",), getattr(handful.client, name)
        yield subject, "exists"
        if inspect.isclass(value) and issubclass(value, Exception):
            yield from objects.error(subject, value)
        elif inspect.isclass(value) and issubclass(value, BaseModel):
            yield from _fields(subject, value)
    refusal = handful.client.RefusedError("why")
    yield from objects.members(("handful.client.RefusedError",), refusal)
    yield from objects.members(("handful.client.AsyncClient",), handful.client.AsyncClient())
    with handful.client.Client() as client:  # It sends nothing.
        yield from objects.members(("handful.client.Client",), client)
        for name, method in inspect.getmembers(client, inspect.ismethod):
            returned = inspect.signature(method).return_annotation
            if not name.startswith("_") and returned is not None:
                bare = re.sub(r"\w+\.", "", inspect.formatannotation(returned))
                yield ("handful.client.Client", name), f"returns {bare}"


def local_classifier(checkpoint):
    subject = ("handful.core.local.LocalClassifier",)
    examples = [(x.text, x.label) for x in tiny.examples()]
    classifier = LocalClassifier(examples, method="prototype", checkpoint=checkpoint, device="cpu")
    yield from objects.members(subject, classifier)
    for name in ("labels", "quality", "warnings"):
        yield from _fields((*subject, name), type(getattr(classifier, name)))
    [prediction] = classifier.predict("refund w1")
    yield from _fields((*subject, "predict", "returns", "[]"), type(prediction))


def estimator(checkpoint):
    for name in handful.local.__all__:
        yield (f"handful.local.{name}",), "exists"
    yield from objects.error(("handful.local.DataError",), handful.local.DataError)
    texts, labels = zip(*((x.text, x.label) for x in tiny.examples()), strict=True)
    fitted = handful.local.HandfulClassifier("prototype", model=checkpoint, device="cpu")
    yield from objects.members(("handful.local.HandfulClassifier",), fitted.fit(texts, labels))


def errors():
    for name, value in inspect.getmembers(handful.core.errors, inspect.isclass):
        if issubclass(value, Exception) and value.__module__.startswith("handful."):
            yield from objects.error((f"handful.core.errors.{name}",), value)


def bundle(archive, folder):
    """In a process of its own, since a bundle carries its own code."""
    with ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)
    command = [sys.executable, "-I", "-c", IN_BUNDLE, HERE / "objects.py"]
    for subject, claim in json.loads(subprocess.check_output(command, cwd=folder)):
        yield tuple(subject), claim


def _fields(subject, kind):
    """An object has every one of its fields, whether or not they have defaults."""
    schema = TypeAdapter(kind).json_schema(mode="serialization")
    return (fact for fact in schemas.given(subject, schema) if fact[1] != "present")


def record(target, folder):
    tiny.write_backbone(folder / "backbone")
    tiny.shaken(tiny.new_model(folder / "backbone"), size=0.02).checkpoint().save(folder / "model")
    text = facts.dumps(surface(folder / "model", folder))
    with target.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"Wrote {target}, from {Path(handful.core.__file__).parents[1]}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(HERE / f"{sys.argv[1]}.txt", Path(scratch))
