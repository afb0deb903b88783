"""Improve: the queue of texts to label."""

from playwright.sync_api import expect

from tests.web.editing import AT_ONCE, EXAMPLES, labellings, release, undo, visit
from tests.web.guided import LABELS, asked, labels_of, question, saved, shortcut
from tests.web.test_page import drop, open_tab, press, shows, stored


def test_quick_keys_leave_one_example_with_the_last_label(signed_in, server):
    page, held = signed_in, []
    visit(page, server, "hasty", "improve")
    page.get_by_label("One a line").fill("crash w1\nrefund w2\ngolf w3")
    press(page, "Suggest")
    first, before = asked(page), stored(server, "hasty")
    page.route(EXAMPLES, lambda route: held.append(route), times=1)
    page.evaluate(AT_ONCE, ["1", "3", "2"])
    shows(page, "Text 2 of 3")
    release(page, held)
    saved(page)
    added = stored(server, "hasty")[len(before) :]
    assert [(x["text"], x["label"]) for x in added] == [(first, "invoice")]
    undo(page)
    assert (asked(page), stored(server, "hasty")) == (first, before)

    page.keyboard.type("lgol")
    page.keyboard.press("Escape")
    page.keyboard.press("3")
    shows(page, "Text 2 of 3")
    skipped = asked(page)
    shortcut(page, "s")
    question(page)
    shortcut(page, "o")
    shows(page, "You labelled 2 texts.")
    assert labellings(server, "hasty", first) == ["refund"]
    assert (labellings(server, "hasty", skipped), labels_of(server, "hasty")) == ([], LABELS)
    expect(page.locator(".queue [aria-busy]")).to_have_count(0)
    page.keyboard.press("Enter")
    shows(page, "Nothing is left to label")


def test_the_file_is_previewed_and_work_outlasts_other_screens_and_a_key_prompt(page, server):
    def sign_in():
        page.get_by_label("Key", exact=True).fill(server.key)
        page.keyboard.press("Enter")

    page.expected += ["401"]
    visit(page, server, "lasting", "examples")
    sign_in()
    page.get_by_label("Text", exact=True).fill("half an exam")
    page.get_by_label("Find or add a label").fill("inv")
    open_tab(page, "Improve")
    page.get_by_label("One a line").fill("pasted w1")
    drop(page, "mail.csv", "text,reply\ncrash w1,golf w5\nrefund w2,rain w6\n")
    columns = page.get_by_role("group", name="Text columns")
    columns.get_by_label("reply").check()
    expect(page.locator(".file-picker [aria-busy]")).to_have_count(0)
    columns.get_by_label("text").uncheck()
    press(page, "Suggest from this file")
    first = asked(page)
    open_tab(page, "Try")
    open_tab(page, "Improve")
    assert asked(page) == first

    page.evaluate("sessionStorage.setItem('key', 'revoked')")
    page.keyboard.press("1")
    sign_in()
    shows(page, "Text 2 of 2")
    assert {first, asked(page)} == {"golf w5", "rain w6"}
    press(page, "Try again")
    saved(page)
    assert labellings(server, "lasting", first) == ["crash"]
    shows(page, "version 2")
    press(page, "Bring other texts")
    expect(page.get_by_role("heading", name="mail.csv")).to_be_visible()
    expect(page.get_by_label("One a line")).to_have_value("pasted w1")
    open_tab(page, "Examples")
    expect(page.get_by_label("Text", exact=True)).to_have_value("half an exam")
    expect(page.get_by_label("Find or add a label")).to_have_value("inv")


def test_no_line_of_a_long_paste_is_left_out(signed_in, server):
    page = signed_in
    visit(page, server, "long-paste", "improve")
    known = stored(server, "long-paste")[0]["text"]
    lines = "\n".join([known] * 1001 + ["golf w9"])
    page.get_by_label("One a line").evaluate("(field, lines) => { field.value = lines }", lines)
    press(page, "Suggest")
    shows(page, "From 1,002 pasted lines.")
    assert asked(page) == "golf w9"


def test_several_labels_are_given_by_keyboard(signed_in, server):
    page = signed_in
    visit(page, server, "ticking", "improve", multi=True)
    page.get_by_label("One a line").fill("crash crash w7")
    press(page, "Suggest")
    guessed = [x for x in LABELS if question(page).get_by_role("checkbox", name=x).is_checked()]
    page.keyboard.type("2lgolf\n\n\n")
    saved(page)
    assert labellings(server, "ticking", "crash crash w7") == [
        sorted(set(guessed) ^ {"invoice", "golf"})
    ]
