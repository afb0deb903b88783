"""With real vocabularies. The sentences are model-written."""

import json
from pathlib import Path

import pytest

from handful.core.backbones.loading import load_backbone
from handful.core.learning.checkpoint import Checkpoint
from handful.core.trust.inspection import foreign
from tests.deployments import CLASSIFIERS, answers, create

TICKETS = json.loads((Path(__file__).parents[1] / "examples" / "tickets.json").read_text())
GERMAN = {
    "Mir wurde der Betrag zweimal abgebucht": "Rechnung",
    "Bitte schicken Sie mir eine Rechnung für März": "Rechnung",
    "Die Anwendung stürzt beim Start ab": "Fehler",
    "Der Bildschirm bleibt nach dem Update schwarz": "Fehler",
}
SPANISH = [
    "Me han cobrado dos veces este mes",
    "La aplicación se cierra cuando intento abrirla",
    "Quiero cambiar la contraseña de mi cuenta",
]
BARE = {"name": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
JARGON = ["kubectl rollout hangs", "nginx upstream timeout", "oauth token refresh fails"] * 3


def test_only_texts_that_plainly_are_not_english_are_called_foreign():
    tokenizer = load_backbone(Checkpoint.load().read()[0].backbone).tokenizer
    for texts in (list(GERMAN), SPANISH, ["Меня списали дважды"], ["应用程序启动时崩溃"]):
        assert foreign(tokenizer, texts), texts
    english = [example["text"] for example in TICKETS["examples"]]
    for texts in (english, [*english[:4], *JARGON], ["12", "34"], ["refund"]):
        assert not foreign(tokenizer, texts), texts


def german(**options):
    examples = [{"text": text, "label": label} for text, label in GERMAN.items()]
    return {"name": "tickets", "examples": examples, "model": "multilingual", **options}


@pytest.mark.large
def test_the_multilingual_model_learns_in_one_language_and_answers_in_others(embedded):
    client = embedded.replica()
    listed = client.get("/v1/models").json()
    assert create(client, german())["warnings"] == []
    found = answers(client, inputs=[*SPANISH[:2], "应用程序启动时崩溃"])
    assert [x["label"] for x in found] == ["Rechnung", "Fehler", "Fehler"]
    assert client.get("/v1/models").json() == listed


@pytest.mark.large
def test_a_classifier_on_the_bare_multilingual_encoder_keeps_its_answers(embedded, checkpoint):
    old = embedded.replica(models={"default": checkpoint, "multilingual": BARE})
    bare, before = create(old, german())["checkpoint"], answers(old, inputs=SPANISH)
    new = embedded.replica(multilingual=True)
    assert answers(new, inputs=SPANISH) == before
    rebuilt = new.patch(f"{CLASSIFIERS}/tickets", json={"model": "multilingual"}).json()
    assert rebuilt["checkpoint"] == Checkpoint.find("multilingual").hash != bare
    assert answers(new, inputs=SPANISH, version=1) == before


@pytest.mark.large
def test_the_large_model_routes_tickets(embedded):
    client = embedded.replica()
    listed = client.get("/v1/models").json()
    create(client, TICKETS | {"model": "large", "method": "prototype"})
    found = answers(client, inputs=["The amount on my statement is wrong", "It crashes on start"])
    assert [x["label"] for x in found] == ["billing", "bug"]
    assert client.get("/v1/models").json() == listed
