"""Try: an answer, and its correction."""

from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS
from tests.web.editing import EXAMPLES, choose, labellings, lose_the_reply, release, undo, visit
from tests.web.guided import asked, labels_of, saved
from tests.web.test_page import classify, open_tab, press, shows, stored


def test_corrections_of_one_text_leave_one_example_and_can_be_undone(signed_in, server):
    page, held, text = signed_in, [], "crash w1 w2"
    visit(page, server, "corrected", "try")
    page.route(EXAMPLES, lambda route: held.append(route), times=1)
    classify(page, text)
    choose(page, "invoice")
    choose(page, "refund")
    shows(page, "Saving…")
    release(page, held)
    saved(page)
    assert labellings(server, "corrected", text) == ["refund"]

    classify(page, "crash  w1 w2 ")
    press(page, "Out of scope")
    saved(page)
    assert labellings(server, "corrected", text) == [None]
    choose(page, "crash")
    saved(page)
    assert labellings(server, "corrected", text) == ["crash"]
    for left in ([None], ["refund"], ["invoice"], []):
        undo(page)
        assert labellings(server, "corrected", text) == left


def test_a_pair_is_tried_and_is_stored_once_though_a_reply_is_lost(signed_in, server):
    page = signed_in
    page.expected += ["ERR_FAILED"]
    visit(page, server, "paired", "try")
    press(page, "Add a second text")
    page.keyboard.type("refund w2")
    with page.expect_request("**/predict") as sent:
        classify(page, "crash w1")
    assert sent.value.post_data_json["inputs"] == {"text": "crash w1", "text_pair": "refund w2"}
    page.route("**/examples?wait=0", lose_the_reply, times=1)
    choose(page, "refund")
    expect(page.get_by_text("Not saved", exact=True)).to_be_visible()
    press(page, "Try again")
    saved(page)

    open_tab(page, "Examples")
    shows(page, "refund w2")
    page.get_by_label("Text", exact=True).fill("crash w1")
    page.get_by_label("Second text").fill("invoice w3")
    choose(page, "invoice")
    saved(page)
    pairs = [(x["text_pair"], x["label"]) for x in stored(server, "paired") if x["text_pair"]]
    assert pairs == [("refund w2", "refund"), ("invoice w3", "invoice")]


def test_an_older_version_brings_back_no_label_that_was_renamed(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/rolled-back"
    visit(page, server, "rolled-back", "try")
    server.client.patch(f"{url}/labels", json={"label": "crash", "name": "freeze"})
    server.client.patch(url, json={"version": 1})
    page.reload()
    classify(page, "crash crash w1")
    shows(page, "Renamed, merged or removed since this version: “crash”.")
    expect(page.get_by_role("button", name="crash")).to_have_count(0)

    open_tab(page, "Improve")
    page.get_by_label("One a line").fill("crash crash w2")
    press(page, "Suggest")
    asked(page)
    expect(page.get_by_role("button", name="crash")).to_have_count(0)
    page.keyboard.type("\n1")
    saved(page)
    assert labellings(server, "rolled-back", "crash crash w2") == ["freeze"]
    assert labels_of(server, "rolled-back") == ["freeze", "invoice", "refund"]
