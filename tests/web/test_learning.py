from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create, definition
from tests.web.editing import undo
from tests.web.test_page import press, shows


def test_the_method_and_the_reading_of_long_texts_are_changed_and_undone(signed_in, server):
    def options():
        found = server.client.get(f"{CLASSIFIERS}/page-learning").json()
        return found["method"], found["long_text"]

    page = signed_in
    create(server.client, definition("page-learning", method="prototype", long_text="truncate"))
    page.goto("/#/c/page-learning/understand")
    page.get_by_text("More settings").click()
    expect(page.get_by_label("Method")).to_have_value("prototype")
    page.get_by_label("Method").select_option("grad2task")
    page.get_by_label("Long texts").select_option(label="Read all of it as one")
    press(page, "Learn this way")
    shows(page, "version 2")
    assert options() == ("grad2task", "chunk")
    undo(page)
    shows(page, "version 3")
    assert options() == ("prototype", "truncate")
    expect(page.get_by_label("Long texts")).to_have_value("truncate")
