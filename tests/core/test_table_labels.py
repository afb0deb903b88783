"""The many ways in which a table holds its labels."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from handful.core.data.tables.spellings import lookalikes
from handful.core.errors import InputError
from tests.tables import json_lines, noted, pairs, read, table, workbook

TEXTS = [
    "The lid came off in transit",
    "Nobody picks up the phone",
    "It came late and bent",
    "My parcel is still away",
]
SETS = [["damage"], ["staff"], ["damage", "delay"], ["delay"]]
NAMES = ["damage", "delay", "staff"]
EXPECTED = [(text, *labels) for text, labels in zip(TEXTS, SETS, strict=True)]
VECTORS = [[int(name in labels) for name in NAMES] for labels in SETS]


def column(cells):
    return pd.DataFrame({"text": TEXTS, "labels": list(cells)}).to_csv()


LISTS = {
    "Python": list,
    "tuple": tuple,
    "set": set,
    "JSON": json.dumps,
    "NumPy": np.array,
    "NumPy's repr": lambda x: repr(np.array(x)),
    "NumPy's objects": lambda x: repr(np.array(x, dtype=object)),
    "NumPy's scalars": lambda x: list(np.array(x)),
    "NumPy, wrapped": lambda x: np.array2string(np.array(x), max_line_width=10),
    "R": lambda x: f"c({json.dumps(x)[1:-1]})" if x[1:] else x[0],
    "Spark": lambda x: f"[{', '.join(x)}]",
    "PostgreSQL": lambda x: "{" + ",".join(x) + "}",
    "Label Studio": lambda x: json.dumps({"choices": x}) if x[1:] else x[0],
    "spaCy": lambda x: {name: float(name in x) for name in NAMES},
    "GitHub": lambda x: [{"id": 3, "name": name} for name in x],
}


@pytest.mark.parametrize("multi_label", [None, True])
@pytest.mark.parametrize("writer", LISTS)
def test_a_list_in_a_cell_is_read_whoever_wrote_it(writer, multi_label):
    assert pairs(column(map(LISTS[writer], SETS)), multi_label=multi_label) == EXPECTED


@pytest.mark.parametrize("write", [list, np.array, json.dumps])
def test_a_name_in_a_list_may_hold_anything(write):
    sets = [["a, b"], ["it's"], ['say "x"', "é;\\"], []]
    assert [x.labels for x in read(column(map(write, sets))).items] == list(map(tuple, sets))


@pytest.mark.parametrize(
    "write",
    [
        list,
        tuple,
        np.array,
        np.float32,
        np.bool_,
        lambda x: list(np.array(x)),
        lambda x: str(torch.tensor(x).float()),
    ],
)
def test_a_vector_has_a_place_for_each_label(write):
    found = read(column(map(write, VECTORS)))
    assert [x.labels for x in found.items] == [("0",), ("2",), ("0", "1"), ("1",)]
    assert noted(found, "one place for each label")


def test_lists_of_numbers_and_names_in_brackets_are_no_vectors():
    assert [x.labels for x in read(column([[0], [1], [0, 1], [1]])).items][2] == ("0", "1")
    for names in (["[urgent]", "[later]"], ["(none)", "(1)"], ["(0, 5]", "[5, 9)"]):
        assert [x[1] for x in pairs(column(names * 2))] == names * 2


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), (1.0, 0.0), (True, False), ("x", ""), ("Yes", "No"), ("✔️", None)]
)
@pytest.mark.parametrize("write", [table, workbook])
def test_a_column_for_each_label_is_ticked_in_any_usual_way(write, yes, no):
    rows = [
        (i, x, *(yes if y else no for y in v))
        for i, (x, v) in enumerate(zip(TEXTS, VECTORS, strict=True))
    ]
    content = write([("id", "comment_text", *NAMES), *rows])
    assert pairs(content) == pairs(content, label_column=NAMES) == EXPECTED
    assert pairs(content, label_column="damage,delay", multi_label=True)[1] == (TEXTS[1],)


def test_pandas_dummies_give_one_label_a_text():
    frame = pd.DataFrame({"text": TEXTS, "label": ["a", "b", "c", "a"]})
    found = read(pd.get_dummies(frame, columns=["label"]).to_csv())
    assert [x.labels for x in found.items] == [("a",), ("b",), ("c",), ("a",)]
    assert not found.multi_label


def test_a_stray_value_among_ticks_is_named_and_a_reviewers_ticks_are_no_label():
    content = "text,a,b,checked\n" + "p,1,0,x\nq,0,1.00E+00,\n" * 3
    assert pairs(content)[:2] == [("p", "a"), ("q", "b")]
    with pytest.raises(InputError, match="row 8: 'maybe' under 'b' is not a tick"):
        read(content + "r,1,maybe,\n")


def test_dates_are_not_taken_for_texts():
    with pytest.raises(InputError, match="no texts, only numbers, dates"):
        read("created,label\n2026-03-01,a\n2026-03-02,b\n")


def test_flags_beside_a_label_are_not_labels():
    assert pairs("text,label,urgent\na,0,1\nb,1,1\n") == [("a", "0"), ("b", "1")]
    assert pairs("text,team,paid,late\na,p,1,0\nb,q,1,1\n") == [("a", "p"), ("b", "q")]


@pytest.mark.parametrize(
    "header",
    [("Labels", "Labels"), ("Labels", "Labels.1"), ("tag 1", "tag 2"), ("label1", "label2")],
)
def test_labels_may_lie_in_several_columns(header):
    content = table([("text", *header), *EXPECTED])
    assert pairs(content) == pairs(content, label_column=["2", "3"]) == EXPECTED


def test_a_repeated_name_means_all_its_columns_and_a_number_means_one():
    content = table([("Summary", "Component/s", "Component/s"), *EXPECTED])
    assert pairs(content, label_column="Component/s") == EXPECTED
    assert pairs(content, label_column="2") == [x[:2] for x in EXPECTED]


def test_without_a_header_further_labels_follow_in_further_cells():
    rows = [*EXPECTED * 60, ("Everything went wrong today", *NAMES)]
    assert pairs(table(rows), multi_label=True) == rows
    with pytest.raises(InputError, match=r"row 3.*set multi_label"):
        read(table(rows))
    with pytest.raises(InputError, match="row 5: its text seems to be cut"):
        read(table(EXPECTED) + "Hello, it broke,damage", multi_label=True)


@pytest.mark.parametrize("separator", [";", " | ", ", ", "#", "\n"])
def test_the_separator_is_found(separator):
    assert pairs(column(map(separator.join, SETS)), multi_label=True) == EXPECTED


@pytest.mark.parametrize(("separator", "name"), [(" ", "space"), ("/", "/")])
def test_another_separator_is_suggested_and_can_be_named(separator, name):
    content = column(map(separator.join, SETS))
    assert noted(read(content, multi_label=True), "set label_separator")
    assert pairs(content, label_separator=name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "separator"), [("Fees, refunds", ";"), ("Money (fees, refunds)", ", "), ("C#", ",")]
)
def test_a_separator_inside_a_name_survives(name, separator):
    found = read(column([name, "b", f"{name}{separator}b", "b"]), multi_label=True)
    assert [x.labels for x in found.items] == [(name,), ("b",), (name, "b"), ("b",)]


def test_lists_of_one_label_are_multi_label_with_a_way_out():
    content = json_lines(
        {"text": x, "label": y} for x, y in zip(TEXTS, [["a"], ["b"], ["a"], []], strict=True)
    )
    found = read(content)
    assert noted(found, "multi_label=false")
    assert noted(found, "counts against every label: line 4")
    assert [x[1] for x in pairs(content, multi_label=False)] == ["a", "b", "a"]


def test_a_text_that_comes_once_for_each_label_is_one_example():
    rows = [(text, label) for text, *labels in EXPECTED for label in labels]
    assert pairs(table([("text", "label"), *rows]), multi_label=True) == EXPECTED


@pytest.mark.parametrize("multi_label", [None, True])
@pytest.mark.parametrize("write", [table, workbook])
def test_a_failed_formula_is_neither_label_nor_text(write, multi_label):
    rows = [
        ("text", "label"),
        ("a", "#1"),
        ("b", "#N/A"),
        ("#REF!", "p"),
        ("c", "#DIV/0!"),
        ("d", "p"),
    ]
    found = read(write(rows), multi_label=multi_label)
    assert found.numbers == [2, 6]
    assert noted(found, "such as #N/A: rows 3, 4, 5")


def test_names_beside_numbered_labels_describe_them():
    found = read("text,label,label_text\na,0,damage\nb,1,delay\n")
    assert found.descriptions == {"0": "damage", "1": "delay"}
    assert noted(found, "descriptions")


def test_a_sparse_or_empty_column_does_not_win_by_its_name():
    def content(*names, sparse=("p", "", "", "")):
        return table([names, *zip(TEXTS, "abab", sparse, strict=True)])

    expected = list(zip(TEXTS, "abab", strict=True))
    for name in ("Tags", "Comment"):
        assert pairs(content("Story", "Area", name)) == expected
        assert noted(read(content("Story", "Area", name)), f"mostly empty: {name!r}")
    assert pairs(content("Story", "Category", "label", sparse=[""] * 4)) == expected
    with pytest.raises(InputError, match="any of 'Area', 'label'"):
        read(content("Story", "Area", "label"))
    with pytest.raises(InputError, match="the column 'text' is empty"):
        read(content("Story", "label", "text", sparse=[""] * 4))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1, 0, 0], [0, 1, 0], [1, 0], [0, 0, 1]], "row 4: its list of 0 and 1 has 2 places"),
        ([[0.2, 0.8]] * 4, "list of scores"),
        ([[[0, 3, "ORG"]]] * 4, "marks spans"),
        ([{"a": "b"}] * 4, "an object with no name"),
    ],
)
def test_what_is_no_label_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read(column(cells))


def test_labels_that_differ_by_punctuation_or_a_plural_earn_a_warning():
    alike = [
        "fee fees",
        "query Queries",
        "tax taxes",
        "class classes",
        "cache caches",
        "status statuses",
        "late late!",
        "log-in login",
        "a_b a-b",
    ]
    for pair in alike:
        assert len(list(lookalikes(pair.split()))) == 1, pair
    assert not list(
        lookalikes(["C", "C#", "C++", "1", "-1", "1.5", "15", "<5", ">5", "?", "!", "a", "as"])
    )


PIECES = [
    *"[](){},;#'\"\\: 01a.",
    "'a'",
    "\\ud800",
    "np.str_(",
    "array(",
    '"choices":',
    "nan",
    "1e+99",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["[]", "{}", "()", "  "]))
def test_any_cell_is_read_or_refused(pieces, ends):
    for multi_label in (None, True):
        with suppress(InputError):
            content = table([("text", "label"), ("a", "".join(pieces).join(ends))])
            assert "".join(pairs(content, multi_label=multi_label)[0]).encode()
