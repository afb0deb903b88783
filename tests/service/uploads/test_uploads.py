"""The options for reading a file, over HTTP."""

from tests.core.test_table_workbooks import new_workbook, old_workbook, open_document
from tests.deployments import CLASSIFIERS, create, definition
from tests.servers import eventually
from tests.tables import archive, pairs, table


def test_repeated_label_columns_a_header_row_and_a_quote_reach_the_reader(embedded):
    rows = [
        ("text", "label"),
        ("Note", "First", "Second"),
        ("rain, w1", "a/b", "c"),
        ("golf", "b", ""),
    ]
    form = {"header_row": "2", "quote": "~", "label_separator": "/", "label_column": ["First", "3"]}
    files = {"file": ("t.csv", table(rows, quotechar="~"))}
    found = embedded.replica().post("/v1/previews", files=files, data=form).json()
    assert (found["label_column"], found["label_columns"]) == ("First", ["First", "Second"])
    assert {x["name"]: x["examples"] for x in found["labels"]} == {"a": 1, "b": 2, "c": 1}
    assert found["rows"][0][0] == "rain, w1"


def test_a_long_text_is_cut_and_names_describe_numbered_labels(embedded):
    client = embedded.replica(max_text_characters=30)
    rows = [("text", "label", "label_text"), ("rain " * 20, 0, "weather"), ("golf", 1, "sport")]
    files, form = {"file": ("t.csv", table(rows))}, {"name": "x", "method": "prototype"}
    warnings = client.post(CLASSIFIERS, files=files, data=form).json()["warnings"]
    assert "The text of row 2 was cut to the limit of 30 characters." in warnings
    stored = client.get(f"{CLASSIFIERS}/x/definition").json()
    assert stored["descriptions"] == {"0": "weather", "1": "sport"}
    assert client.post(f"{CLASSIFIERS}/x/suggestions", files=files).status_code == 200


def test_labels_that_look_alike_are_named_once_in_a_preview_and_in_a_classifier(embedded):
    client, files = embedded.replica(), {"file": ("t.csv", "text,label\nrain,fee\ngolf,fees\n")}
    for path, form in (("/v1/previews", {}), (CLASSIFIERS, {"name": "x", "method": "prototype"})):
        warnings = client.post(path, files=files, data=form).json()["warnings"]
        assert sum("'fee' and 'fees'" in x for x in warnings) == 1


def test_an_old_or_zipped_workbook_is_labelled_too(embedded):
    client = embedded.replica()
    create(client, definition(method="prototype"))
    for content in (old_workbook(), open_document(), archive({"a.xlsx": new_workbook()})):
        job = client.post(f"{CLASSIFIERS}/tickets/batches", files={"file": ("f", content)}).json()
        path = f"/v1/jobs/{job['id']}"
        eventually(lambda path=path: client.get(path).json()["finished_at"])
        result = client.get(f"{path}/result?format=xlsx").content
        assert [text for text, _ in pairs(result, label_column="predicted_label")][:2] == [
            "a",
            "b  é",
        ]
