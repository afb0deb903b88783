"""Examples: adding, relabelling and removing them, and changing labels."""

from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, definition
from tests.web.editing import EXAMPLES, act, choose, labellings, rows, undo, visit
from tests.web.guided import LABELS, labels_of, saved
from tests.web.test_page import press, shows, stored


def test_a_double_click_removes_one_example_and_undo_restores_it(signed_in, server):
    page, only = signed_in, {"id": "a/b", "text": "golf w1", "text_pair": "w2", "label": "golf"}
    examples = [only, *definition()["examples"]]
    visit(page, server, "twice", "examples", examples=examples, descriptions={"golf": "w3"})
    before = stored(server, "twice")
    rows(page).first.get_by_role("button", name="Remove").click()
    saved(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(rows(page).first).to_contain_text("Removed")
    assert stored(server, "twice") == before[1:]
    undo(page)
    assert stored(server, "twice") == [*before[1:], before[0]]
    labels = server.client.get(f"{CLASSIFIERS}/twice").json()["labels"]
    assert {"name": "golf", "examples": 1, "description": "w3"} in labels


def test_a_failed_relabel_does_not_look_saved_and_no_label_comes_by_a_slip(signed_in, server):
    page = signed_in
    page.expected += ["ERR_FAILED"]
    visit(page, server, "slips", "examples", each=8)
    row, [example, *_] = rows(page).first, stored(server, "slips")
    act(row, "Relabel")
    page.route(EXAMPLES, lambda route: route.abort(), times=1)
    choose(page, "refund")
    expect(row.get_by_text("Not saved")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Discard")
    expect(row.locator(".badge")).to_have_text([example["label"]])

    act(row, "Relabel")
    page.keyboard.type("lgol")
    page.get_by_role("heading", name="Examples and labels").click()
    row.get_by_label("Find or add a label").fill("golf; rain")
    page.keyboard.type("\n\n")
    shows(page, "A text has one label here.")
    row.get_by_label("Find or add a label").fill("Refund ")
    page.keyboard.press("Enter")
    shows(page, "Labelled “refund”.")
    assert labellings(server, "slips", example["text"]) == ["refund"]
    assert labels_of(server, "slips") == LABELS


def test_labels_are_renamed_and_merged_and_undo_stops_at_a_merge(signed_in, server):
    def rename(label, name):
        page.get_by_label("Show").select_option(label)
        page.get_by_label("Name (use").fill(name)
        press(page, "Save label")
        saved(page)

    page = signed_in
    visit(page, server, "merging", "examples")
    rename("crash", "freeze")
    expect(page.get_by_label("Show")).to_have_value("freeze")
    undo(page)
    expect(page.get_by_label("Show")).to_have_value("crash")
    act(rows(page).first, "Remove")
    rename("crash", "Refund")
    expect(rows(page)).to_have_count(7)
    assert labels_of(server, "merging") == ["invoice", "refund"]
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()


def test_several_labels_are_typed_at_once_and_all_shown_on_a_phone(signed_in, server):
    page, long = signed_in, "a long name that no small field could hold"
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, server, "several", "examples", multi=True)
    page.get_by_label("Text", exact=True).fill("golf w7")
    page.keyboard.type("\nCrash, refund\n")
    page.get_by_label("Find or add a label").fill(f"INVOICE; {long}")
    expect(page.get_by_role("button", name="Add the example")).to_be_disabled()
    press(page, f"Add the label “{long}”")
    press(page, "Add the example")
    saved(page)
    assert labellings(server, "several", "golf w7") == [[long, *LABELS]]

    page.get_by_label("Show").select_option(long)
    expect(rows(page).locator(".badge")).to_have_text([long, *LABELS])
    for badge in rows(page).locator(".badge").all():
        assert badge.evaluate("(x) => x.scrollWidth <= x.clientWidth")
    tabs = page.get_by_role("navigation", name="Sections").get_by_role("link").all()
    boxes = [tab.bounding_box() for tab in tabs]
    assert [x["x"] for x in boxes[:4]] == [x["x"] for x in boxes[4:]]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
