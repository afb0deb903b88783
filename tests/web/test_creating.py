import csv
import io

from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS
from tests.web.test_page import column, drop, press, shows, stored

TYPED = "Billing: invoice w1\nbilling: invoice w2\nbilling : invoice w3\nbug: crash w1"


def create_button(page):
    return page.get_by_role("button", name="Create", exact=True)


def test_every_typed_line_is_stored_under_the_labels_meant_and_a_free_name(signed_in, server):
    page = signed_in
    page.goto("/#/new")
    typed = page.get_by_label("One a line")
    typed.fill(TYPED)
    press(page, "Use these")
    shows(page, "billing · 3")
    for unlabelled in ("Since 10:30 the app is down", "See https://example.com"):
        typed.fill(f"{TYPED}\n\n{unlabelled}")
        expect(page.get_by_role("button", name="Create", disabled=False)).to_have_count(0)
        shows(page, "Line 6 needs a label")
    typed.fill(f"{TYPED}\nThe error says: crash")
    shows(page, "Only line 5 has the label “The error says”")
    typed.fill(f"{TYPED}\nbug: Since 10:30 the app is down")
    press(page, "Create")  # At once, so it has to wait for the new line.
    page.wait_for_url("**/c/my-classifier")
    found = stored(server, "my-classifier")
    assert [x["label"] for x in found] == ["billing"] * 3 + ["bug"] * 2
    assert found[-1]["text"] == "Since 10:30 the app is down"

    page.get_by_role("link", name="New", exact=True).click()
    expect(typed).to_have_value("")
    typed.fill("a: rain\nb: golf\na; b: rain golf")
    press(page, "Use these")
    shows(page, "3 examples with 2 labels")
    expect(page.get_by_label("Name", exact=True)).to_have_value("my-classifier-2")
    page.expected.append("409")
    page.get_by_label("Name", exact=True).fill("my classifier")
    press(page, "Create")
    expect(page.get_by_role("alert").first).to_have_text(
        "There is a classifier called 'my-classifier' already. Choose another name."
    )
    page.get_by_label("Name", exact=True).fill("April tickets")
    shows(page, "It will be saved as April-tickets.")
    press(page, "Create")
    page.wait_for_url("**/c/April-tickets")
    assert stored(server, "April-tickets")[-1]["labels"] == ["a", "b"]


def test_a_slow_or_failed_change_of_column_offers_nothing_stale(signed_in):
    page, held = signed_in, []
    page.expected.append("ERR_FAILED")
    page.goto("/#/new")
    drop(page, "t.csv", "text,label,team\nrain w1,a,x\ngolf w2,b,y\nsnow w3,b,z\n")
    shows(page, "3 examples with 2 labels")
    page.route("**/previews", lambda route: held.append(route), times=1)
    with page.expect_request("**/previews"):
        column(page, "Label", "team").check()
    expect(create_button(page)).to_be_disabled()
    held[0].abort()
    shows(page, "The server did not answer")
    expect(page.get_by_text("examples with").or_(page.get_by_text("b · 2"))).to_have_count(0)
    expect(create_button(page)).to_be_disabled()
    column(page, "Label", "label").uncheck()
    shows(page, "3 examples with 3 labels")
    expect(create_button(page)).to_be_enabled()


def test_mail_pairs_and_shares_are_read_as_a_phone_shows_them(signed_in, server):
    page, file = signed_in, io.StringIO()
    rows = [
        (f"<p>Problem with the {x} w{n}</p> <style>p {{ color: red }}</style>", f"golf w{n}", x)
        for n, x in enumerate(["crash", "crash", "crash", "invoice"])
    ]
    csv.writer(file).writerows([("body", "product", "label"), *rows])
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/#/new")
    drop(page, "paired mail.csv", file.getvalue())
    expect(page.get_by_label("These are messages")).to_be_checked()
    assert page.locator("td.read").first.bounding_box()["width"] > 180
    assert page.locator("td.label div").first.bounding_box()["height"] < 30  # One line.
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("Second text of a pair").select_option("product")
    page.get_by_label("Labels in your traffic").select_option("examples")
    press(page, "Create")
    page.wait_for_url("**/c/paired-mail")
    found = server.client.get(f"{CLASSIFIERS}/paired-mail").json()
    assert (found["clean"], found["label_shares"]) == (True, "examples")
    assert stored(server, "paired-mail")[0]["text_pair"] == "golf w0"

    page.get_by_role("link", name="New", exact=True).click()
    press(page, "Load a sample")
    shows(page, "32 examples")
    expect(page.get_by_label("These are messages")).not_to_be_checked()
