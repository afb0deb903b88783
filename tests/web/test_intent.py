"""The page stores, erases and serves only what the person meant."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from handful.service.access.keys import create_key
from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition
from tests.logged import history
from tests.web.editing import (
    EXAMPLES,
    act,
    choose,
    labellings,
    lose_the_reply,
    release,
    rows,
    undo,
    visit,
)
from tests.web.guided import (
    ANSWERS,
    LABELS,
    asked,
    labelled,
    labels_of,
    question,
    saved,
    with_texts,
)
from tests.web.test_account import enter
from tests.web.test_monitor import logged, logging, said, view
from tests.web.test_page import classify, column, drop, open_tab, press, shows, stored


@pytest.fixture
def questions(page):
    """What the page asked the person to confirm."""
    found = []
    page.on("dialog", lambda dialog: found.append(dialog.message))
    return found


def texts_of(server, name):
    return server.client.get(f"{CLASSIFIERS}/{name}/texts?limit=1000").json()["items"]


def test_typing_finds_a_label_and_fires_no_shortcut(signed_in, server):
    page, names = signed_in, ["crash", "2fa", "login", "oops", "urgent"]
    visit(page, server, "typing", "examples", labels=names)
    row, text = rows(page).first, stored(server, "typing")[0]["text"]
    for name in reversed(names):
        act(row, "Relabel")
        page.keyboard.type(name)
        expect(row.get_by_label("Find or add a label")).to_have_value(name)
        page.keyboard.press("Enter")
        shows(page, f"Labelled “{name}”.")
        assert labellings(server, "typing", text) == [name]

    page.get_by_label("Show").select_option("crash")
    page.get_by_label("Name (use").fill("freeze")
    page.keyboard.press("Enter")
    page.keyboard.type("update our menu")
    expect(page.locator(".pressed")).to_have_count(0)
    shows(page, "Changed the label “freeze”.")
    assert "freeze" in labels_of(server, "typing")


def test_undoing_a_policy_holds_the_version_back_again(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/held-again"
    logging(server, "held-again")
    server.client.patch(url, json={"promote": "manual"})
    server.client.post(f"{url}/examples", json={"examples": [{"text": "w1", "label": "crash"}]})
    page.goto("/#/c/held-again/versions")
    page.get_by_role("radio", name="At once").check()
    saved(page)
    assert server.client.get(url).json()["version"] == 2
    undo(page)
    now = server.client.get(url).json()
    assert (now["version"], now["promote"], now["pinned"]) == (1, "manual", False)

    page.get_by_label("Try a text on every version").fill("crash w1")
    press(page, "Try it")
    shows(page, "Its answer:")
    open_tab(page, "Try")
    classify(page, "crash w1")
    shows(page, "Nearest examples")
    assert server.client.delete(f"{url}/predictions?all=true&dry_run=true").json()["erased"] == 0


def test_repeats_are_stored_on_request_and_a_search_erases_what_it_counts(
    signed_in, server, questions
):
    page = signed_in
    visit(page, server, "repeated", "guide", texts=["ÉLODIE  w1", "rain w2"])
    drop(page, "all.csv", "text\nrain w2\nélodie w3\ngolf w4\n")
    press(page, "Store these texts")
    shows(page, "Left out for being stored already: 1 row of all.csv.")
    shows(page, "1 to 4 of 4 texts")
    press(page, "Store them anyway")
    shows(page, "1 to 5 of 5 texts")
    found = [x["text"] for x in texts_of(server, "repeated")]
    assert found[2:] == ["rain w2", "élodie w3", "golf w4"]

    page.get_by_label("Search").fill("Élodie w ")
    page.keyboard.press("Enter")
    shows(page, "1 to 2 of 2 texts")
    page.get_by_label("Search").fill("rain")  # The list is still of the search before.
    press(page, "Erase all that match")
    shows(page, "Erased 2 stored texts.")
    assert questions[0].startswith("Erase 2 stored texts for good?")
    assert [x["text"] for x in texts_of(server, "repeated")] == ["rain w2", "rain w2", "golf w4"]
    page.get_by_label("Search").fill("  ")
    page.keyboard.press("Enter")
    shows(page, "1 to 3 of 3 texts")


def test_undo_goes_back_one_step_though_replies_are_lost(signed_in, server):
    def label(key):
        act(row, "Label")
        expect(row.locator(".picker:not([aria-busy])")).to_be_visible()
        page.keyboard.press(key)

    def state():
        [text] = texts_of(server, "stepping")
        return text["labelling"] and text["labelling"]["labels"], text["skipped"]

    page, row = signed_in, signed_in.locator(".stored")
    page.expected += ["ERR_FAILED"]
    visit(page, server, "stepping", "guide", texts=[{"id": "t", "text": "golf w1"}])
    skip = {"texts": [{"id": "t", "skip": True}]}
    server.client.post(f"{CLASSIFIERS}/stepping/texts/labels", json=skip)
    page.reload()
    label("1")
    saved(page)
    for action in (lambda: label("2"), page.get_by_role("button", name="Undo").click):
        page.route(ANSWERS, lose_the_reply, times=1)
        action()
        press(page, "Try again")
        saved(page)
    assert state() == (["crash"], False)
    undo(page)
    assert state() == (None, True)
    expect(row).to_contain_text("skipped")


def test_a_topic_leaves_what_people_said_alone(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/respected"
    with_texts(server, "respected", method="prototype")
    owner = server.client.patch(url, json={"log": {"share": 1}}).json()["id"]
    judged, known, fresh = history(server.database, owner, 3)
    mine, other = texts_of(server, "respected")[:2]
    feedback = [{"prediction": judged, "label": "crash"}]
    server.client.post(f"{url}/feedback", json={"feedback": feedback})
    server.client.post(f"{url}/examples", json={"examples": [{"text": "w1", "label": "refund"}]})
    server.client.post(
        f"{url}/texts/labels", json={"texts": [{"id": mine["id"], "label": "crash"}]}
    )
    typical = [{"id": x["id"], "text": x["text"]} for x in (mine, other)]
    typical += [{"prediction": x, "text": "w"} for x in (judged, known, fresh)]
    group = {"size": 5, "share": 1, "words": ["sport"], "typical": typical}
    job = {"id": "j", "finished_at": "now", "groups": [group], "coded_warnings": []}
    page.route("**/topics?*", lambda route: route.fulfill(json=job))
    before = stored(server, "respected"), said(server, "respected")
    page.goto("/#/c/respected/guide/labels")
    press(page, "Find topics")
    press(page, "Make it a label")
    saved(page)
    expected = {"w1": "refund", mine["text"]: "crash", "w2": "sport", other["text"]: "sport"}
    assert labelled(server, "respected") == expected
    assert said(server, "respected") == {"w0": ["crash"], "w2": ["sport"]}
    undo(page)
    assert (stored(server, "respected"), said(server, "respected")) == before
    assert labels_of(server, "respected") == LABELS


def test_the_log_follows_a_rename_erases_what_it_showed_and_keeps_its_setting(
    signed_in, server, questions
):
    page, url, owner = signed_in, f"{CLASSIFIERS}/relogged", logging(server, "relogged")
    first, *_ = history(server.database, owner, 3, days_ago=1, labels=["crash"], text="rain")
    feedback = [{"prediction": first, "label": "crash", "learn": True}]
    server.client.post(f"{url}/feedback", json={"feedback": feedback})
    server.client.patch(f"{url}/labels", json={"label": "crash", "name": "freeze"})
    page.goto("/#/c/relogged/monitor")
    shows(page, "No alerts.")
    expect(page.locator(".card", has_text="freeze").first).to_be_visible()
    expect(page.locator(".card", has_text="crash")).to_have_count(0)
    view(page, "Log")
    page.get_by_label("Predicted label").select_option("freeze")
    shows(page, "Erase all that match")
    press(page, "Change")
    expect(page.locator(".picker:not([aria-busy])")).to_be_visible()
    choose(page, "refund")
    saved(page)
    undo(page)
    assert said(server, "relogged") == {"rain": ["freeze"]}
    assert labellings(server, "relogged", "rain") == ["freeze"]

    unseen = history(server.database, owner, 1, labels=["freeze"])
    press(page, "Erase all that match")
    shows(page, "3 predictions erased.")
    assert questions[0].startswith("Erase 3 logged predictions")
    assert [x["id"] for x in logged(server, "relogged")] == unseen

    setting = {"share": 0.1, "texts": False, "keep_days": 7}
    server.client.patch(url, json={"log": setting})
    view(page, "Overview")
    press(page, "Turn the log off")
    shows(page, "these figures get no new predictions")
    page.reload()
    press(page, "Turn the log on")
    shows(page, "It keeps 10%")
    assert server.client.get(url).json()["log"] == setting


def test_an_erased_prediction_holds_back_no_other_answer(signed_in, server):
    page = signed_in
    page.expected += ["404"]
    history(server.database, logging(server, "thinned"), 3, days_ago=1)
    page.goto("/#/c/thinned/monitor/review")
    server.client.delete(f"{CLASSIFIERS}/thinned/predictions", params={"search": asked(page)})
    page.keyboard.press("1")
    second = asked(page)
    shows(page, "Not saved: Labelled “crash”. Its prediction was erased")
    page.keyboard.press("2")
    question(page)
    saved(page)
    assert said(server, "thinned") == {second: ["invoice"]}


def test_a_failed_edit_is_not_sent_to_another_tenant(page, server, questions):
    page.expected += ["401"]
    other = create_key(server.database, "initech", "write")
    headers = {"Authorization": f"Bearer {other}"}
    create(server.client, definition("shared-name", method="prototype"), headers=headers)
    visit(page, server, "shared-name", "examples")
    enter(page, server.key)
    page.get_by_label("Text", exact=True).fill("golf w1")
    page.route(EXAMPLES, lambda route: route.fulfill(status=401, json={}), times=1)
    choose(page, "crash")
    shows(page, "1 change not saved.")
    enter(page, other)
    expect(page.get_by_role("banner")).to_contain_text("initech")
    assert "Discard 1 unsaved change" in questions[0]
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    theirs = server.client.get(f"{CLASSIFIERS}/shared-name/examples", headers=headers).json()
    assert len(theirs["items"]) == len(tiny.examples())


def test_a_download_waits_for_the_build_or_says_what_it_lacks(signed_in, server, questions):
    def downloaded_texts():
        with page.expect_download() as started:
            press(page, "Download for a notebook or server")
        with zipfile.ZipFile(started.value.path()) as archive:
            return [x["text"] for x in json.loads(archive.read("classifier.json"))["examples"]]

    def edit_first(route):
        examples = [{"text": "golf w1", "label": "crash"}]
        route.fulfill(
            json=server.client.post(f"{url}/examples?wait=0", json={"examples": examples}).json()
        )

    page, url = signed_in, f"{CLASSIFIERS}/latest"
    visit(page, server, "latest", "use")
    shows(page, "Take it with you")
    page.route(f"**{url}", edit_first, times=1)
    assert ("golf w1" in downloaded_texts(), questions) == (True, [])
    server.client.patch(url, json={"version": 1})
    assert "golf w1" not in downloaded_texts()
    assert questions[0].startswith("Version 1 answers, and lacks your latest changes.")


def test_columns_that_are_ticked_while_a_preview_reloads_stay_ticked(signed_in):
    page, held = signed_in, []
    page.goto("/#/new")
    drop(page, "wide.csv", "text,more,label,tag\nrain w1,w2,a,x\ngolf w3,w4,b,y\n")
    expect(column(page, "Label", "label")).to_be_checked()
    page.route("**/previews", lambda route: held.append(route), times=1)
    column(page, "Text", "more").click()
    column(page, "Label", "tag").hover()
    page.mouse.down()
    with page.expect_response("**/previews") as reply:
        release(page, held)
    reply.value.finished()
    page.mouse.up()
    expect(page.locator(".file-picker [aria-busy]")).to_have_count(0)
    expect(column(page, "Text", "more")).to_be_checked()
    expect(column(page, "Label", "tag")).to_be_checked()
