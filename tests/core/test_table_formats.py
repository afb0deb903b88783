"""The exports of other tools, archives, quotes and encodings."""

import bz2
import gzip
import io
import json
import pickle
import time
import zipfile

import pandas as pd
import pytest
import yaml

from handful.core.data.tables.formats import archives
from handful.core.data.tables.table import open_table
from handful.core.errors import InputError, TooLargeError
from tests.tables import archive, json_lines, noted, pairs, read, table, workbook

ROWS = [
    ("The lid came off in transit", "damage"),
    ("One corner is bent, badly", "damage"),
    ("My parcel is still away", "delay"),
    ("Nothing has come since Friday", "delay"),
]
HEADER = ("text", "label")
CSV = table([HEADER, *ROWS])
FRAME = pd.DataFrame(ROWS, columns=HEADER)
GROUPS = {label: [x for x, y in ROWS if y == label] for _, label in ROWS}
STAMP = "2026-03-0{} 09:15:00"


def annotation(*labels, **more):
    result = {
        "from_name": "kind",
        "to_name": "text",
        "type": "choices",
        "value": {"choices": labels},
    }
    return {"result": [result], "was_cancelled": False, **more}


def task(text, *annotations):
    return {"id": 1, "data": {"text": text, "category": "old"}, "annotations": annotations}


def cats(label):
    return {name: float(name == label) for name in GROUPS}


