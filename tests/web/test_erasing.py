from playwright.sync_api import expect

from tests.erasures import listed, plain, teach
from tests.web.test_page import MARKUP, press, shows


def test_a_person_is_found_and_then_erased(signed_in, server):
    page, text = signed_in, f"refund Ines Obuya {MARKUP}"
    teach(server.client, text, url=(url := plain(server.client, "page-erased")))
    page.expected = ["422"]
    page.goto("/#/")
    page.get_by_role("link", name="Erase a person").click()
    phrase = page.get_by_label("A name, an address or a number")
    phrase.fill("Ine")
    press(page, "Find")
    shows(page, "would match other people's texts by chance")
    phrase.fill("ines obuya")
    press(page, "Find")
    shows(page, "1 example, 1 version.")
    expect(page.get_by_role("row").last).to_have_text(f"page-erasedexample{text}")

    phrase.fill("refund")  # What was shown no longer holds.
    expect(page.get_by_role("button", name="Erase for good")).to_have_count(0)
    phrase.fill("ines obuya")
    press(page, "Find")
    with page.expect_event("dialog") as asked:
        press(page, "Erase for good")
    assert asked.value.message.startswith("Erase 1 example, 1 version for good?")
    expect(page.get_by_role("heading", name="Erased", exact=True)).to_be_visible()
    shows(page, "No erasure reaches backups")
    expect(phrase).to_have_value("")
    assert text not in [x["text"] for x in listed(server.client, "examples", url)]
