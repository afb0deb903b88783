"""A classifier opens on its state and one next step, and the rest stays out of the way."""

from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create, definition
from tests.logged import history
from tests.servers import eventually
from tests.web.guided import LABELS, question, with_texts
from tests.web.test_guided_path import downloaded
from tests.web.test_monitor import logging
from tests.web.test_page import open_tab, press, shows
from tests.web.test_roles import sign_in


def opens_on(page, name, words, step):
    """Returns the step's link."""
    page.goto("/#/activity/jobs")
    shows(page, "Activity")
    page.goto(f"/#/c/{name}")
    card = page.get_by_role("region", name="Next step")
    expect(card).to_contain_text(words)
    expect(card.get_by_role("link")).to_have_text([step] if step else [])
    return card.get_by_role("link")


def test_names_alone_lead_to_texts_and_then_to_confirming(signed_in, server):
    page = signed_in
    create(server.client, {"name": "opens-bare", "labels": LABELS})
    opens_on(page, "opens-bare", "names alone", "Add texts to label").click()
    shows(page, "Drop a file of texts")
    with_texts(server, "opens-texts", method="prototype")
    opens_on(page, "opens-texts", "has not been tested", "Confirm some texts").click()
    question(page)

    downloaded(page)
    path = "/v1/jobs?classifier=opens-texts&kind=batch&status=cancelled"
    eventually(lambda: server.client.get(path).json()["items"])
    page.goto("/#/activity/jobs/opens-texts")
    expect(page.get_by_role("row", name="Labelling a file")).to_contain_text("file was removed")


def test_the_step_follows_the_examples_until_it_is_good_enough(signed_in, server):
    page, url = signed_in, f"{CLASSIFIERS}/opens-few"
    page.set_viewport_size({"width": 390, "height": 700})
    create(server.client, definition("opens-few", each=2, method="prototype"))
    opens_on(page, "opens-few", "under 5 examples", "Add examples")

    body = definition("opens-few", each=12, method="prototype")
    server.client.put(url, json=body).raise_for_status()
    report = server.client.get(f"{url}/report").json()
    opens_on(page, "opens-few", f"probably {report['accuracy']['low']:.0%} to", "Use it")

    body["examples"].append(body["examples"][0] | {"label": body["examples"][-1]["label"]})
    server.client.put(url, json=body).raise_for_status()
    opens_on(page, "opens-few", "with different labels", "Check the examples").click()
    expect(page.get_by_role("heading", name="Examples to check")).to_be_in_viewport()
    page.evaluate("location.hash = '#/c/opens-few/examples'")
    expect(page.get_by_role("heading", name="opens-few")).to_be_in_viewport()

    server.client.patch(url, json={"promote": "manual"})
    server.client.patch(url, json={"model": "default"})
    opens_on(page, "opens-few", "Its estimated accuracy is", None)
    expect(page.get_by_role("link", name="See the versions")).to_be_visible()


def test_traffic_leads_to_reviews_and_alerts_as_far_as_the_key_may_go(signed_in, server):
    page, owner = signed_in, logging(server, "opens-used")
    history(server.database, owner, 300, days_ago=3)
    opens_on(page, "opens-used", "300 logged predictions have not been", "Review some").click()
    question(page)

    page.goto("/static/icon.svg")
    sign_in(page, server, "read", "rita", "")
    opens_on(page, "opens-used", "with no alerts", "See its traffic")
    shows(page, "Advice for whoever edits it")
    history(server.database, owner, 300, labels=["crash"])
    opens_on(page, "opens-used", "of recent predictions", "See the alert").click()
    shows(page, "The mix of labels has shifted")


def test_fields_and_scales_wait_until_they_are_wanted(signed_in, server):
    page = signed_in
    page.goto("/#/new")
    press(page, "Load a sample")
    shows(page, "32 examples with 4 labels")
    expect(page.get_by_label("Also read categories and numbers")).to_have_count(0)

    create(server.client, definition("opens-plain", method="prototype"))
    page.goto("/#/c/opens-plain")
    open_tab(page, "Understand")
    expect(page.get_by_role("heading", name="From low to high")).to_be_hidden()
    page.get_by_text("More settings").click()
    shows(page, "From low to high")


def test_the_audit_trail_breaks_no_word(signed_in, server):
    page = signed_in
    create(server.client, definition("opens-trail", method="prototype"))
    page.goto("/#/activity/changes/opens-trail")
    lines = """(cell) => {
      const range = new Range();
      range.selectNode(cell.firstChild);
      return range.getClientRects().length;
    }"""
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        for words in ("Handful", "Version built"):
            assert page.get_by_role("cell", name=words).first.evaluate(lines) == 1
