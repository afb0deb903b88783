import csv
import io
import os
import subprocess

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.deployments import CLASSIFIERS, create, definition
from tests.web.test_page import column, drop, open_tab, press, shows

JOBS = "**/v1/jobs/*"


@pytest.fixture(scope="module")
def address(server):
    create(server.client, definition("used") | {"method": "prototype"})
    return "/#/c/used/use"


def result(page, filename):
    with page.expect_download() as started:
        page.get_by_role("group", name=filename).get_by_text("Download CSV").click()
    with started.value.path().open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_sheet_and_columns_that_are_labelled_are_those_chosen(signed_in, address):
    page, book, content = signed_in, openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("April")):
        sheet.append(["Customer", "Response"])
        sheet.append([f"{'crash' if sheet.title == 'April' else 'invoice'} w1", "refund refund"])
    book.save(content)
    page.goto(address)
    upload = {"name": "a.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()}
    page.locator("input[type=file]").set_input_files(upload)
    page.get_by_label("Sheet").select_option("April")
    expect(page.get_by_role("cell", name="crash")).to_be_visible()
    column(page, "Text", "Customer").check()
    expect(page.locator("th.read")).to_have_text("Customer + Response")
    column(page, "Text", "Response").uncheck()
    press(page, "Label this file")
    assert [x["label"] for x in result(page, "a.xlsx")] == ["crash"]


def test_the_preview_shows_the_column_that_the_classifier_was_taught_from(signed_in, server):
    taught = "What happened,Desk\n" + "crash crash w1,crash\nrefund refund w2,refund\n" * 2
    form = {"name": "taught", "method": "prototype", "header": "true"}
    server.client.post(CLASSIFIERS, files={"file": ("t.csv", taught)}, data=form).raise_for_status()
    page = signed_in
    page.goto("/#/c/taught/use")
    drop(page, "new.csv", "Comment,what happened\nrefund refund w2,crash crash w1\n")
    expect(page.locator("th.read")).to_have_text("what happened")
    press(page, "Label this file")
    assert [x["label"] for x in result(page, "new.csv")] == ["crash"]


def test_jobs_outlast_a_network_cut_a_reload_and_each_other(signed_in, address):
    def halfway(route):
        job = route.fetch().json()
        route.fulfill(json=job | {"finished_at": None, "status": "running", "progress": 0.5})

    page = signed_in
    page.expected.append("ERR_FAILED")
    page.route(JOBS, halfway)
    page.route("**/batches", lambda route: route.abort(), times=1)
    page.goto(address)
    drop(page, "first.txt", "crash w1, crash w2\ninvoice w3, invoice w4\n")
    shows(page, "2 texts")
    press(page, "Label this file")
    press(page, "Try again")
    shows(page, "50% done")
    page.route(JOBS, lambda route: route.abort())
    shows(page, "50% done. The server does not answer. Still trying")
    drop(page, "second.csv", "text\nrefund refund w1\n")
    press(page, "Label this file")
    expect(page.get_by_text("Still trying")).to_have_count(2)
    open_tab(page, "Versions")
    open_tab(page, "Use")
    shows(page, "50% done. The server does not answer")
    page.reload()
    expect(page.get_by_text("Still trying")).to_have_count(2)
    page.unroute(JOBS)
    assert [x["label"] for x in result(page, "first.txt")] == ["crash", "invoice"]
    assert [x["label"] for x in result(page, "second.csv")] == ["refund"]
    page.get_by_role("button", name="Delete the result").first.dblclick()
    expect(page.get_by_role("group", name="second.csv")).to_have_count(0)
    page.reload()
    shows(page, "first.txt: 2 rows labelled.")
    expect(page.locator(".jobs > *")).to_have_count(1)


def test_copied_calls_say_that_they_need_a_key_and_work_with_one(signed_in, server, address):
    def run(**key):
        environment = {"PATH": os.environ["PATH"], **key}
        return subprocess.run(
            ["sh", "-c", curl.inner_text()], env=environment, capture_output=True, check=False
        )

    signed_in.goto(address)
    shows(signed_in, "Both calls need a key.")
    curl, python = signed_in.locator("pre").all()
    expect(python).to_contain_text("Set HANDFUL_API_KEY to your key")
    assert b"HANDFUL_API_KEY: set it to your key" in run().stderr
    assert b'"predictions"' in run(HANDFUL_API_KEY=server.key).stdout
