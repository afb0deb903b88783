import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handful.core.errors import InputError, TooLargeError
from handful.core.examples import Example
from handful.core.tables import stream_rows, to_example

CSV = 'text,label\n"The café is closed, again",NA\n"Two\nlines",007\n'
EXPECTED = [Example("The café is closed, again", "NA"), Example("Two\nlines", "007")]


def read(content, **limits):
    return [to_example(*row) for row in stream_rows(io.BytesIO(content), "file", **limits)]


@pytest.mark.parametrize(
    "content",
    [
        *(CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(CSV.encode()),
        '\r\nLabel ; Text ;\r\nNA;The café is closed, again ;\r\n;;\r\n007;"Two\nlines"'.encode(),
        'text\tlabel\rThe café is closed, again\tNA\r"Two\nlines"\t007\r'.encode(),
        "\n\n".join(json.dumps({"text": x.text, "label": x.label}) for x in EXPECTED).encode(),
    ],
)
def test_files_as_people_save_them_give_the_same_examples(content):
    assert read(content) == EXPECTED


def test_json_numbers_and_booleans_are_read_as_labels():
    lines = [json.dumps({"text": "t", "label": label}) for label in (1, 1.0, 0.5, True, 0)]
    assert [x.label for x in read("\n".join(lines).encode())] == ["1", "1", "0.5", "true", "0"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"body,label\nhello,a\n", "line 2: there is no column 'text', only 'body', 'label'"),
        (b"text,label\nhello,a\nbye,\n", "line 3: label is empty"),
        (b"text,label\nhello, world,a\n", "line 2: 3 cells under 2"),
        (b'text,label\n"hello,a\nbye,b\n', "double those inside"),
        (b"text,label,Text\na,b,c\n", "same name"),
        (b'{"text": "a", "label": "b"}\n{"text": \n', "line 2: not valid JSON"),
        (b'{"text": "a", "label": NaN}\n', "label is empty"),
        (b'{"text": "a", "label": ["b"]}\n', "not a list"),
        (b"PK\x03\x04...", "Save it as CSV"),
        (gzip.compress(CSV.encode())[:-9], "damaged gzip"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_unpacking_stops_at_the_limit():
    with pytest.raises(TooLargeError):
        read(gzip.compress(b"\n" * 5_000_000), max_bytes=1_000_000)


CELLS = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t"))
def test_any_table_that_csv_writes_is_read_back(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert read(file.getvalue().encode()) == [Example(*row) for row in rows]
