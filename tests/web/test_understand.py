"""The report says only what is true, and its examples and settings can be mended."""

import re

from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition, multi_label_definition
from tests.web.guided import LABELS, labels_of, saved, shortcut
from tests.web.test_page import classify, press, shows, stored

CONTRASTS = """cells => cells.map(cell => {
  const pen = document.createElement("canvas").getContext("2d");
  const luminance = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(x => (x / 269 + 0.052) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const { color, backgroundColor } = getComputedStyle(cell);
  const ratio = luminance(color) / luminance(backgroundColor);
  return Math.max(ratio, 1 / ratio);
})"""


def open_report(page, server, body):
    create(server.client, body | {"method": "prototype"})
    page.goto(f"/#/c/{body['name']}/understand")
    shows(page, "What to do next")
    return f"{CLASSIFIERS}/{body['name']}"


def flaw(page, text):
    return page.locator("ul:not([aria-busy]) > .flaw", has_text=text)


def with_wrong(name, **fields):
    body = definition(name, each=12)
    body["examples"].append({"id": "a/b", "text": "crash crash crash", "label": "refund"} | fields)
    return body


def test_every_counted_suspect_is_listed_and_a_dismissed_one_stays_away(signed_in, server):
    page, body = signed_in, definition("doubts", each=100)
    for row, example in enumerate(body["examples"]):
        example["text_pair"] = "a"
        if row % 10 == 0:
            example["label"] = LABELS[(LABELS.index(example["label"]) + 1 + row // 10 % 2) % 3]
    url = open_report(page, server, body)
    first, *others = server.client.get(f"{url}/report").json()["suspects"]
    assert len(others) > 20
    shows(page, f"{len(others) + 1} examples look mislabelled")
    press(page, f"Show all {len(others) + 1}")
    rows = page.get_by_role("list", name="Perhaps mislabelled").get_by_role("listitem")
    expect(rows).to_have_count(len(others) + 1)
    dismissed = rows.first.locator(".text").inner_text()
    assert dismissed.split() == [*first["text"].split(), "a"]

    rows.first.get_by_role("button", name="It is right").dblclick()
    shows(page, f"{len(others)} examples look mislabelled")
    server.client.patch(url, json={"model": "default"})
    page.reload()
    shows(page, "version 2")
    press(page, f"Show all {len(others)}")
    assert dismissed not in rows.locator(".text").all_inner_texts()


def test_a_relabelling_can_fail_be_undone_and_revives_no_label(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/rolled"
    page.expected += ["ERR_FAILED"]
    create(server.client, with_wrong("rolled") | {"method": "prototype"})
    server.client.patch(f"{url}/labels", json={"label": "crash", "name": "freeze"})
    server.client.patch(url, json={"version": 1})
    page.goto("/#/c/rolled/understand")
    row = flaw(page, "crash crash crash")
    relabel = row.get_by_role("button", name="Relabel as “freeze”")
    page.route("**/examples/*", lambda route: route.abort(), times=1)
    relabel.click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Discard")
    relabel.click()
    saved(page)
    assert stored(server, "rolled")[-1]["label"] == "freeze"
    shortcut(page, "u")
    shows(page, "Undone")
    assert stored(server, "rolled")[-1]["label"] == "refund"

    row.get_by_role("button", name="Another label…").click()
    row.get_by_role("searchbox").fill("INVOICE ")
    page.keyboard.press("Enter")
    saved(page)
    assert stored(server, "rolled")[-1]["label"] == "invoice"
    assert labels_of(server, "rolled") == ["freeze", "invoice", "refund"]


def test_a_double_click_removes_one_example_and_undo_restores_it(signed_in, server):
    page, body = signed_in, with_wrong("removing")
    body["examples"] += [{"text": "golf w1", "label": x} for x in ("invoice", "refund")]
    open_report(page, server, body)
    before = stored(server, "removing")
    flaw(page, "crash crash crash").get_by_role("button", name="Remove").dblclick()
    saved(page)
    assert stored(server, "removing") == [x for x in before if x["id"] != "a/b"]
    shows(page, "version 2")
    shortcut(page, "u")
    shows(page, "Undone")
    [removed] = (x for x in before if x["id"] == "a/b")
    assert stored(server, "removing")[-1] == removed
    shows(page, "version 3")
    flaw(page, "Appears with").get_by_role("button", name="Keep “invoice”").press("Enter")
    expect(page.get_by_text("1 text appears with different labels")).to_have_count(0)
    assert [x["label"] for x in stored(server, "removing") if "golf" in x["text"]] == ["invoice"]


def test_the_figures_agree_are_legible_and_settings_are_changed(signed_in, server):
    page, body = signed_in, with_wrong("figures")
    body["examples"] += [
        {"text": x.text, "label": x.label} for x in tiny.examples(["crash"], 30, 1)
    ]
    url = open_report(page, server, body)
    headline = page.locator(".large").inner_text()
    shows(page, f"every text in scope is answered, and {headline} of answers are right")
    shows(page, "set the label shares to “As among the examples”")
    shows(page, "It learned the labels without adapting the model.")
    assert not re.search(r"\b(head|features|adaptation)\b|_", page.locator("main").inner_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert min(page.locator(".confusions tbody td").evaluate_all(CONTRASTS)) >= 4.5

    page.get_by_label("Strictness").fill("20")
    server.client.patch(url, json={"min_confidence": 0.9996})
    page.get_by_label("Label shares").select_option("examples")
    press(page, "Use these shares")
    shows(page, "The threshold is 99.96%.")
    press(page, "Use 20%")  # The new report has left the half-made choice alone.
    shows(page, "The strictness is 20%.")
    found = server.client.get(url).json()
    assert (found["min_in_scope"], found["label_shares"], found["version"]) == (0.2, "examples", 1)
    shortcut(page, "u")
    shows(page, "The strictness is 50%, the default.")


def test_a_multi_label_report_states_its_threshold_and_follows_it(signed_in, server):
    page = signed_in
    url = open_report(page, server, multi_label_definition("tag-report"))
    shows(page, "The threshold is 40%, the default.")
    shows(page, "At a confidence of 40% or more")
    expect(page.get_by_role("button", name="Use this threshold")).to_be_disabled()
    usual = page.locator(".large").inner_text()
    page.get_by_label("Confidence threshold").press("End")
    press(page, "Use this threshold")
    expect(page.locator(".large")).not_to_have_text(usual)
    assert server.client.get(url).json()["min_confidence"] > 0.4
    press(page, "Use the default")
    expect(page.locator(".large")).to_have_text(usual)


def test_with_150_labels_the_commonest_mistake_comes_first_on_a_phone(signed_in, server):
    page, words = signed_in, tiny.FILLER
    examples = [
        {"text": f"{words[n % 40]} {words[n // 40]} {words[row]}", "label": f"label {n}"}
        for n in range(150)
        for row in range(3)
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    url = open_report(page, server, {"name": "many-labels", "examples": examples})
    top = server.client.get(f"{url}/report").json()["confusions"][0]
    page.get_by_role("heading", name="What is taken for what").evaluate("x => x.scrollIntoView()")
    first = page.get_by_role("list", name="The commonest mistakes").get_by_role("listitem").first
    expect(first).to_contain_text(f"{top['label']} taken for {top['predicted']}")
    expect(first).to_be_in_viewport(ratio=1)


def test_each_label_gets_a_threshold_or_a_target_of_its_own(signed_in, server):
    page = signed_in
    url = open_report(page, server, definition("own-bars", each=12))
    page.get_by_text("More settings").click()
    page.get_by_label("crash, in %").fill("25")
    page.get_by_label("Every other label, in %").fill("70")
    press(page, "Use these thresholds")
    shows(page, "Labels have thresholds of their own")
    assert server.client.get(url).json()["min_confidence"] == {"crash": 0.25, "*": 0.7}
    page.get_by_label("For each label, set").select_option("target_precision")
    press(page, "Use these thresholds")
    expect(page.get_by_role("row", name=re.compile("crash.*right.*found"))).to_be_visible()
    assert server.client.get(url).json()["target_precision"] == {"crash": 0.25, "*": 0.7}


def test_stars_are_offered_as_a_scale_which_gives_scores_and_means(signed_in, server):
    page, stars = signed_in, dict(zip(LABELS, ["1 star", "2 stars", "3 stars"], strict=True))
    page.goto("/#/new")
    page.get_by_label("One a line").fill(
        "\n".join(f"{stars[x.label]}: {x.text}" for x in tiny.examples(LABELS))
    )
    press(page, "Use these")
    page.get_by_label("These labels are a scale: 1 star < 2 stars < 3 stars").check()
    page.get_by_label("Name").fill("rated")
    press(page, "Create")
    classify(page, f"{LABELS[2]} w1")
    shows(page, "Its score is")
    server.client.post(f"{CLASSIFIERS}/rated/texts", json={"texts": [f"{LABELS[2]} " * 3]})
    page.goto("/#/c/rated/guide/counts")
    shows(page, "Mean 3.00")
    page.goto("/#/c/rated/understand")
    shows(page, "levels from the truth")
    press(page, "Make 3 stars lower")
    press(page, "Use this order")
    saved(page)
    labels = server.client.get(f"{CLASSIFIERS}/rated").json()["labels"]
    assert [x["name"] for x in labels] == ["1 star", "3 stars", "2 stars"]
