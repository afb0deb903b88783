"""`clean`, and symbols read by name, from the request to the bundle."""

import io
import json
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.deployments import CLASSIFIERS, answers, create, definition

NEW = "rain w1 w2"
MAIL = f"{NEW}\n\nOn Monday, Help wrote:\n> crash crash crash crash"


def scores(client, name, text):
    return answers(client, name, inputs=text)[0]["scores"]


def as_mail(body):
    examples = [x | {"text": f"<p>{x['text']}</p>\n\nThanks,\ngolf golf"} for x in body["examples"]]
    return body | {"examples": examples}


def test_examples_and_inputs_are_cleaned_alike(embedded):
    client = embedded.replica()
    create(client, definition("plain"))
    made = create(client, as_mail(definition("mail", clean=True)))
    assert (made["clean"], made["warnings"]) == (True, [])
    assert scores(client, "mail", MAIL) == scores(client, "mail", NEW)
    assert scores(client, "plain", MAIL) != scores(client, "plain", NEW)
    exported = client.get(f"{CLASSIFIERS}/mail/definition").json()
    assert exported["clean"]
    assert all("Thanks," in x["text"] for x in exported["examples"])


def test_mail_is_warned_of_and_turning_cleaning_on_rebuilds_once(embedded):
    client, url = embedded.replica(), f"{CLASSIFIERS}/mail"
    assert "look like mail" in " ".join(create(client, as_mail(definition("mail")))["warnings"])
    before = scores(client, "mail", MAIL)
    for _ in range(2):
        changed = client.patch(url, json={"clean": True}).json()
        assert (changed["version"], changed["clean"], changed["warnings"]) == (2, True, [])
    create(client, as_mail(definition("fresh", clean=True)))
    assert scores(client, "mail", MAIL) == pytest.approx(scores(client, "fresh", NEW), abs=1e-4)
    assert answers(client, "mail", inputs=MAIL, version=1)[0]["scores"] == before


def test_clean_is_a_form_field(embedded):
    file = {"file": ("a.csv", "text,label\nrain w1,a\ngolf w2,b\n")}
    reply = embedded.replica().post(CLASSIFIERS, data={"name": "form", "clean": "true"}, files=file)
    assert reply.json()["clean"]


def test_a_symbol_is_read_by_name_and_a_bundle_reads_as_the_service_does(embedded, tmp_path):
    client, text = embedded.replica(), MAIL.replace("rain", "🌧")
    create(client, definition("mail", clean=True))
    expected = scores(client, "mail", "cloud with rain w1 w2")
    assert scores(client, "mail", text) == expected

    ZipFile(io.BytesIO(client.get(f"{CLASSIFIERS}/mail/export").content)).extractall(tmp_path / "b")
    assert "selectolax" in (tmp_path / "b" / "requirements.txt").read_text()
    command = [sys.executable, tmp_path / "b" / "classify.py", text]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert found["scores"] == pytest.approx(expected, abs=1e-4)

    (tmp_path / "b" / "selectolax.py").write_text("raise ModuleNotFoundError(name='selectolax')")
    failed = subprocess.run(command, check=False, capture_output=True, text=True)
    assert "needs selectolax" in failed.stderr