QUALTRICS = [
    ("StartDate", "Status", "Finished", "ResponseId", "UserLanguage", "Q3", "Q4"),
    (
        "Start Date",
        "Response Type",
        "Finished",
        "Response ID",
        "User Language",
        "What went wrong?",
        "Kind",
    ),
    [json.dumps({"ImportId": x}) for x in "abcdefg"],
    *((STAMP.format(i), i % 2, bool(i), f"R_{i}", "EN", *x) for i, x in enumerate(ROWS)),
]
RASA = """# Written by hand
version: "3.1"
nlu:
- synonym: box
  examples: |
    - parcel
- intent: damage
  examples: |
    - The [lid](part) came off in transit
    - One [corner]{"entity": "part", "value": "edge"} is bent, badly
- intent: delay
  examples:
  - text: |
      My parcel is still away
    metadata: {sentiment: low}
  - text: |
      Nothing has come since [Friday][{"entity": "day"}, {"entity": "date"}]
"""
EXPORTS = {
    "fastText": "".join(f"__label__{y} {x}\n" for x, y in ROWS),
    "fastText, label last": "".join(f"{x}\t__label__{y}\r\n" for x, y in ROWS),
    "fastText, in a table": table(
        [HEADER, *((x, f"__label__{y}") for x, y in ROWS)], delimiter="\t"
    ),
    "Rasa": RASA,
    "Rasa's JSON": json.dumps(
        {
            "rasa_nlu_data": {
                "common_examples": [{"text": x, "intent": y, "entities": []} for x, y in ROWS],
                "entity_synonyms": [{"value": "a"}],
            }
        }
    ),
    "intents": json.dumps({"intents": [{"tag": y, "patterns": x} for y, x in GROUPS.items()]}),
    "texts by label": json.dumps(GROUPS),
    "texts by label, YAML": yaml.dump(GROUPS),
    "Label Studio": json.dumps([task(x, annotation(y)) for x, y in ROWS]),
    "Label Studio, JSON-MIN": json.dumps(
        [
            {"text": x, "id": i, "kind": y, "annotator": i % 2, "lead_time": i % 3}
            for i, (x, y) in enumerate(ROWS)
        ]
    ),
    "doccano": json_lines({"id": 1, "data": x, "label": [y], "Comments": []} for x, y in ROWS),
    "Prodigy": json_lines(
        {"text": x, "_input_hash": 1, "options": [{"id": y}], "accept": [y], "answer": "accept"}
        for x, y in ROWS
    ),
    "spaCy": json_lines({"text": x, "cats": cats(y)} for x, y in ROWS),
    "spaCy's pairs": json.dumps([(x, {"cats": cats(y)}) for x, y in ROWS]),
    "spaCy 2": json.dumps(
        [
            {
                "paragraphs": [
                    {"raw": x, "cats": [{"label": k, "value": v} for k, v in cats(y).items()]}
                    for x, y in ROWS
                ]
            }
        ]
    ),
    **{f"pandas, {x}": FRAME.to_json(orient=x) for x in ("index", "columns", "split", "table")},
    "Qualtrics": table(QUALTRICS),
    "Qualtrics' workbook": workbook([*QUALTRICS[:2], *QUALTRICS[3:]]),
    "Google Forms": table(
        [
            ("Zeitstempel", "Please tell us what went wrong with it", "Kind of fault"),
            *((STAMP.format(i), *x) for i, x in enumerate(ROWS)),
        ]
    ),
    "Jira": table(
        [
            ("Summary", "Issue key", "Issue Type", "Labels", "Description", "Comment"),
            *(
                (x, f"A-{i}", "AB"[i % 2], y, "", "We will look into it")
                for i, (x, y) in enumerate(ROWS)
            ),
        ]
    ),
    "apostrophes": table([HEADER, *ROWS], quotechar="'"),
    "apostrophes everywhere": table(ROWS, quotechar="'", quoting=1, delimiter=";"),
    "padded by Excel": CSV.replace("\r\n", "," * 16_382 + "\r\n"),
    "title in two cells": table(
        [("Feedback", "Printed 3 May 2026"), (), ("Details", "Reason"), *ROWS]
    ),
    "filters": workbook(
        [("Team:", "North", "Type:", "All"), ("Queue:", "damage"), ("Body", "Reason"), *ROWS]
    ),
    "filters without colons": workbook(
        [("Team", "North"), ("Type", "All"), (), ("Body", "Reason"), *ROWS]
    ),
    "zip": archive({"out/all.csv": CSV, "__MACOSX/out/._all.csv": "\0", "README.md": "Hello"}),
    "zipped workbook": archive({"all.xlsx": workbook([HEADER, *ROWS])}),
    "folders": archive(
        {f"set/{y}/{i}.txt": x for i, (x, y) in enumerate(ROWS)} | {"set/.DS_Store": "\0"}
    ),
    "folders of splits": archive(
        {f"{('train', 'test')[i % 2]}/{y}/{i}": x for i, (x, y) in enumerate(ROWS)}
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_tools_export_gives_its_examples(export):
    found = read(EXPORTS[export])
    assert [(x.text, *x.labels) for x in found.items] == ROWS
    assert found.multi_label == (export == "doccano")


def test_fasttext_may_have_several_labels_and_yaml_keeps_labels_as_written():
    assert pairs("__label__a __label__b so, x\n__label__b y\n") == [("so, x", "a", "b"), ("y", "b")]
    assert pairs("no:\n- never\n007:\n- yes\n- 12\n") == [
        ("never", "no"),
        ("yes", "007"),
        ("12", "007"),
    ]


def test_what_annotators_did_not_accept_is_left_out():
    answers = ("accept", "reject", "ignore")
    content = json_lines({"text": x, "label": "a", "answer": x} for x in answers)
    assert pairs(content) == [("accept", "a")]
    assert noted(read(content), "rejected by the annotator: line 2")
    assert len(pairs(content, label_column="answer")) == 3
    a, b = annotation("a"), annotation("b")
    tasks = [
        task("majority", a, b, b),
        task("truth", a, a, annotation("a", "b", ground_truth=True)),
        task("tie", a, b),
        task("cancelled", annotation("a", was_cancelled=True)),
        task("waiting"),
    ]
    assert pairs(json.dumps(tasks)) == [("majority", "b"), ("truth", "a", "b")]
    assert noted(read(json.dumps(tasks)), "disagree: item 3")


def test_the_headers_row_and_the_quote_can_be_named():
    content = table([("text", "label"), (), ("Was", "Wo"), *ROWS], quotechar="~")
    assert pairs(content, header_row=3, quote="~") == ROWS
    assert pairs('text,label\n"a" b,c\n', quote="none") == [('"a" b', "c")]
    with pytest.raises(InputError, match="row 2 of file is blank"):
        read(content, header_row=2)


def test_quotes_of_other_kinds():
    assert pairs('text,label\n"say \\"no\\", then go",a\n') == [('say "no", then go', "a")]
    rows = [("'tis broken", "a"), ("it is the boys'", "b"), ("'so'", "a"), ("fine", "b")]
    assert pairs(table([HEADER, *rows])) == rows


def test_cells_keep_their_leading_spaces():
    rows = [("  indented", " 7"), (' "quoted" start', "  ")]
    with open_table(io.BytesIO(table([HEADER, *rows]).encode()), "file", labelled=False) as found:
        assert [tuple(row.values()) for _, row in found.rows] == rows


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Proszę o zwrot pieniędzy, przesyłka się spóźnia"),
        ("cp1252", "J'ai été débité deux fois à Noël, où est ma pièce"),
        ("mac-roman", "J'ai été débité deux fois à Noël, où est ma pièce"),
        ("cp1251", "Посылка до сих пор не пришла"),
        ("shift_jis", "荷物がまだ届いていません"),
    ],
)
def test_an_old_encoding_is_guessed_with_a_note(encoding, text):
    found = read(table([HEADER, (text, "a"), (text, "b")]).encode(encoding))
    assert found.items[0].text == text
    assert noted(found, "set encoding")


