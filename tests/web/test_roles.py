"""The fixture fails a test on any refusal, so a view that asks for too much is caught."""

import re

import pytest
from playwright.sync_api import expect

from handful.service.access import create_key
from tests.deployments import CLASSIFIERS, answers, create, definition
from tests.servers import eventually
from tests.unlabelled import clear_pile, truth
from tests.web.test_page import open_tab, press, shows

URL = f"{CLASSIFIERS}/shared-desk"
READY = ".question:not([aria-busy])"
VIEWS = {
    "understand": "Each label, weakest first",
    "guide/counts": "All texts",
    "versions": "Balanced accuracy counts",
    "monitor/overview": "By version",
    "monitor/teacher": "It has no teacher",
}


@pytest.fixture(scope="module")
def desk(server):
    body = definition("shared-desk", method="prototype", texts=clear_pile(10), log={"share": 1})
    create(server.client, body)
    server.client.put(f"{URL}/test-set", json={"examples": definition(each=6)["examples"]})
    server.client.patch(URL, json={"model": "default"})
    answers(server.client, "shared-desk", inputs=[x["text"] for x in clear_pile(2, seed=1)])
    eventually(lambda: server.client.get(f"{URL}/stats").json()["periods"])
    return server


def sign_in(page, server, scope, name, address):
    key = create_key(server.database, "acme", scope, name=name)
    page.evaluate("(key) => sessionStorage.setItem('key', key)", key)
    page.goto(f"/#/{address}")
    expect(page.get_by_role("banner")).to_contain_text(f"{name} · {scope}")


@pytest.mark.parametrize("scope", ["read", "label"])
def test_a_key_that_may_not_write_is_offered_no_change(page, desk, scope):
    sign_in(page, desk, scope, "rita", "new")
    shows(page, "shared-desk")
    assert page.get_by_role("link", name="New").count() == 0

    for view, words in VIEWS.items():
        page.goto(f"/#/c/shared-desk/{view}")
        shows(page, words)
        assert set(page.get_by_role("main").get_by_role("button").all_inner_texts()) <= {"Refresh"}
    tabs = page.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(tabs).to_have_text(["Understand", "Texts", "Versions", "Monitor"])
    assert page.get_by_role("link", name="Review").count() == (scope == "label")
    page.goto("/#/c/shared-desk/examples")
    shows(page, "in this round" if scope == "label" else "Each label, weakest first")


def test_a_labeller_is_told_of_anothers_answer_and_the_trail_names_her(page, desk):
    page.expected.append("409")
    sign_in(page, desk, "label", "ana", "c/shared-desk/monitor")
    for taken in (False, True):
        text = page.locator("#asked").inner_text()
        [entry] = desk.client.get(f"{URL}/predictions", params={"search": text}).json()["items"]
        if taken:
            feedback = [{"prediction": entry["id"], "out_of_scope": True}]
            desk.client.post(f"{URL}/feedback", json={"feedback": feedback})
        page.locator(READY).get_by_role("group", name="Labels").get_by_text(truth(text)).click()
        shows(page, "It has another answer already" if taken else "Labelled “")

    open_tab(page, "Texts")
    page.locator(READY).get_by_role("button", name="Skip").click()
    shows(page, re.compile(r"^Skipped.*\.$"))
    page.get_by_role("link", name="Activity").click()
    page.get_by_label("Author").fill("ana")
    press(page, "Show")
    expect(page.locator("tbody td:last-child")).to_contain_text(["Texts labelled", "Gave feedback"])
    expect(page.locator("tbody tr")).to_have_count(2)


def test_a_writer_sees_authors_and_jobs(page, desk):
    sign_in(page, desk, "write", "wanda", "c/shared-desk/examples")
    page.get_by_label("Given by").select_option("A person")
    shows(page, "There is no example here yet")
    page.get_by_label("Given by").select_option("A definition")
    press(page, "Relabel")
    page.get_by_role("group", name="Labels").get_by_text("crash").click()
    shows(page, "Labelled “crash”.")
    page.get_by_label("Given by").select_option("A person")
    shows(page, "(from wanda)")

    open_tab(page, "Versions")
    page.get_by_role("link", name="See who changed what").click()
    shows(page, "Examples relabelled")
    open_tab(page, "Jobs")
    page.get_by_label("Author").fill("wanda")
    page.get_by_label("Kind").select_option("Building a version")
    expect(page.locator("tbody td:last-child")).to_have_text(["Done"])
