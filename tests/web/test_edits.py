"""The page's shared pieces, under quick hands and a slow or failing server."""

from playwright.sync_api import expect

from tests.web.editing import AT_ONCE
from tests.web.guided import (
    ANSWERS,
    LABELS,
    STILL_READING,
    asked,
    labelled,
    labels_of,
    only_random,
    question,
    saved,
    shortcut,
    with_texts,
)
from tests.web.test_page import drop, press, shows


def confirming(page, server, name):
    with_texts(server, name)
    only_random(page)
    page.goto(f"/#/c/{name}/guide/confirm")


def test_quick_keys_label_one_text_and_slow_edits_arrive_in_order(signed_in, server):
    page, held = signed_in, []
    page.route(ANSWERS, lambda route: held.append(route), times=1)
    confirming(page, server, "quick")
    first = asked(page)
    expect(page.locator(".question :is(.marked, .primary)")).to_have_count(0)
    page.evaluate(AT_ONCE, ["Enter", "1", "2", "3"])
    second = asked(page)
    shows(page, "2 of 10 in this round")
    shortcut(page, "u")
    assert asked(page) == first
    page.keyboard.press("3")
    assert asked(page) == second
    shortcut(page, "s")
    shows(page, "Saving…")
    assert labelled(server, "quick") == {}
    held[0].continue_()
    saved(page)
    assert labelled(server, "quick") == {first: "refund"}


def test_a_failed_edit_is_shown_and_is_sent_again_or_discarded(signed_in, server):
    page = signed_in
    page.expected += ["ERR_FAILED"]
    confirming(page, server, "failing")
    page.route(ANSWERS, lambda route: route.abort())
    texts = []
    for key in "12":
        texts.append(asked(page))
        page.keyboard.press(key)
    expect(page.get_by_role("alert")).to_contain_text("2 changes not saved.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Discard")
    assert asked(page) == texts[0]
    page.keyboard.press("3")
    shows(page, "1 change not saved.")
    page.unroute(ANSWERS)
    press(page, "Try again")
    saved(page)
    assert labelled(server, "failing") == {texts[0]: "refund"}
    assert asked(page) == texts[1]


def test_examples_of_one_label_are_confirmed_together_and_undone_together(signed_in, server):
    page = signed_in
    with_texts(server, "together")
    page.goto("/#/c/together/guide/confirm")
    question(page)
    page.get_by_label("Look for").select_option("refund")
    press(page, "New round")
    shows(page, "1 to 6 of 6")
    first, *others = question(page).locator(".text").all_inner_texts()
    page.keyboard.type("1\n")
    assert asked(page) == first
    saved(page)
    assert labelled(server, "together") == dict.fromkeys(others, "refund")
    shortcut(page, "u")
    shows(page, "Undone: Confirmed 5 texts.")
    shows(page, "1 to 6 of 6")
    assert labelled(server, "together") == {}


def test_a_label_is_made_only_on_purpose(signed_in, server):
    page = signed_in
    confirming(page, server, "stray")
    for keys in ("lREFUND \n", "linv\n"):
        question(page)
        page.keyboard.type(keys)
    question(page)
    page.keyboard.type("lgol")
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    question(page)
    page.keyboard.type("lgolf\n")
    expect(page.get_by_role("button", name="Add the label “golf”")).to_be_focused()
    saved(page)
    assert labels_of(server, "stray") == LABELS
    page.keyboard.press("Enter")
    shows(page, "Labelled “golf”.")
    assert list(labelled(server, "stray").values()) == ["refund", "invoice", "crash", "golf"]


def test_only_the_file_in_the_preview_can_be_sent_and_a_failed_upload_is_resumed(signed_in, server):
    page, held = signed_in, []
    page.expected += ["ERR_FAILED", *STILL_READING]
    page.route("**/previews", lambda route: held.append(route), times=1)
    page.goto("/#/start")
    drop(page, "slow.csv", "text\nrain w1\n")
    shows(page, "Reading slow.csv")
    drop(page, "resumed.csv", "text,note\ngolf w1,w3\ncrash w2,w4\n")
    shows(page, "golf w1")
    with page.expect_response("**/previews"):
        held[0].continue_()
    page.route("**/previews", lambda route: route.abort(), times=1)
    page.get_by_role("checkbox", name="note").click()
    shows(page, "The server did not answer.")
    expect(page.get_by_role("button", name="Next: labels")).to_be_disabled()
    press(page, "Read it again")
    press(page, "Next: labels")
    page.get_by_label("Label", exact=True).first.press_sequentially("golf\ncrash")
    page.route("**/texts?*", lambda route: route.abort(), times=1)
    press(page, "Create")
    shows(page, "The server did not answer.")
    page.get_by_label("Label", exact=True).first.fill("tennis")
    press(page, "Create")
    question(page)
    assert sorted(labels_of(server, "resumed")) == ["crash", "tennis"]
    texts = server.client.get("/v1/classifiers/resumed/texts").json()["items"]
    assert [x["text"].split() for x in texts] == [["golf", "w1", "w3"], ["crash", "w2", "w4"]]
