"""Controls do what they seem to do, at once."""

from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create, definition
from tests.promotions import ok, store
from tests.web.editing import AT_ONCE
from tests.web.guided import LABELS, labelled, only_random, question, saved, shortcut, with_texts
from tests.web.test_page import press, shows


def test_the_comparison_passes_over_a_version_that_never_served(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/passed-over"
    create(server.client, definition("passed-over", method="prototype"))
    ok(server.client.patch(url, json={"promote": "manual"}))
    for _ in range(2):
        ok(server.client.patch(url, json={"model": "default"}))
    store(server.client, url=url)
    page.goto("/#/c/passed-over/versions")
    expect(page.get_by_label("From")).to_have_value("1")
    press(page, "Promote version 3")
    expect(page.get_by_label("From").get_by_text("Version 3 (answering)")).to_have_count(1)
    expect(page.get_by_label("From")).to_have_value("1")


def test_two_quick_undos_take_back_two_answers(signed_in, server):
    page = signed_in
    with_texts(server, "undone-twice", method="prototype")
    only_random(page)
    page.goto("/#/c/undone-twice/guide/confirm")
    for number in (1, 2):
        expect(question(page)).to_contain_text(f"{number} of 10")
        page.keyboard.press("1")
    saved(page)
    assert len(labelled(server, "undone-twice")) == 2
    page.evaluate(AT_ONCE, ["u", "u"])
    expect(question(page)).to_contain_text("1 of 10")
    saved(page)
    assert labelled(server, "undone-twice") == {}


def test_a_label_is_looked_for_at_once_and_unticking_all_can_be_undone(signed_in, server):
    page = signed_in
    with_texts(server, "unticked", method="prototype")
    only_random(page)
    page.goto("/#/c/unticked/guide/confirm")
    question(page)
    page.keyboard.press("1")
    saved(page)
    page.unroute("**/suggestions")
    with page.expect_request("**/suggestions") as asked:
        page.get_by_label("Look for").select_option("refund")
    assert asked.value.post_data_json["label"] == "refund"
    shows(page, "Are these labels right?")
    for box in question(page).get_by_role("checkbox").all():
        box.uncheck()
    page.keyboard.press("Enter")
    shows(page, "You unticked this one.")
    question(page)
    shortcut(page, "u")
    shows(page, "Are these labels right?")
    saved(page)
    assert len(labelled(server, "unticked")) == 1


def test_the_filter_gains_a_new_label_and_leaves_out_texts_that_fit_none(signed_in, server):
    page = signed_in
    with_texts(server, "filtered", method="prototype")
    page.goto("/#/c/filtered/guide")
    row = page.locator(".stored").first
    row.get_by_role("button", name="Label", exact=True).click()
    row.locator(".picker:not([aria-busy]) [type=search]").fill("golf")
    row.get_by_role("button", name="golf").click()
    expect(page.get_by_label("Counted under").get_by_text("golf")).to_have_count(1)

    url = f"{CLASSIFIERS}/filtered/texts"
    marked, *others = server.client.get(url, params={"label": LABELS[1]}).json()["items"]
    ok(
        server.client.post(
            f"{url}/labels", json={"texts": [{"id": marked["id"], "out_of_scope": True}]}
        )
    )
    page.get_by_label("Counted under").select_option(LABELS[1])
    shows(page, others[-1]["text"])
    expect(page.locator(".stored .text", has_text=LABELS[0])).to_have_count(0)
    expect(page.get_by_text(marked["text"], exact=True)).to_have_count(0)


def test_tabs_do_not_overlap_on_a_phone_with_large_text(signed_in, server):
    page = signed_in
    create(server.client, definition("large-text", method="prototype"))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/#/c/large-text")
    tabs = page.get_by_role("navigation", name="Sections").get_by_role("link")
    expect(tabs).to_have_count(8)
    for size in (100, 110, 125, 150, 200):
        page.evaluate(f"document.documentElement.style.fontSize = '{size}%'")
        assert tabs.evaluate_all("(tabs) => tabs.every((x) => x.scrollWidth <= x.clientWidth)")
        assert all(x["x"] + x["width"] <= 360 for x in (tab.bounding_box() for tab in tabs.all()))
