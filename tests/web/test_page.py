import csv
import re

from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"
TABS = ("Try", "Understand", "Improve", "Examples", "Versions", "Use", "Monitor")
TRANSFER = """([name, content]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([content], name));
  return transfer;
}"""


def drop(page, name, content):
    transfer = page.evaluate_handle(TRANSFER, [name, content])
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})


def column(page, kind, name):
    return page.get_by_role("group", name=f"{kind} columns").get_by_label(name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def open_tab(page, name):
    link = page.get_by_role("navigation", name="Sections").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")


def shows(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def classify(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.keyboard.press("Enter")


def stored(server, name):
    found = server.client.get(f"{CLASSIFIERS}/{name}/examples?limit=1000").json()["items"]
    return [{key: value for key, value in x.items() if key != "labelled_at"} for x in found]


def test_from_a_dropped_file_to_a_corrected_rolled_back_classifier_and_a_result(signed_in, server):
    page = signed_in
    rows = [(x.text, x.label) for x in tiny.examples(each=8)]
    rows += [(f"golf golf {MARKUP}".replace(";", ""), MARKUP), ("no label", "")]
    page.goto("/#/new")
    drop(page, f"{MARKUP}.csv", "Export\nBody\tQueue\n" + "".join(f"{a}\t{b}\n" for a, b in rows))
    expect(page.get_by_role("heading", name=f"{MARKUP}.csv")).to_be_visible()
    shows(page, "25 examples with 4 labels")
    shows(page, "Skipped for having no label: row 28.")
    expect(column(page, "Label", "Queue")).to_be_checked()
    page.get_by_label("Name", exact=True).fill("walk")
    assert server.client.get(f"{CLASSIFIERS}/walk").status_code == 404
    press(page, "Create")

    classify(page, "crash crash w1")
    expect(page.get_by_role("heading", name="crash", exact=True)).to_be_visible()
    press(page, MARKUP)
    shows(page, "Version 2;")
    assert (stored(server, "walk")[-1]["text"], stored(server, "walk")[-1]["label"]) == (
        "crash crash w1",
        MARKUP,
    )

    open_tab(page, "Versions")
    shows(page, f"+1 {MARKUP}")
    press(page, "Roll back to version 1")
    shows(page, "Held at version 1")
    assert server.client.get(f"{CLASSIFIERS}/walk").json()["version"] == 1

    open_tab(page, "Use")
    drop(page, f"{MARKUP}.csv", "id,text\n=1,refund refund w2\n2,invoice invoice w3\n")
    press(page, "Label this file")
    shows(page, f"{MARKUP}.csv: 2 rows labelled.")
    with page.expect_download() as started:
        press(page, "Download CSV")
    with started.value.path().open(encoding="utf-8-sig") as file:
        assert [(x["id"], x["label"]) for x in csv.DictReader(file)] == [
            ("'=1", "refund"),
            ("2", "invoice"),
        ]

    for tab in TABS:
        open_tab(page, tab)
        expect(page.locator("main img, main b")).to_have_count(0)


def test_it_asks_for_a_key_and_says_when_one_is_wrong(page, server):
    page.expected += ["401", "404"]
    page.goto("/#/c/nothing")
    for key, words in (("wrong", "unknown or revoked"), (server.key, "no classifier 'nothing'")):
        page.get_by_label("Key").fill(key)
        page.keyboard.press("Enter")
        shows(page, words)


def test_the_sample_typed_examples_and_a_doubtful_file_are_previewed(signed_in):
    page = signed_in
    page.goto("/#/new")
    press(page, "Load a sample")
    shows(page, "32 examples with 4 labels")
    page.get_by_label("One a line").fill("a: rain\nno colon")
    press(page, "Use these")
    shows(page, "Line 2 needs a label")
    page.get_by_label("One a line").fill("a: rain: much\n\nb: golf")
    press(page, "Use these")
    shows(page, "2 examples with 2 labels")
    drop(page, "t.csv", "body,team,topic\nrain w1,x,p\ngolf w2,y,q\nsnow w3,y,r\n")
    shows(page, "could be in any of")
    column(page, "Label", "topic").check()
    shows(page, "3 examples with 3 labels")


def test_the_report_sets_a_threshold_and_mends_a_suspect(signed_in, server):
    page, body = signed_in, definition("report", each=12)
    body["examples"].append({"id": "a/b", "text": "crash crash crash", "label": "refund"})
    create(server.client, body)
    page.goto("/#/c/report/understand")
    page.locator("svg.chart").hover(position={"x": 45, "y": 50})
    page.mouse.down()
    page.locator("svg.chart").hover()
    page.mouse.up()
    press(page, "Use this threshold")
    shows(page, "Threshold saved.")
    chosen = server.client.get(f"{CLASSIFIERS}/report").json()["min_confidence"]
    points = server.client.get(f"{CLASSIFIERS}/report/report").json()["thresholds"]
    assert 0.4 < next(x["answered"] for x in points if x["min_confidence"] == chosen) < 0.7
    press(page, "Relabel as “crash”")
    shows(page, "version 2")
    assert stored(server, "report")[-1]["label"] == "crash"
    press(page, "Measure it the slow way")
    shows(page, "made again several times")


def test_a_label_is_removed_and_the_classifier_deleted(signed_in, server):
    page = signed_in
    create(server.client, definition("edit", each=2))
    page.goto("/#/c/edit/examples")
    page.get_by_label("Show").select_option("crash")
    press(page, "Remove label")
    shows(page, "Removed the label “crash”.")
    assert [x["label"] for x in stored(server, "edit")] == [*["invoice"] * 2, *["refund"] * 2]
    open_tab(page, "Versions")
    expect(page.get_by_text("ready", exact=True)).to_be_visible()
    press(page, "Delete this classifier")
    page.wait_for_url("**/#/")
    assert server.client.get(f"{CLASSIFIERS}/edit").status_code == 404


def test_a_large_classifier_fits_a_phone_in_the_dark(signed_in, server):
    page, words = signed_in, tiny.FILLER
    examples = [
        {
            "text": f"{words[i % 150 % 40]} {words[i % 37]} {words[i % 31]}",
            "label": f"{'long' * 9}{i % 150}",
        }
        for i in range(20_000)
    ]
    create(server.client, {"name": "large", "examples": examples, "method": "prototype"})
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/#/c/large")
    classify(page, "w1 w2")
    shows(page, "Nearest examples")
    for tab in TABS:
        open_tab(page, tab)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, tab
        assert page.locator("main *").count() < 2500, tab
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 21)"


def test_the_pages_files_are_cached_only_under_their_own_stamp(server):
    home = server.client.get("/")
    script = re.search(r'src="(static/\w+/app.js)"', home.text)[1]
    assert home.headers["Cache-Control"] == "no-store"
    assert "immutable" in server.client.get(script).headers["Cache-Control"]
    other = server.client.get("/static/0123456789ab/app.js")
    assert (other.status_code, other.headers["Cache-Control"]) == (200, "no-store")


def test_the_page_forbids_inline_and_foreign_content(server):
    policy = server.client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    assert server.client.get("/static/..%2Fsettings.py").status_code == 404
