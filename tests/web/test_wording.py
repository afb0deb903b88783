"""The page words the server's problems and warnings from their codes."""

import re

from playwright.sync_api import expect

from handful.core.data.tables.codes import FileCode
from handful.service.app import CATALOGUES
from handful.service.platform.codes import ErrorCode
from tests.test_codes import parameters
from tests.web.test_page import drop, shows

WORDED = "async (all) => all.map((await import('/static/shared/wording.js')).worded)"
SENTENCES = "async () => (await import('/static/shared/sentences.js')).SENTENCES"


def test_messages_name_controls_and_not_routes_or_fields_but_keep_the_users_words(signed_in):
    messages = {
        FileCode.label_may_be_several(label="a;b"): (
            "'a;b' was read as one label. If it is several, set “Labels a text” to “Several”."
        ),
        FileCode.archive_ambiguous(file="file", files=["a", "b"]): (
            "The file holds several files: 'a', 'b'. Choose one under “Sheet”."
        ),
        ErrorCode.too_many_results(count=9): (
            "9 of your files and topics are stored already. Remove one on the Use tab, or wait "
            "for it to expire."
        ),
        ErrorCode.name_taken(field="name", classifier="a"): (
            "There is a classifier called 'a' already. Choose another name."
        ),
        ErrorCode.classifier_not_found(classifier="a.b"): "There is no classifier 'a.b'.",
        FileCode.text_column_empty(file="file", column="text_column"): (
            "The column 'text_column' is empty. Tick the text column."
        ),
        FileCode.header_assumed(row=1): (
            "Row 1 was read as column names. If wrongly, set the row of column names."
        ),
        ErrorCode.texts_blank(field="texts"): "All of them are blank. Send some that are not.",
        FileCode.file_empty(file="file"): "The file has no rows.",
    }
    signed_in.goto("/#/new")
    assert signed_in.evaluate(WORDED, [x.coded() for x in messages]) == list(messages.values())
    drop(signed_in, "t.csv", "body,team,topic\nrain w1,x,p\ngolf w2,y,q\nsnow w3,y,r\n")
    shows(signed_in, "Set the label column.")
    drop(signed_in, "t.csv", f"text,label\nrain w1,short\ngolf w2,{'overlong ' * 40}\n")
    expect(signed_in.get_by_role("alert")).to_contain_text("The label 'overlong overlong")


def test_the_pages_sentences_use_the_servers_parameters_and_replace_all_that_name_routes(signed_in):
    signed_in.goto("/#/new")
    own = signed_in.evaluate(SENTENCES)
    served = {x.name: x.value for catalogue in CATALOGUES for x in catalogue}
    assert [x for x in own if not parameters(own[x]) <= parameters(served[x])] == []
    routes = {x for x in served if re.search(r"\b(GET|POST|PUT|PATCH|DELETE)\b", served[x])}
    assert routes - own.keys() == set()
