"""The test set, the comparison and promotion, on the Versions tab."""

from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition, multi_label_definition
from tests.web.guided import saved
from tests.web.test_page import drop, press, shows

MARKUP = "<hr>"  # Short, since unknown words swamp the tiny encoder.
ROWS = tiny.examples(each=20, seed=7)


def version(page, number):
    return page.locator(".version", has=page.get_by_role("heading", name=f"Version {number}"))


def test_a_ruinous_edit_is_held_back_compared_and_promoted(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/page-gated"
    create(server.client, definition("page-gated", method="prototype"))
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/#/c/page-gated/versions")
    page.get_by_role("radio", name="Unless it is clearly worse").check()
    shows(page, "so every new version is held back. Store one above")
    lines = [f"{x.text} {MARKUP},{'ab'[row % 2]},{x.label}" for row, x in enumerate(ROWS)]
    drop(page, "test.csv", "\n".join(["text,label,truth", *lines]))
    columns = page.get_by_role("group", name="Label columns")
    shows(page, "a · 30")
    columns.get_by_label("truth").check()
    expect(page.locator(".file-picker [aria-busy]")).to_have_count(0)
    columns.get_by_label("label").uncheck()
    press(page, "Store as the test set")
    expect(version(page, 1)).to_contain_text("Test set")
    stored = server.client.get(f"{url}/test-set").json()["items"]
    assert [x["label"] for x in stored] == [x.label for x in ROWS]

    swapped = {"invoice": "refund", "refund": "crash", "crash": "invoice"}
    wrong = [{"text": x.text, "label": swapped[x.label]} for x in tiny.examples(each=20, seed=3)]
    server.client.post(f"{url}/examples", json={"examples": wrong})
    page.goto("/#/")
    listed = page.get_by_role("listitem").filter(has_text="page-gated")
    expect(listed).to_contain_text("2 is not served")
    page.goto("/#/c/page-gated/try")
    shows(page, "Version 2 is not served. It is worse than version 1")
    page.get_by_role("link", name="See the versions").click()
    shows(page, "Version 2 is worse than version 1")
    flips = page.get_by_role("list", name="Answers that changed").get_by_role("listitem")
    expect(flips.first).to_contain_text(MARKUP)
    press(page, "Show more")
    expect(flips).not_to_have_count(5)
    page.get_by_label("Try a text on every version").fill("crash crash w1")
    press(page, "Try it")
    expect(version(page, 1)).to_contain_text("Its answer: crash")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    press(page, "Promote version 2")
    expect(version(page, 2)).to_contain_text("answering")
    expect(page.get_by_text("is not served")).to_have_count(0)
    now = server.client.get(url).json()
    assert (now["version"], now["promote"]) == (2, "unless_worse")
    page.reload()
    expect(version(page, 1).get_by_role("button", name="Roll back")).to_be_in_viewport(ratio=1)
    press(page, "Roll back to version 1")
    expect(version(page, 1)).to_contain_text("answering")
    press(page, "Remove the test set")
    expect(page.get_by_role("heading", name="Compare two versions")).to_be_hidden()


def test_examples_are_counted_once_and_a_failed_keep_does_not_look_saved(signed_in, server):
    page, body = signed_in, multi_label_definition("page-keeping", method="prototype")
    page.expected += ["ERR_FAILED"]
    body["examples"].append({"text": "golf w1", "out_of_scope": True})
    create(server.client, body)
    page.goto("/#/c/page-keeping/versions")
    expect(version(page, 1)).to_contain_text(f"{len(body['examples'])} examples")
    page.route("**/versions/1", lambda route: route.abort(), times=1)
    keep = page.get_by_label("Keep version 1")
    keep.check()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Discard")
    expect(keep).not_to_be_checked()
    keep.check()
    saved(page)
    assert server.client.get(f"{CLASSIFIERS}/page-keeping/versions").json()["items"][0]["kept"]
