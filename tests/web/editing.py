"""What the tests of Try, Improve and Examples share."""

from tests.deployments import CLASSIFIERS, create, definition, multi_label_definition
from tests.servers import eventually
from tests.web.guided import saved
from tests.web.test_page import stored

EXAMPLES = "**/examples**"
# In one task, so that no time passes between them however busy the machine is.
AT_ONCE = """(keys) => keys.forEach((key) =>
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})))"""


def visit(page, server, name, tab, multi=False, **options):
    """A new classifier of crash, invoice and refund, which turns no text away."""
    define = multi_label_definition if multi else definition
    create(server.client, define(name, method="prototype", **options))
    server.client.patch(f"{CLASSIFIERS}/{name}", json={"min_in_scope": 0})
    page.goto(f"/#/c/{name}/{tab}")


def choose(page, label):
    page.get_by_role("group", name="Labels").get_by_role("button", name=label, exact=True).click()


def release(page, held):
    """Lets the held request go. Playwright hands it over only during a call."""
    eventually(lambda: page.title() and held)[0].continue_()


def lose_the_reply(route):
    route.fetch()
    route.abort()


def undo(page):
    page.get_by_role("button", name="Undo").click()
    saved(page)


def labellings(server, name, text):
    """Of every example that is this text but for its spacing. None stands for out of scope."""
    found = [x for x in stored(server, name) if x["text"].split() == text.split()]
    return [x.get("label", x.get("labels")) for x in found]


def rows(page):
    return page.get_by_role("list", name="Examples").get_by_role("listitem")


def act(row, name):
    row.get_by_role("button", name=name, exact=True).click()
