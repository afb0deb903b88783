"""Reading a file for a classifier that remembers its columns, and refusing one with no texts."""

import io

import pytest

from handful.core.data.tables.columns import choose_columns
from handful.core.data.tables.hints import NOTHING_READ, Hints, ReadColumns
from handful.core.data.tables.table import open_table
from handful.core.errors import InputError
from tests.tables import json_lines, workbook

TAUGHT = ReadColumns(text=["What happened"], labels=["Desk"])
BROKE, THANKS = "It broke", "Thank you all for your kind help"


def chosen(content, remembered=NOTHING_READ, *, labelled=False, lines=False, **given):
    """The first row's input, the columns, and the table."""
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    hints = Hints(**given).remembering(remembered)
    with open_table(file, "file", hints, labelled=labelled, lines_if_unsure=lines) as table:
        columns = choose_columns(table, hints, labelled=labelled)
        return columns.input(table.sample[0], ""), columns, table


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        f"Comment,What happened\n{THANKS},{BROKE}\n",
        f"text;WHAT HAPPENED:\n{THANKS};{BROKE}\n",
        f"Weekly export\n\nRef,what_happened,Comment\n1,{BROKE},{THANKS}\n",
        f"What happened\n{BROKE}\nIt froze\n",
        json_lines([{"comment": THANKS, "what happened": BROKE}] * 2),
        workbook([["Comment", "What Happened"], [THANKS, BROKE]]),
    ],
    ids=["plain", "case", "title", "alone", "json", "workbook"],
)
def test_a_remembered_column_is_read_however_it_is_spelled(content, lines):
    found, _, table = chosen(content, TAUGHT, lines=lines)
    assert found.text == BROKE
    assert not any("Texts were read" in note for note in table.notes)


def test_a_named_column_wins_and_a_missing_one_is_guessed():
    both = f"Comment,What happened\n{THANKS},{BROKE}\n"
    assert chosen(both, TAUGHT, text_column=["comment"])[0].text == THANKS
    found, _, table = chosen(f"id,Comment\n1,{THANKS}\n", TAUGHT)
    assert found.text == THANKS
    assert "Texts were read from 'Comment'" in table.notes[-1]
    assert chosen(f"{BROKE}\n{THANKS}\n", TAUGHT, lines=True)[0].text == BROKE
    with pytest.raises(InputError, match="'What happened' is empty"):
        chosen(f"Comment,What happened\n{THANKS},\n", TAUGHT)


def test_joined_columns_pairs_and_labels_are_remembered():
    content = "Desk,Category,Then,Subject,Story,With\nbug,x,a,b,c,d\nbill,y,e,f,g,h\n"
    named = {"text_column": ["Subject", "Story"], "pair_column": "With", "label_column": "Desk"}
    first, _, table = chosen(content, labelled=True, **named)
    assert table.read == ReadColumns(text=["Subject", "Story"], pair="With", labels=["Desk"])
    again, columns, _ = chosen(content.lower(), table.read, labelled=True)
    assert (again, columns.labels.names) == (first, ["desk"])
    assert chosen(content, table.read, pair_column="none")[0].text_pair is None
    assert chosen("Story,Comment\nc,e\n", table.read)[0].text == "c"
    assert chosen("Subject,Message\nb,c\n", table.read)[0].text == "b\nc"


def test_a_pair_that_was_declined_stays_declined():
    content = "text,text_pair\na,b\n"
    assert chosen(content, chosen(content, pair_column="none")[2].read)[0].text_pair is None
    assert chosen(content, chosen("text\na\n")[2].read)[0].text_pair == "b"


def test_columns_without_names_are_not_remembered():
    assert chosen(f"{BROKE},a\n{THANKS},a\n", labelled=True, header=False)[2].read is None
    assert chosen(f"{BROKE}\n{THANKS}\n", lines=True)[2].read is None


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,amount", "T-100{n},{n}.50"),
        ("Ticket,Opened", "INC 00{n},{n} March 2026"),
        ("Ref,Region,Plan", "9f{n}c-44ab-e{n},North,Pro plus"),
        ("Ref,Customer,Email", "#{n},Ann {letter},{letter}@example.com"),
        ("id,status", "{letter}{letter},open"),
        ("id", "{n}"),
        ("Ticket", "T-{n}"),
    ],
)
@pytest.mark.parametrize("remembered", [NOTHING_READ, TAUGHT])
def test_a_file_with_no_texts_is_refused_unless_a_column_is_named(header, row, remembered):
    rows = (row.format(n=n, letter=letter) for n, letter in enumerate("abcdef", start=1))
    content = "\n".join([header, *rows])
    with pytest.raises(InputError, match=r"has no texts.*set text_column"):
        chosen(content, remembered)
    assert chosen(content, remembered, text_column=["1"], header=True)[0].text


@pytest.mark.parametrize(
    "texts",
    [
        ["refund", "crash", "login", "price"],
        ["too slow", "error 500", "404", "thanks"],
        ["退款3次", "无法登录2", "崩溃1", "退款3次"],
        ["where is my refund"] * 4,
        ["iPhone15 case", "USB3 cable", "4K screen", "A4 paper"],
    ],
)
def test_short_or_repeated_texts_are_still_texts(texts):
    rows = (f"9f{n}c-44ab-e{n}-0000-aaaa-bbbb,North,{text}" for n, text in enumerate(texts))
    content = "\n".join(["id,Region,Q7", *rows])
    assert chosen(content, TAUGHT)[0].text == texts[0]
