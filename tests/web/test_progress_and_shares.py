import pytest
from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create, uneven_definition
from tests.promotions import store
from tests.traffic import traffic
from tests.web.test_page import MARKUP, press, shows


@pytest.fixture
def server(stalled):
    return stalled


def test_a_build_is_followed_cancelled_and_rebuilt_and_then_given_shares(signed_in, server):
    page, body = signed_in, uneven_definition("long")
    body["examples"].append({"text": "golf", "label": MARKUP})
    job = create(server.client, body, 202, wait=0)["job"]
    page.goto("/#/c/long/understand")
    shows(page, "Waiting for its turn.")
    shows(page, "This opens when the first version is ready.")
    server.advance(job, 0.25, 60)
    shows(page, "25% done, about 3 minutes left.")
    expect(page.get_by_role("progressbar", name="Learning")).to_have_js_property("value", 0.25)
    page.expected += ["ERR_FAILED"]
    page.route("**/v1/**", lambda route: route.abort())
    shows(page, "Reconnecting…")
    shows(page, "25% done")
    server.advance(job, 0.5, 60)
    page.unroute("**/v1/**")
    shows(page, "50% done")
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()
    press(page, "Cancel")
    shows(page, "The job was cancelled.")
    expect(page.get_by_role("link", name="change its examples")).to_be_visible()
    server.work()
    press(page, "Rebuild")

    shows(page, "The examples are uneven")
    shows(page, "The labels are taken to be equally common.")
    expect(page.get_by_label("Label shares")).to_have_value("auto")
    page.get_by_label("Label shares").select_option("weights")
    for label, weight in {"crash": "70", "invoice": "20", "refund": "9", MARKUP: "1"}.items():
        page.get_by_label(f"Share of {label}").fill(weight)
    expect(page.locator("main img, main b")).to_have_count(0)
    press(page, "Use these shares")
    shows(page, "That is under the label shares.")
    found = server.client.get(f"{CLASSIFIERS}/long").json()
    assert (found["label_shares"]["crash"], found["version"]) == (0.7, 1)

    store(server.client, traffic(60, 1), f"{CLASSIFIERS}/long")
    page.get_by_label("Label shares").select_option("auto")
    press(page, "Use these shares")
    expect(page.locator("strong", has_text="are estimated from 60 test rows")).to_be_visible()
