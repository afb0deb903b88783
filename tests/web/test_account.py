from playwright.sync_api import expect

from handful.service.access.keys import create_key
from tests.web.test_page import press, shows


def enter(page, key):
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")


def test_typed_examples_outlast_screens_and_keys_but_not_signing_out(page, server):
    page.expected.append("401")
    first, second = (create_key(server.database, "globex", "write") for _ in range(2))
    page.goto("/#/new")
    enter(page, create_key(server.database, "globex", "predict"))
    shows(page, "That key may only ask for predictions.")
    enter(page, first)
    typed, lines = page.get_by_label("One a line"), "a: rain\nb: golf"
    typed.fill(lines)
    expect(page.get_by_role("banner")).to_contain_text("globex")
    page.get_by_role("link", name="Start from unlabelled texts").click()
    page.get_by_role("link", name="I have labelled examples").click()
    expect(typed).to_have_value(lines)
    page.reload()
    expect(typed).to_have_value(lines)

    page.route("**/previews", lambda route: route.fulfill(status=401, json={}), times=1)
    press(page, "Use these")
    shows(page, "unknown or revoked")
    enter(page, second)
    expect(typed).to_have_value(lines)
    shows(page, "2 examples with 2 labels")

    press(page, "Sign out")
    shows(page, "This server needs a key")
    expect(page.get_by_role("banner")).not_to_contain_text("globex")
    enter(page, second)
    expect(typed).to_have_value("")
