import csv
import gzip
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handful.core.data.examples import Tagged
from handful.core.data.tables import hints
from handful.core.data.tables.columns import choose_columns
from handful.core.data.tables.examples import read_examples
from handful.core.data.tables.hints import Hints
from handful.core.data.tables.results.writing import write
from handful.core.data.tables.table import open_table, tidy
from handful.core.errors import InputError, TooLargeError
from tests.tables import pairs, read, table, workbook

ROWS = [
    ("The café is closed, again today", "NA"),
    ("Two lines of text\nin one cell", "007"),
    ('She said "never" and then left', "None"),
    ("Nobody picks up the phone; why?", "NA"),
    ("Where is my parcel right now", "007"),
    ("The lid came off in transit", "None"),
]
HEADER = ("text", "label")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


CSV = table([HEADER, *ROWS])
GRIDS = {
    "plain": [HEADER, *ROWS],
    "title": [["Tickets, March"], [], HEADER, *ROWS],
    "padded title": [["Feedback", ""], ["Exported", "2026-03-01"], ["", ""], HEADER, *ROWS],
    "empty rows": [[], HEADER, [], *ROWS[:2], ["", ""], *ROWS[2:], ["", ""]],
    "no header": ROWS,
    "no header, label first": [row[::-1] for row in ROWS],
    "other names": [("Message", "Category"), *ROWS],
    "unknown names": [("Nachricht", "Abteilung"), *ROWS],
    "order and case": [(" LABEL", "Text "), *(row[::-1] for row in ROWS)],
    "stray spaces": [HEADER, *((f" {text}\u00a0", f"{label} ") for text, label in ROWS)],
    "more columns": [("", *HEADER, "notes", ""), *((i, *x, "ok", "") for i, x in enumerate(ROWS))],
    "repeated header": [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
}
VARIANTS = {
    **{f"csv, {name}": table(rows) for name, rows in GRIDS.items()},
    **{f"xlsx, {name}": workbook(rows) for name, rows in GRIDS.items()},
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    **{repr(x): table([HEADER, *ROWS], delimiter=x) for x in ";\t|"},
    "semicolons, no header": table(ROWS, delimiter=";"),
    "sep line": "sep=;\r\n" + table([HEADER, *ROWS], delimiter=";"),
    "CR": CSV.replace("\r\n", "\r"),
    "CRLF in cells": CSV.replace("text\nin", "text\r\nin"),
    "space after comma": "text, label\n"
    + "".join('"{}", "{}"\n'.format(text.replace('"', '""'), label) for text, label in ROWS),
    "gzip": gzip.compress(CSV.encode()),
    "cover sheet": workbook([["Read me"]], [HEADER, *ROWS]),
    "jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "jsonl, mixed keys": "\n".join(map(json.dumps, RECORDS)).replace('"text"', '"Text"', 2),
    "json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "json, wrapped": json.dumps({"name": "x", "examples": RECORDS}),
    "json, by columns": json.dumps({key: [x[key] for x in RECORDS] for key in HEADER}),
    "json, pandas": json.dumps({key: dict(enumerate(x[key] for x in RECORDS)) for key in HEADER}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_same_examples(variant):
    assert pairs(VARIANTS[variant]) == ROWS


def test_a_clean_file_earns_no_note_and_every_guess_earns_one():
    assert read(CSV).notes == read(VARIANTS["jsonl"]).notes == []
    for variant, words in {
        "csv, title": "above row 3",
        "csv, no header": "Row 1 was read as data",
        "csv, unknown names": "Texts were read from 'Nachricht'",
        "cp1252": "read as cp1252",
        "cover sheet": "only 's1' was read",
    }.items():
        assert any(words in note for note in read(VARIANTS[variant]).notes), variant


def test_numbers_are_labels_as_they_are_shown():
    assert pairs("text,label\na,1.0\nb,1\nc,007\n") == [("a", "1"), ("b", "1"), ("c", "007")]
    assert pairs("text,label\na,1.0\nb,1.10\n") == [("a", "1.0"), ("b", "1.10")]
    lines = [json.dumps({"text": "t", "label": label}) for label in (1, 1.0, 0.5, True, 0)]
    assert [label for _, label in pairs("\n".join(lines))] == ["1", "1", "0.5", "true", "0"]

    def pad(book):
        book["s0"]["B3"].number_format = "000"

    rows = [HEADER, ("a", 1.0), ("b", 7), (42, datetime(2026, 3, 1))]
    assert pairs(workbook(rows, change=pad)) == [("a", "1"), ("b", "007"), ("42", "2026-03-01")]


def test_labels_that_differ_in_case_or_spacing_are_merged_with_a_warning():
    found = read("text,label\na,Bug report\nb,bug  report\nc,Bug report\nd,other\n")
    assert [x.labels[0] for x in found.items] == ["Bug report"] * 3 + ["other"]
    assert found.notes == ["The label 'Bug report' was merged with 'bug report'."]


def test_skipped_rows_are_reported_by_the_number_that_a_spreadsheet_shows():
    found = read('text,label\n"two\nlines",a\n,b\n\nc,\nd,\ne,b\n')
    assert found.numbers == [2, 7]
    assert found.notes == [
        "Skipped for having no text: row 3.",
        "Skipped for having no label: rows 5, 6.",
    ]


def test_text_may_come_from_several_columns():
    content = "Subject,Body,Queue\nHello,It broke,bug\n,Refund me,billing\n"
    expected = [("Hello\nIt broke", "bug"), ("Refund me", "billing")]
    for given_as in ([], ["subject", "body"], ["subject,body"], ["1", "2"]):
        assert pairs(content, text_column=given_as) == expected


def test_several_labels_ids_pairs_and_negatives():
    content = (
        "id,text,text_pair,tags,out_of_scope\n1,a,p,x; y,\n2,b,,,\n3,c,,,TRUE\n4,d,,\"['y']\",\n"
    )
    found = read(content, multi_label=True)
    assert found.ids == ["1", "2", "3", "4"]
    assert found.items == [
        Tagged("a", ("x", "y"), "p"),
        Tagged("b"),
        Tagged("c", out_of_scope=True),
        Tagged("d", ("y",)),
    ]
    assert read('{"text": "a", "labels": ["x", "y"]}').multi_label
    assert "set multi_label" in read("text,label\na,x;y\nb,y\n").notes[0]


def test_a_label_called_like_a_column_does_not_make_its_row_a_header():
    rows = [("How do I get there", "question"), ("It is all broken", "bug")] * 2
    assert pairs(table(rows)) == rows
    once = [("I love the new design", "feedback"), *rows[1:]]
    assert pairs(table(once)) == once


def test_a_label_pushed_into_a_free_column_earns_a_note():
    found = read("text,label,note\nHi, refund me,a\nIt broke,b,\nPay me,a,\n")
    assert "Row 2 seems to have a cell too many" in found.notes[0]


def test_keys_that_first_come_late_in_json_are_read():
    early = [{"text": "a", "out_of_scope": True}] * 250
    found = read(json.dumps([*early, {"text": "b", "text_pair": "p", "label": "x"}]))
    assert found.items[-1] == Tagged("b", ("x",), "p")


def test_every_usual_name_can_match_a_column():
    names = [*hints.TEXT_NAMES, *hints.LEAD_NAMES, *hints.PAIR_NAMES, *hints.LABEL_NAMES]
    assert [x for x in names if not hints.is_known(x, Hints())] == []


@pytest.mark.parametrize("header", ["text,text_pair", "Premise,Hypothesis", "sentence1,sentence2"])
def test_a_second_text_is_found_by_its_name(header):
    found = read(f"{header},label\na,p,x\nb,q,y\n").items
    assert [(x.text, x.text_pair) for x in found] == [("a", "p"), ("b", "q")]


@pytest.mark.parametrize("header", ["hypothesis,label", "text,hypothesis"])
def test_a_hypothesis_without_a_premise_is_the_text_or_the_label(header):
    rows = [(f"Rain makes plant {n} grow", "xy"[n % 2]) for n in range(6)]
    assert pairs(table([header.split(","), *rows])) == rows


def test_a_second_text_that_is_taken_unasked_can_be_declined():
    content = "premise,hypothesis,label\na,p,x\nb,q,y\n"
    late = json.dumps(
        [{"text": "a", "label": "x"}] * 250 + [{"text": "b", "text_pair": "p", "label": "y"}]
    )
    for file in (content, late):
        assert {x.text_pair for x in read(file, pair_column="none").items} == {None}
    named = read(content.replace("hypothesis", "none"), pair_column="none")
    assert [x.text_pair for x in named.items] == ["p", "q"]
    headless = [("I love the new design", "none"), *[("It is all broken", "bug")] * 3]
    with pytest.raises(InputError, match="could be column names"):  # The word names no header.
        read(table(headless), pair_column="none")


def test_unquoted_tab_separated_text_may_start_with_a_quote():
    assert pairs('text\tlabel\n"Hi" she said\ta\nbye\tb\n')[0] == ('"Hi" she said', "a")
    assert len(pairs('text\tlabel\n"Great\ta\nbad\tb\nit is 5"\ta\n')) == 3


SURVEY = table([("What did you think of us?", "Was it about"), *ROWS])


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (SURVEY, "row 1: this could be column names.*Set header", {"header": True}),
        (
            "body,team,topic\na b,x,y\n",
            "'team', 'topic'. Set label_column",
            {"label_column": "team"},
        ),
        ("question,answer,label\na,b,x\n", "Set text_column", {"text_column": ["answer"]}),
        ("text~label\na b~x\nc d~y\n", "set label_column or delimiter", {"delimiter": "~"}),
        ('{"text": "a", "labels": ["b", "c"]}', "has 2 labels.*set multi_label", {}),
        ("text,label\nhello, world,a\n", "row 2: 3 cells in a table of 2", None),
        ('text,label\n"hello,a\nbye,b\n', "row 2.*double those inside", None),
        ("text,label,Text\na,b,c\n", "Set text_column", {"text_column": ["3"]}),
        ('{"text": "a", "label": "b"}\n{"text": \n', "line 2: not valid JSON", None),
        ('{"text": "a", "label": NaN}\n', "no label: line 1", None),
        ('{"text": ["a"], "label": "b"}\n{"text": "a"}', "not a list", None),
        ('{"text": "\\ud800", "label": "b"}', "not valid JSON", None),
        (
            "text,label,\nHi, refund me,a\nIt broke,b,\nPay me,a,\n",
            "row 2: it has a cell too",
            None,
        ),
        ('```json\n{"text": "a", "label": "b"}\n```', "first line is not JSON", None),
        ("text,label\n", "has no rows", None),
        (b"", "has no rows", None),
        (b"PK\x03\x04...", "not a readable xlsx", None),
        (b"\xd0\xcf\x11\xe0...", "not a readable xls", None),
        (gzip.compress(CSV.encode())[:-9], "damaged gzip", None),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_its_cause(content, message, remedy):
    with pytest.raises(InputError, match=message):
        read(content, multi_label=False)
    if remedy is not None:
        assert read(content, **remedy).items


def test_unpacking_stops_at_the_limit():
    with pytest.raises(TooLargeError):
        read(gzip.compress(b"\n" * 5_000_000), max_bytes=1_000_000)
    file = io.BytesIO(workbook(GRIDS["plain"]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 20_000_000)
    for limit, words in ((10_000_000, "more than 10,000,000 bytes"), (10**9, "100 times its size")):
        with pytest.raises(TooLargeError, match=words):
            read(file.getvalue(), max_bytes=limit)


def test_endless_blank_or_unlabelled_rows_are_refused():
    with pytest.raises(TooLargeError, match="blank lines"):
        read("\n" * 1_100_000 + CSV)
    file = io.BytesIO(b"text,label\na,b\n" + b"a,\n" * 99)
    with open_table(file, "file") as found, pytest.raises(InputError, match="too many rows lack"):
        read_examples(found, limit=5)


def test_a_stray_cell_far_away_costs_no_memory():
    def stray(book):
        book["s0"]["XFD50000"] = " "

    assert pairs(workbook(GRIDS["plain"], change=stray)) == ROWS


@pytest.mark.parametrize(
    ("content", "lines_if_unsure"),
    [
        ("Hello, is anyone there\nIt broke, again\n[urgent] call me\n", True),
        ("text\nHello, is anyone there\nIt broke, again\n[urgent] call me\n", False),
        ('id,Body\n1,"Hello, is anyone there"\n2,"It broke, again"\n3,[urgent] call me\n', True),
        (
            'T\nid,a_text\n1,"Hello, is anyone there"\n2,"It broke, again"\n3,[urgent] call me',
            True,
        ),
        ('["Hello, is anyone there", "It broke, again", "[urgent] call me"]', True),
    ],
)
def test_texts_to_label_may_be_plain_lines(content, lines_if_unsure):
    file = io.BytesIO(content.encode())
    with open_table(file, "file", labelled=False, lines_if_unsure=lines_if_unsure) as found:
        columns = choose_columns(found, Hints(), labelled=False)
        texts = [columns.input(row, "").text for _, row in found.rows]
    assert texts == ["Hello, is anyone there", "It broke, again", "[urgent] call me"]


@pytest.mark.parametrize("first", ["text", "Ticket"])
def test_the_commas_of_one_column_split_nothing(first):
    texts = ["Hello, where is my refund", "Hi, the app just crashes", "Hi, thanks a lot for that"]
    texts += ["it will not start up"] * 3 * (first == "Ticket")
    with open_table(
        io.BytesIO("\n".join([first, *texts]).encode()), "file", labelled=False
    ) as found:
        assert [row[first] for _, row in found.rows] == texts


CHARACTERS = st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters='\n\t",;')
TEXTS = st.text(CHARACTERS, min_size=1).map(tidy).filter(lambda x: x and x != "text")
TABLES = st.lists(
    st.tuples(TEXTS, st.sampled_from(["NA", "007", "a, b", "é"])), min_size=1, max_size=6
)


@given(TABLES, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_table_that_csv_writes_is_read_back(rows, delimiter, encoding):
    assert pairs(table([HEADER, *rows], delimiter=delimiter).encode(encoding)) == rows


@given(TABLES, st.sampled_from(["jsonl", "xlsx"]))
def test_what_we_write_we_read_back(rows, kind):
    assert pairs(b"".join(write(kind, HEADER, rows))) == rows


def test_no_cell_that_we_write_is_a_formula():
    cells = ["=1+1", "+1-555", "-x", "@SUM(A1)", " =1", "\t1", "-2.5", "a=b"]
    text = b"".join(write("csv", ["=name"], [[cell] for cell in cells])).decode("utf-8-sig")
    found = [row[0] for row in csv.reader(io.StringIO(text))]
    assert found == ["'=name", *(f"'{cell}" for cell in cells[:6]), "-2.5", "a=b"]
    book = openpyxl.load_workbook(io.BytesIO(b"".join(write("xlsx", ["=name"], [["=1+1"]]))))
    assert [(x.value, x.data_type) for x in book.active["A"]] == [("=name", "s"), ("=1+1", "s")]
    assert pairs(b"".join(write("xlsx", HEADER, [(10**18 + 1, "a")]))) == [(str(10**18 + 1), "a")]
