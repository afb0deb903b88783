import csv
import gzip
import io
import json
from datetime import timedelta

import openpyxl
import pandas as pd
import pytest
from openpyxl.xml.constants import XLSM, XLSX
from sqlalchemy import func, select, update

from handful.service.definitions import removal
from handful.service.files import actions as batches
from handful.service.files import jobs as labelling
from handful.service.jobs.leases import AbandonedError
from handful.service.jobs.tables import Job, WorkbookBlock
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import now
from handful.service.platform.errors import UnavailableError
from tests import spreadsheets
from tests.deployments import (
    CLASSIFIERS,
    answers,
    assert_problem,
    create,
    definition,
    job_when,
    multi_label_definition,
)
from tests.parsing import parse_in_small_parts
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"
LINES = "".join(f"{word} w{i}\n" for i in range(10) for word in ("crash", "refund"))


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(batches, "parse_batch", parse_in_small_parts)


def start(client, content, filename="texts.txt", **form):
    response = client.post(f"{URL}/batches", files={"file": (filename, content)}, data=form)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def result(client, job, **query):
    job_when(client, job, "succeeded")
    response = client.get(f"/v1/jobs/{job}/result", params=query)
    assert response.status_code == 200, response.text
    return response


def rows(response, **dialect):
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig")), **dialect))


def test_the_result_keeps_every_row_and_column_and_holds_no_formula(client):
    create(client)
    client.patch(URL, json={"min_in_scope": 0})
    table = 'id;Body;label;\n007;refund w1;é;x\n;;;\n=2;;;\n3;"=crash\nw2";-1;\n4;crash w3;;\n'
    job = start(client, table.encode("cp1252"), "in.csv")
    first, second, third = answers(client, inputs=["refund w1", "=crash\nw2", "crash w3"])
    response = result(client, job)
    found = rows(response, delimiter=";")
    assert found[0] == [
        "id",
        "Body",
        "label",
        "",
        "predicted_label",
        "confidence",
        "abstain",
        "truncated",
    ]
    assert [row[:5] + row[6:7] for row in found[1:]] == [
        ["007", "refund w1", "é", "x", first["label"], ""],
        ["", "", "", "", "", ""],
        ["'=2", "", "", "", "", "empty"],
        ["3", "'=crash\nw2", "-1", "", second["label"], ""],
        ["4", "crash w3", "", "", third["label"], ""],
    ]
    assert float(found[5][5]) == pytest.approx(third["confidence"], abs=1e-4)
    assert 'filename="tickets-labelled.csv"' in response.headers["Content-Disposition"]
    shown = client.get(f"/v1/jobs/{job}").json()
    assert (shown["done"], shown["total"], len(shown["warnings"])) == (4, 4, 2)
    assert (shown["guarded_cells"], shown["keeps_workbook"]) == (2, False)
    assert [row[0] for row in rows(result(client, job, guard=False), delimiter=";")][3] == "=2"
    sheet = openpyxl.load_workbook(io.BytesIO(result(client, job, format="xlsx").content)).active
    assert [cell.value for cell in sheet["A"]] == ["id", "007", None, "=2", "3", "4"]


def test_json_rows_keep_their_values_and_multi_label_gives_lists(embedded):
    client = embedded.replica()
    create(client, multi_label_definition(long_text="reject"))
    given = [
        {"text": "w9 crash refund crash refund w3", "n": 1.5},
        {"text": "w1 " * 99, "tags": {"a": [1]}},
    ]
    job = start(client, "\n".join(map(json.dumps, given)), "in.jsonl")
    first, second = map(json.loads, result(client, job, format="jsonl").iter_lines())
    assert (first["n"], sorted(first["labels"])) == (1.5, ["crash", "refund"])
    assert (second["tags"], second["labels"], second["abstain"]) == ({"a": [1]}, None, "too_long")


