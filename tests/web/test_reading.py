from playwright.sync_api import expect

from tests.web.test_page import column, drop


def test_a_header_row_several_label_columns_and_a_separator_can_be_chosen(signed_in):
    page = signed_in
    page.goto("/#/new")
    expect(page.locator(".drop")).to_be_visible()
    drop(page, "t.csv", "text,label,note\nbody,first,second\nrain w1,a/b,c\ngolf w2,b,d\n")
    page.get_by_label("Row of column names").select_option("2")
    column(page, "Label", "first").check()
    expect(page.get_by_text("2 examples with 2 labels")).to_be_visible()
    column(page, "Label", "second").check()
    expect(page.get_by_text("2 examples with 4 labels")).to_be_visible()
    page.get_by_text("Separators and encoding").click()
    page.get_by_label("Between labels").fill("/")
    page.keyboard.press("Tab")
    expect(page.get_by_text("b · 2")).to_be_visible()


def test_a_second_text_that_was_taken_unasked_can_be_declined(signed_in):
    page = signed_in
    page.goto("/#/new")
    drop(page, "t.csv", "premise,hypothesis,label,team\nrain w1,w2,a,c\ngolf w2,w3,b,d\n")
    expect(page.locator("th.read")).to_have_text(["premise", "hypothesis", "label"])
    page.get_by_label("Second text of a pair").select_option("None")
    expect(page.locator("th.read")).to_have_text(["premise", "label"])
    column(page, "Label", "team").check()
    expect(page.locator("th.read")).to_have_text(["premise", "label", "team"])
