"""axe-core finds nothing serious on any view, in light or dark."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, answers, definition
from tests.promotions import ok, store
from tests.servers import eventually
from tests.web.editing import act, rows
from tests.web.guided import question, with_texts
from tests.web.test_monitor import logged
from tests.web.test_page import classify, drop, press, shows

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
SERIOUS = """async (only) => (await axe.run({...only, resultTypes: ["violations"]})).violations
  .filter(({impact}) => impact === "serious" || impact === "critical")
  .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
# Only these rules can tell dark from light.
COLOURS = {"runOnly": ["color-contrast", "link-in-text-block"]}


@pytest.fixture
def audit(page):
    """Checks the view once it shows these words. The test fails at its end, with all findings."""
    found = []

    def check(words):
        shows(page, words)
        expect(page.locator("main [aria-busy]")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        for scheme, rules in (("dark", COLOURS), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            found.extend(f"{words} ({scheme}) {x}" for x in page.evaluate(SERIOUS, rules))

    yield check
    assert not found, "\n".join(found)


def test_the_key_prompt(page, audit):
    page.expected.append("401")
    page.goto("/")
    audit("This server needs a key")
    page.evaluate("document.querySelector('main p').style.opacity = 0.3")
    assert "color-contrast" in page.evaluate(SERIOUS, COLOURS)[0]  # The audit can fail.


def test_the_ways_to_begin(signed_in, audit):
    page = signed_in
    page.expected.append("404")
    page.goto("/#/new")
    press(page, "Load a sample")
    audit("32 examples with 4 labels")
    page.goto("/#/saved")
    audit("saved classifier")
    page.goto("/#/start")
    shows(page, "Bring your texts")
    drop(page, "t.csv", "text\n" + "\n".join(x.text for x in tiny.examples(each=8)))
    audit("24 texts")
    press(page, "Next: labels")
    press(page, "Find topics")
    audit("Call it")
    page.goto("/#/c/absent")
    audit("This could not be shown")


def test_a_classifier_with_texts_versions_and_a_log(signed_in, server, audit):
    page, url = signed_in, f"{CLASSIFIERS}/audited"
    examples = definition(each=8)["examples"]
    examples += [{"text": "crash crash crash", "label": "refund"}, examples[0]]
    with_texts(server, "audited", method="prototype", examples=examples)
    store(server.client, url=url)
    ok(server.client.patch(url, json={"promote": "manual", "log": {"share": 1}}))
    ok(server.client.patch(url, json={"model": "default"}))
    eventually(lambda: answers(server.client, "audited") and logged(server, "audited"))

    page.goto("/#/")
    audit("2 is not served")
    page.goto("/#/c/audited/try")
    classify(page, "crash w1")
    audit("Nearest examples")
    page.goto("/#/c/audited/examples")
    act(rows(page).first, "Relabel")
    audit("Examples and labels")
    page.goto("/#/c/audited/understand")
    page.get_by_text("More settings").click()
    audit("How it learns")
    page.goto("/#/erase")
    page.get_by_label("A name, an address or a number").fill("crash crash crash")
    press(page, "Find")
    audit("This would be erased")
    for view, words in {"changes": "Version built", "jobs": "Started"}.items():
        page.goto(f"/#/activity/{view}")
        audit(words)
    page.goto("/#/ask")
    audit("Ask a question")
    page.goto("/#/c/audited/guide/confirm")
    question(page)
    audit("in this round")
    for view, words in {
        "improve": "Or paste them",
        "guide/texts": "of 60 texts",
        "guide/labels": "Find topics",
        "guide/counts": "All texts",
        "guide/download": "Download the labelled texts",
        "versions": "test rows",
        "use": "curl",
        "monitor/overview": "There is no feedback yet.",
        "monitor/review": "Your answers",
        "monitor/log": "refund w1",
        "monitor/teacher": "no teacher",
    }.items():
        page.goto(f"/#/c/audited/{view}")
        audit(words)
