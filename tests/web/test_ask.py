import pytest
from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS
from tests.questions import CHOICE, CRASH, REFUND, ask, variant
from tests.servers import eventually
from tests.unlabelled import clear_pile
from tests.web.test_page import press, shows


@pytest.fixture
def server(reading_server):
    return reading_server


def test_a_question_is_tried_and_made_a_classifier(signed_in, server):
    page = signed_in
    page.goto("/#/ask")
    page.get_by_label("Question", exact=True).fill("Which <b>weather</b>?")
    page.get_by_label("Answer with").select_option("choice")
    page.get_by_label("Options, one a line").fill("snow\ntennis")
    page.get_by_label("Texts").fill(f"{REFUND}\n{CRASH}\n配送が遅い")
    press(page, "Ask")
    expect(page.locator("tbody strong")).to_have_text(["snow", "tennis"])
    shows(page, "Cannot be read")
    press(page, "Make it a classifier")
    shows(page, "It answers the question: Which <b>weather</b>? (snow, tennis)")
    server.client.post(
        f"{CLASSIFIERS}/which-b-weather-b/texts?wait=0", json={"texts": clear_pile(12)}
    )
    page.reload()
    shows(page, "version 3")


def test_a_repeated_question_is_learned_in_a_step(signed_in, server):
    page, question = signed_in, variant(CHOICE, "Again")
    page.goto("/#/ask")
    press(page, "List repeated questions")
    shows(page, "None has been repeated yet.")
    for _ in range(2):
        ask(server.client, question)
    eventually(lambda: server.client.get("/v1/questions").json()["items"])
    press(page, "Refresh")
    press(page, "Learn it")
    press(page, "Create")
    shows(page, "version 1")
    assert ask(server.client, question)["x_classifier"] == "again-which"
    server.client.patch("/v1/questions", json={"listed": False})


def test_the_readers_download_is_shown_and_outwaited(signed_in):
    page, params = signed_in, {"backbone": "reader", "done": 95e6, "total": 380e6, "share": 0.25}
    problem = {"code": "reader_loading", "params": params, "detail": "It is being downloaded."}
    page.expected += ["503"]
    page.route("**/v1/ask*", lambda route: route.fulfill(status=503, json=problem))
    page.goto("/#/ask")
    page.get_by_label("Question", exact=True).fill("refund")
    page.get_by_label("Texts").fill(REFUND)
    page.get_by_role("button", name="Ask", exact=True).click()
    shows(page, "95 of 380 MB")
    page.unroute("**/v1/ask*")
    expect(page.locator("tbody strong")).to_have_count(1)