def test_an_accent_that_first_comes_late_is_read():
    assert pairs(CSV + f"{'word ' * 200},a\n" * 500 + "café,b")[-1] == ("café", "b")


@pytest.mark.parametrize("labelled", [True, False])
def test_a_table_that_is_too_wide_is_refused_at_its_first_line(labelled):
    content, began = (
        gzip.compress(b"text,label" + (b",x" * 300_000 + b"\n") * 100, 1),
        time.process_time(),
    )
    with (
        pytest.raises(InputError, match="more than 2,000 columns"),
        open_table(io.BytesIO(content), "file", labelled=labelled),
    ):
        pass
    assert time.process_time() - began < 10


ALIASES = "nlu:\n- &a0 [text]\n" + "".join(f"- &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
REFUSED = {
    "not a readable Parquet": FRAME.to_parquet()[:-20],
    "pickle": pickle.dumps(ROWS),
    "bzip2": bz2.compress(CSV.encode()),
    "PDF": b"%PDF-1.7\n",
    "XML": '<?xml version="1.0"?>\n<a/>',
    "HTML": FRAME.to_html(),
    "Word document": archive({"[Content_Types].xml": "", "word/document.xml": ""}),
    "Rasa's old Markdown": "## intent:greet\n- hello\n",
    "YAML with no examples": 'version: "3.1"\nintents:\n- greet\n',
    "not valid YAML": "nlu:\n- intent: [a\n",
    "aliases written out": ALIASES,
    "too deep": "nlu:\n- " + "[" * 50 + "]" * 50,
    "several files: 'a.csv', 'b.csv'": archive({"a.csv": CSV, "b.csv": CSV}),
    "not in a folder for each label": archive({"x/1.txt": "a", "x/2.txt": "b"}),
    "another archive": archive({"a.zip": archive({"a.csv": CSV})}),
    "no table or text": archive({}),
    "unusual method": archive({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    "damaged": archive({"a.csv": CSV}, zipfile.ZIP_STORED).replace(b"parcel", b"parcle"),
    "not as Label Studio writes": '[{"data": {"text": "a"}, "annotations": [3]}]',
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_names_what_the_file_is(words):
    with pytest.raises(InputError, match=words):
        read(REFUSED[words])


def test_an_archive_is_held_to_its_limits(monkeypatch):
    assert pairs(archive({"a.csv": "", "b.csv": CSV}), sheet="b.csv") == ROWS
    for packed in (
        archive({"a.csv": "a" * 9_000}),
        archive({"a.csv.gz": gzip.compress(b"a" * 9_000)}),
    ):
        with pytest.raises(TooLargeError, match="more than 5,000 bytes"):
            read(packed, max_bytes=5_000)
    monkeypatch.setattr(archives, "MAX_FILES", 3)
    with pytest.raises(TooLargeError, match="more than 3 files"):
        read(EXPORTS["folders"])
