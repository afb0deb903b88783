from playwright.sync_api import expect

from tests import records
from tests.deployments import CLASSIFIERS
from tests.servers import eventually
from tests.web.editing import choose
from tests.web.test_page import press, shows


def test_a_classifier_of_records_is_made_tried_and_corrected(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/page-records"
    page.goto("/#/new")
    content = records.as_csv(records.examples(), ["body", "plan", "label"]).encode()
    file = {"name": "page-records.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").first.set_input_files(file)
    page.get_by_label("Also read categories and numbers").check()
    page.locator("[name='field plan']").select_option("category")
    expect(page.locator("th.read").first).to_have_text("body + plan")
    press(page, "Create")
    shows(page, "version 1")
    assert server.client.get(url).json()["fields"] == {"body": "text", "plan": "category"}

    page.get_by_label("body").fill("crash crash w1")
    page.get_by_label("plan").fill("vip")
    press(page, "Classify")
    expect(page.get_by_role("heading", name="vip", exact=True)).to_be_visible()
    shows(page, "What it went by")
    choose(page, "refund")
    [stored] = eventually(
        lambda: server.client.get(f"{url}/examples?source=person").json()["items"]
    )
    assert (stored["fields"], stored["label"]) == (
        {"body": "crash crash w1", "plan": "vip"},
        "refund",
    )
