"""What the tests of the guided path share."""

import re

from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, create

LABELS = ["crash", "invoice", "refund"]
REGIONS = ("North", "South")
STILL_READING = ["409"]  # The names' version may serve before the texts have been read.
ANSWERS = "**/texts/labels*"
NOT_SAVING = re.compile(r"\.$")


def rows(labels=LABELS, each=20):
    """Texts that name their own label, so that a test can answer as a person would."""
    return [(x.text, REGIONS[n % 2]) for n, x in enumerate(tiny.examples(labels, each))]


def with_texts(server, name, hidden=(), **options):
    """A classifier of names and stored texts, some of which may belong to `hidden` labels."""
    texts = [{"text": x, "columns": {"Region": y}} for x, y in rows([*LABELS, *hidden])]
    body = {"name": name, "labels": LABELS, "texts": texts, "label_shares": "checked"}
    create(server.client, body | options)


def labelled(server, name):
    found = server.client.get(f"{CLASSIFIERS}/{name}/examples?limit=1000").json()["items"]
    return {x["text"]: x.get("label", x.get("labels")) for x in found}


def labels_of(server, name):
    return [x["name"] for x in server.client.get(f"{CLASSIFIERS}/{name}").json()["labels"]]


def step(page, name):
    link = page.get_by_role("navigation", name="Steps").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "step")


def question(page):
    """The question on screen, once it takes keys."""
    card = page.locator(".question:not([aria-busy])")
    expect(card).to_be_visible()
    return card


def asked(page):
    return question(page).locator(".quote").inner_text()


def shortcut(page, letter):
    """A letter acts once it is plain that it starts no word."""
    page.keyboard.press(letter)
    expect(page.locator(".pressed")).to_have_count(0)


def saved(page):
    bar = page.get_by_role("complementary", name="Your changes")
    expect(bar.get_by_role("status")).to_have_text(NOT_SAVING)


def only_random(page):
    """Has every suggestion come as one drawn at random, and so be asked about alone."""

    def rewrite(route):
        reply = route.fetch().json()
        for suggestion in reply["suggestions"]:
            suggestion["reason"] = "random"
        route.fulfill(json=reply)

    page.route("**/suggestions", rewrite)


def work_a_round(page, multi=False):
    """Answers every question truly, by keyboard."""
    last = False
    while not last:
        card = question(page)
        *_, place, _, size = card.get_by_text("in this round").inner_text().split()[:-3]
        last = place == size
        for number, row in enumerate(card.locator(".several label").all(), start=1):
            truth = [x for x in LABELS if x in row.locator(".text").inner_text()]
            if sorted(row.locator(".badge").all_inner_texts()) != truth:
                page.keyboard.press(str(number))
                last = False
        text = "".join(card.locator(".quote").all_inner_texts())
        for number, label in enumerate(LABELS if text else (), start=1):
            ticked = multi and card.get_by_role("checkbox", name=label).is_checked()
            if ticked != (label in text):
                page.keyboard.press(str(number))
        if multi or not text:
            page.keyboard.press("Enter")