def test_scores_and_empty_labels_are_options(embedded, monkeypatch):
    client, body = embedded.replica(), definition()
    for example in body["examples"]:
        example["label"] = {"refund": "=refund"}.get(example["label"], example["label"])
    create(client, body)
    texts = LINES.splitlines()
    middle = sorted(x["confidence"] for x in answers(client, inputs=texts))[9:11]
    client.patch(URL, json={"min_in_scope": 0, "min_confidence": sum(middle) / 2})
    expected = answers(client, inputs=texts)
    table = "text,Score crash\n" + "".join(f"{text},1\n" for text in texts) + ",2\n"
    for empty in (False, True):
        job = start(client, table, "in.csv", scores=True, empty_on_abstain=empty)
        *found, textless = map(json.loads, result(client, job, format="jsonl").iter_lines())
        assert {bool(x["abstain"]) for x in found} == {True, False}
        for row, answer in zip(found, expected, strict=True):
            assert row["label"] == (None if empty and answer["abstain"] else answer["label"])
            scores = row["score_=refund"], row["predicted_score_crash"], row["score_invoice"]
            wanted = [answer["scores"][x] for x in ("=refund", "crash", "invoice")]
            assert scores == pytest.approx(wanted, abs=2e-4)
        assert (textless["abstain"], textless["score_invoice"]) == ("empty", None)
        guarded = sum(x.startswith("'") for row in rows(result(client, job)) for x in row)
        assert client.get(f"/v1/jobs/{job}").json()["guarded_cells"] == guarded
        assert guarded == sum(row["label"] == "=refund" for row in found)
    monkeypatch.setattr(batches, "MAX_SCORES", 30)
    upload = {"files": {"file": ("t", LINES)}, "data": {"scores": True}}
    assert_problem(client.post(f"{URL}/batches", **upload), 422, "at most 10 rows")


def test_a_workbook_comes_back_as_itself_and_is_erased_with_its_job(deployment):
    def blocks():
        with deployment.database.read() as session:
            return session.scalar(select(func.count()).select_from(WorkbookBlock))

    client, original = deployment.replica(), spreadsheets.report()
    create(client)
    expected = [x["label"] for x in answers(client, inputs=spreadsheets.TEXTS)]
    jobs = [start(client, x, "in", sheet="Tickets") for x in (original, gzip.compress(original))]
    for job in jobs:
        book = openpyxl.load_workbook(io.BytesIO(result(client, job, format="xlsx").content))
        labels = [cell.value for cell in book["Tickets"]["H"]]
        assert labels == [None, None, "label", *expected[:2], None, expected[2]]
        assert [cell.value for cell in book["Tickets"]["K"]][2:4] == ["truncated", False]
        assert spreadsheets.described(book, 7) == spreadsheets.described(original, 7)
        shown = client.get(f"/v1/jobs/{job}").json()
        assert (shown["total"], shown["keeps_workbook"]) == (3, True)
        assert "outside the sheet's filter" in shown["warnings"][-1]
        assert len(rows(result(client, job))) == 5
    both = blocks()
    client.delete(f"/v1/jobs/{jobs[0]}")
    assert blocks() == both / 2 > 1
    with deployment.database.write() as session:
        session.execute(update(Job).values(finished_at=now() - timedelta(hours=25)))
    sum(removal.sweep(deployment.database, client.service.settings))
    assert blocks() == 0


def test_a_workbook_that_cannot_be_kept_gives_its_values_and_says_so(embedded):
    client = embedded.replica()
    create(client)
    kinds = XLSX.encode(), XLSM.encode()
    macros = spreadsheets.edited(spreadsheets.report(), "[Content_Types].xml", kinds)
    job = start(client, macros, "in.xlsm", sheet="Tickets")
    book = openpyxl.load_workbook(io.BytesIO(result(client, job, format="xlsx").content))
    shown = client.get(f"/v1/jobs/{job}").json()
    assert (book.sheetnames, shown["keeps_workbook"]) == (["labelled"], False)
    assert "only the table's values" in shown["warnings"][-1]


def test_a_batch_resumes_on_its_own_version_and_lets_builds_go_between(deployment, monkeypatch):
    monkeypatch.setattr("handful.service.builds.jobs.SMALL_BUILD", 0)  # So none runs beside.
    client, label, labelled = deployment.replica(keep_versions=1), labelling._label, []
    create(client)

    def interfering(batcher, settings, attempt, loaded, layout, rows):
        labelled.append(rows[0][0])
        if len(labelled) == 2:
            client.put(f"{URL}?wait=0", json=definition(labels=["rain", "snow"]))
        if len(labelled) == 4:
            assert client.get(URL).json()["version"] == 2
            assert client.get(f"/v1/jobs/{attempt.claim.job_id}").json()["seconds_left"] > 0
            assert_problem(client.get(f"/v1/jobs/{attempt.claim.job_id}/result"), 409, "9 of 20")
            raise AbandonedError  # As a shutdown does.
        return label(batcher, settings, attempt, loaded, layout, rows)

    expected = [x["label"] for x in answers(client, inputs=LINES.splitlines())]
    monkeypatch.setattr(labelling, "_label", interfering)
    assert [row[1] for row in rows(result(client, start(client, LINES)))[1:]] == expected
    assert len(labelled) == 7 + 1


