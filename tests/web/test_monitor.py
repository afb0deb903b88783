"""The log's charts and alerts, the review queue, and topics among logged texts."""

from playwright.sync_api import expect

from tests import tiny
from tests.deployments import CLASSIFIERS, answers, create, definition, multi_label_definition
from tests.logged import history
from tests.servers import eventually
from tests.web.guided import asked, labelled, labels_of, question, saved, shortcut
from tests.web.test_edits import AT_ONCE
from tests.web.test_page import MARKUP, press, shows

FEEDBACK = "**/v1/**/feedback*"


def logging(server, name, define=definition):
    create(server.client, define(name, method="prototype"))
    changed = server.client.patch(f"{CLASSIFIERS}/{name}", json={"log": {"share": 1}})
    return changed.json()["id"]


def logged(server, name, **filters):
    found = server.client.get(f"{CLASSIFIERS}/{name}/predictions", params={"limit": 1000} | filters)
    return found.json()["items"]


def said(server, name):
    found = {x["text"]: x["feedback"] for x in logged(server, name, feedback="true")}
    return {text: "out of scope" if x["out_of_scope"] else x["labels"] for text, x in found.items()}


def view(page, name):
    page.get_by_role("navigation", name="Monitoring").get_by_role("link", name=name).click()


def test_the_log_is_turned_on_read_and_erased(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/page-watched"
    page.expected += ["ERR_FAILED"]
    create(server.client, definition("page-watched", method="prototype"))
    page.goto("/#/c/page-watched/monitor")
    shows(page, "No prediction is kept until")
    page.get_by_label("Days to keep them").fill("7")
    page.route("**/page-watched?wait=0", lambda route: route.abort(), times=1)
    press(page, "Turn the log on")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    shows(page, "The log is off.")
    press(page, "Turn the log on")
    shows(page, "Waiting for predictions")
    assert server.client.get(url).json()["log"] == {"share": 1, "texts": True, "keep_days": 7}

    def reached_the_log():
        return all(
            "id" in x for x in answers(server.client, "page-watched", inputs=[MARKUP, "crash w1"])
        )

    eventually(reached_the_log)
    eventually(lambda: len(logged(server, "page-watched")) == 2)
    press(page, "Refresh")
    shows(page, "There is no feedback yet.")
    view(page, "Log")
    shows(page, MARKUP)
    page.get_by_label("Search").fill("crash")
    page.keyboard.press("Enter")
    expect(page.locator(".logged")).to_have_count(1)
    press(page, "Copy to the stored texts")
    shows(page, "1 new text stored.")
    press(page, "Erase all that match")
    shows(page, "No prediction matches.")
    assert [x["text"] for x in logged(server, "page-watched")] == [MARKUP]

    view(page, "Overview")
    press(page, "Turn the log off")
    shows(page, "these figures get no new predictions")
    press(page, "Erase the log")
    shows(page, "No prediction is kept until")
    assert (server.client.get(url).json()["log"], logged(server, "page-watched")) == (None, [])


def test_alerts_lead_to_their_predictions_and_charts_read_out_each_period(signed_in, server):
    page, owner = signed_in, logging(server, "page-drifting")
    wrong, *_ = history(server.database, owner, 600, days_ago=3)
    server.client.post(f"{CLASSIFIERS}/page-drifting/labels", json={"label": MARKUP})
    history(server.database, owner, 600, labels=[MARKUP], version=2)
    feedback = [{"prediction": wrong, "label": "crash"}]
    server.client.post(f"{CLASSIFIERS}/page-drifting/feedback", json={"feedback": feedback})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/#/c/page-drifting/monitor")
    expect(page.locator(".alert")).to_contain_text(MARKUP)
    expect(page.locator(".alert").get_by_role("listitem")).to_have_count(5)
    shows(page, "from 1 answer, not random")
    volume = page.get_by_role("slider", name="Logged")
    expect(volume.locator(".change")).to_have_text("v2")
    expect(volume.locator(".column")).to_have_count(2)
    assert volume.get_attribute("aria-valuetext").endswith("Logged 600")
    volume.press("Home")
    assert volume.get_attribute("aria-valuetext").endswith("Logged none")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    held = []
    page.route("**/stats?by=week*", lambda route: held.append(route))
    page.get_by_role("combobox", name="Period").select_option("week")
    page.get_by_role("combobox", name="Period").select_option("hour")
    expect(volume.locator(".column")).to_have_count(1)
    with page.expect_response("**/stats?by=week*"):
        held[0].continue_()
    expect(page.get_by_text("Each week is in UTC")).to_have_count(0)

    page.get_by_role("link", name="See them in the log").click()
    expect(page.get_by_label("Predicted label")).to_have_value(MARKUP)
    press(page, "Older")
    shows(page, "21 to 40")
    expect(page.locator(".logged", has_text=MARKUP)).to_have_count(20)


def test_quick_keys_answer_one_prediction_and_a_failure_loses_none(signed_in, server):
    page, held = signed_in, []
    page.expected += ["ERR_FAILED"]
    history(server.database, logging(server, "page-reviewed"), 4, labels=["refund"])
    page.route(FEEDBACK, lambda route: held.append(route), times=1)
    page.goto("/#/c/page-reviewed/monitor/review")
    first = asked(page)
    page.evaluate(AT_ONCE, ["Enter", "1", "2"])
    second = asked(page)
    shows(page, "drawn at random")
    expect(question(page).locator(".marked, .primary")).to_have_count(0)
    expect(question(page).locator(".badge")).not_to_contain_text("refund")
    shortcut(page, "o")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("2 changes not saved.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Try again")
    saved(page)
    assert said(server, "page-reviewed") == {first: ["refund"], second: "out of scope"}

    shortcut(page, "u")
    assert asked(page) == second
    saved(page)
    assert said(server, "page-reviewed") == {first: ["refund"]}
    press(page, f"Change: {first}")
    assert asked(page) == first
    page.keyboard.press("1")
    for _ in range(3):
        question(page)
        shortcut(page, "s")
    shows(page, "Go back to the 3 skipped")
    assert said(server, "page-reviewed") == {first: ["crash"]}
    assert first not in labelled(server, "page-reviewed")


def test_a_learned_answer_takes_its_example_along_when_it_is_changed(signed_in, server):
    page, owner = signed_in, logging(server, "page-tagged", multi_label_definition)
    history(server.database, owner, 1, labels=["crash"], text="crash refund w9 w9")
    text = "crash refund w9 w9"
    page.goto("/#/c/page-tagged/monitor/review")
    page.get_by_label("Learn from my answers").check()
    question(page).focus()
    for key in ("1", "3", "Enter"):
        page.keyboard.press(key)
    shows(page, "Nothing is waiting for review")
    assert labelled(server, "page-tagged")[text] == ["crash", "refund"]
    shortcut(page, "u")
    question(page)
    saved(page)
    assert text not in labelled(server, "page-tagged")
    shortcut(page, "x")
    shows(page, "Nothing is waiting for review")
    assert said(server, "page-tagged") == {text: "out of scope"}

    page.goto("/#/c/page-tagged/monitor/log")
    page.get_by_label("Learn from my answers").uncheck()
    press(page, "Change")
    page.locator(".picker:not([aria-busy])").get_by_label("Find or add a label").fill("golf")
    expect(page.get_by_role("button", name="Add the label")).to_have_count(0)
    for key in ("Escape", "2", "Enter"):
        page.keyboard.press(key)
    saved(page)
    assert labelled(server, "page-tagged")[text] == ["invoice"]


def test_a_topic_of_logged_texts_becomes_a_label(signed_in, server):
    page, owner = signed_in, logging(server, "page-emerging")
    for x in tiny.examples(["golf", "rain", "crash"], 20, seed=5):
        history(server.database, owner, 1, text=x.text)
    before = labelled(server, "page-emerging")
    page.goto("/#/c/page-emerging/guide/labels")
    press(page, "Find topics")
    topic = page.locator(".topic").first
    topic.get_by_label("Call it").fill("sport")
    typical = topic.locator(".clamped").all_inner_texts()
    topic.get_by_role("button", name="Make it a label").click()
    saved(page)
    assert labelled(server, "page-emerging") == before | dict.fromkeys(typical, "sport")
    shortcut(page, "u")
    shows(page, "Undone")
    assert (labelled(server, "page-emerging"), said(server, "page-emerging")) == (before, {})
    assert "sport" not in labels_of(server, "page-emerging")
