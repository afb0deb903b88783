from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create
from tests.runs import handful
from tests.web.test_page import drop, press, shows

RUSSIAN = {
    "Списали дважды": "счёт",
    "Дайте счёт": "счёт",
    "Программа падает": "сбой",
    "Завис": "сбой",
}


def model_of(server, name):
    return server.client.get(f"{CLASSIFIERS}/{name}").json()["model"]


def test_examples_in_another_language_are_offered_the_multilingual_model(signed_in, server):
    page = signed_in
    examples = [{"text": text, "label": label} for text, label in RUSSIAN.items()]
    create(server.client, {"name": "russian", "examples": examples})
    page.goto("/#/c/russian")
    shows(page, "not in a language that this model knows")
    press(page, "Use the multilingual model")
    shows(page, "version 2")
    expect(page.get_by_role("button", name="Use the multilingual model")).to_have_count(0)
    assert model_of(server, "russian") == "multilingual"

    address = {"HANDFUL_URL": server.url, "HANDFUL_API_KEY": server.key}
    assert "e5-base-v2" in handful("models", **address).stdout
    handful("rebuild", "russian", "--model=default", **address)
    assert model_of(server, "russian") == "default"


def test_a_model_is_chosen_and_explained_before_creating(signed_in, server):
    page = signed_in
    page.goto("/#/new")
    drop(page, "chosen.csv", "text,label\n" + "".join(f"{x},{y}\n" for x, y in RUSSIAN.items()))
    page.get_by_label("Model").select_option("large")
    shows(page, "four times the cost")
    page.get_by_label("Model").select_option("multilingual")
    press(page, "Create")
    page.wait_for_url("**/c/chosen")
    assert model_of(server, "chosen") == "multilingual"