def test_cancelling_deleting_and_expiry_erase_the_file(deployment):
    client = deployment.replica(max_stored_batches=2)
    create(client)
    deleted, expired = start(client, LINES), start(client, LINES)
    assert_problem(client.post(f"{URL}/batches", files={"file": ("t", LINES)}), 429, "2 of your")
    result(client, deleted), result(client, expired)
    assert client.delete(f"/v1/jobs/{deleted}").json()["status"] == "cancelled"
    assert_problem(client.get(f"/v1/jobs/{deleted}/result"), 409, "deleted")
    assert deployment.rows()["FilePart"] == 7
    with deployment.database.write() as session:
        session.execute(update(Job).values(finished_at=now() - timedelta(hours=25)))
    sum(removal.sweep(deployment.database, client.service.settings))
    assert_problem(client.get(f"/v1/jobs/{expired}"), 404)
    assert (deployment.rows()["FilePart"], client.get(URL).json()["status"]) == (0, "ready")

    job = start(client, LINES * 200)
    eventually(lambda: client.get(f"/v1/jobs/{job}").json()["done"])
    assert client.delete(f"/v1/jobs/{job}").json()["status"] == "cancelled"
    assert deployment.rows()["FilePart"] == 0


def test_a_faulty_upload_stores_nothing(embedded):
    client = embedded.replica(max_batch_rows=400)
    create(client)
    late_fault = "text,id\n" + "a b,1\n" * 300 + "a,b,c\n"
    for request, status, words in [
        ({"files": {"file": ("t.csv", late_fault)}}, 422, "row 302"),
        ({"files": {"file": ("t.csv", "")}}, 422, "no rows"),
        ({"files": {"file": ("t", LINES)}, "data": {"version": "7"}}, 404, "no version 7"),
        ({"files": {"file": ("t", LINES)}, "data": {"txt_column": "a"}}, 422, "txt_column"),
        ({"files": {"file": ("t", "a" + "\n" * 500 + "b")}}, 422, "over the limit of 400"),
        ({"json": {}}, 415, "form with a file"),
    ]:
        assert_problem(client.post(f"{URL}/batches", **request), status, words)
    assert (embedded.rows()["Job"], embedded.rows()["FilePart"]) == (1, 0)


def test_a_preview_shows_the_reading_or_the_doubt_and_stores_nothing(embedded):
    client, upload = embedded.replica(), {"file": ("t.csv", "body,team,topic\na b,x,y\n,x,y\n")}
    doubt = client.post("/v1/previews", files=upload).json()
    assert (doubt["columns"], doubt["rows"][0]) == (["body", "team", "topic"], ["a b", "x", "y"])
    assert "Set label_column" in doubt["error"]
    found = client.post("/v1/previews", files=upload, data={"label_column": "topic"}).json()
    assert (found["error"], found["labels"]) == (None, [{"name": "y", "examples": 1}])
    assert found["warnings"][0] == "Skipped for having no text: row 3."
    assert not any(embedded.rows().values())


@pytest.mark.parametrize("form", [{}, {"header_row": "3"}])
def test_a_labelled_csv_file_keeps_its_title_rows_and_its_headers(embedded, form):
    create(client := embedded.replica(), definition(method="prototype"))
    content = "=March\n\ntext,,note,note\ncrash w1,1,a,b\nrefund w2,2,c,d\n"
    found = result(client, start(client, content, "t.csv", **form)).content.decode("utf-8-sig")
    title, blank, header, first, _ = csv.reader(io.StringIO(found))
    assert (title, blank, first[:5]) == (["'=March"], [], ["crash w1", "1", "a", "b", "crash"])
    assert header == ["text", "", "note", "note", "label", "confidence", "abstain", "truncated"]


def test_parquet_is_labelled_and_comes_back_with_its_types(embedded):
    create(client := embedded.replica(), definition(method="prototype"))
    given = pd.DataFrame({"n": [1, 2], "text": ["crash w1", "refund w2"]})
    job = start(client, given.to_parquet(), "t.parquet")
    found = pd.read_parquet(io.BytesIO(result(client, job, format="parquet").content))
    assert found[["n", "text"]].equals(given)
    assert (list(found.label), found.confidence.dtype) == (["crash", "refund"], float)


def test_an_outage_during_a_download_leaves_it_unfinished_and_is_no_error(
    client, monkeypatch, caplog
):
    def interrupted(*_):
        raise UnavailableError(ErrorCode.temporary_disk_full())
        yield

    create(client)
    job_when(client, job := start(client, LINES), "succeeded")
    monkeypatch.setattr(batches.Batches, "rows", interrupted)
    assert "crash w0" not in client.get(f"/v1/jobs/{job}/result").text
    logged = [(x.levelname, x.message) for x in caplog.records if x.name.endswith("problems")]
    assert logged == [("WARNING", "a reply was cut short by an outage")]
