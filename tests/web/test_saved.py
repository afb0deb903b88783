import shutil

from playwright.sync_api import expect

from handful.local import HandfulClassifier
from tests import tiny
from tests.deployments import answers, create, definition
from tests.frames import tickets
from tests.web.test_page import drop, press, shows


def bring(page, file):
    page.goto("/#/new")
    page.get_by_role("link", name="Bring a saved classifier").click()
    shows(page, "Drop a saved classifier")
    page.locator("input[type=file]").set_input_files(file)


def test_a_downloaded_classifier_comes_back_with_its_answers(signed_in, server, tmp_path):
    page = signed_in
    page.expected.append("409")
    create(server.client, definition("carried"))
    page.goto("/#/c/carried/use")
    with page.expect_download() as started:
        press(page, "Download for a notebook or server")
    started.value.save_as(file := tmp_path / started.value.suggested_filename)
    bring(page, file)
    expect(name := page.get_by_label("Name", exact=True)).to_have_value("carried-2")
    name.fill("carried")
    press(page, "Serve it")
    expect(page.get_by_role("alert")).to_have_text(
        "There is a classifier called 'carried' already. Choose another name."
    )
    name.fill("carried again")
    press(page, "Serve it")
    page.wait_for_url("**/c/carried-again")
    shows(page, "version 1")
    assert answers(server.client, "carried-again") == answers(server.client, "carried")


def test_a_zipped_folder_from_another_model_is_learned_again(signed_in, backbone, tmp_path):
    page, frame = signed_in, tickets()
    page.expected += ["409", "422"]
    tiny.shaken(tiny.new_model(backbone), size=0.01).checkpoint().save(tmp_path / "other")
    fitted = HandfulClassifier(model=tmp_path / "other").fit(frame.text, frame.label)
    fitted.save(tmp_path / "zipped")
    page.goto("/#/saved")
    drop(page, "table.csv", "text,label\n")
    press(page, "Serve it")
    shows(page, "Not a zip archive of a saved classifier")
    bring(page, shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "zipped"))
    press(page, "Serve it")
    shows(page, "This server lacks the model that it was made on")
    page.get_by_label("Its answers").select_option("default")
    press(page, "Serve it")
    page.wait_for_url("**/c/zipped")
    shows(page, "version 1")
