"""Databases of earlier formats, on each kind of server, after the upgrade."""

import json
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, text

from handful.service.platform.database.schema import alembic_config
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from tests.deployments import CLASSIFIERS, Deployment, answers, assert_alike, create, definition

ARCHIVE = Path(__file__).parents[2] / "releases" / "format-1.zip"


def copy_to(url, schema="0001"):
    """The unpacked folder's rows, under the schema that they had."""
    source, tables, config = create_engine("sqlite:///handful.db"), MetaData(), alembic_config()
    tables.reflect(source)
    with closing(Database(Settings(database_url=url))) as database, database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, schema)
        with source.connect() as old:
            for table in tables.sorted_tables:
                if table.name not in ("alembic_version", "change_counter"):
                    for row in old.execute(table.select()).mappings():
                        session.execute(table.insert(), dict(row))
        for name in ("labels", "examples"):
            session.execute(text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))
    source.dispose()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_old_versions_take_shares_and_ask_for_a_rebuild(
    request, kind, checkpoint, tmp_path, monkeypatch
):
    ZipFile(ARCHIVE).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    recorded, settings = json.loads(Path("recorded.json").read_text()), {}
    if kind == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        copy_to(settings["database_url"])
    with Deployment(tmp_path, checkpoint, **settings) as deployment:
        client, url = deployment.replica(), f"{CLASSIFIERS}/prototype"
        client.headers.update(recorded["headers"])
        body, reply = next(x[2:] for x in recorded["calls"] if x[1] == f"{url}/predict")
        found = answers(client, "prototype", inputs=body["inputs"])
        assert_alike(found, [{k: x[k] for k in found[0]} for x in reply["predictions"]])

        repeated = create(client, definition("prototype", method="prototype"), status=200)
        [version] = client.get(f"{url}/versions").json()["items"]
        report = client.get(f"{url}/report").json()
        for said in (repeated["warnings"], version["warnings"], report["advice"]):
            assert '{"model": "default"}' in said[0]
        assert report["plain_accuracy"] == report["accuracy"]

        client.patch(url, json={"label_shares": {"invoice": 0.98}, "target_precision": 0.8})
        golf = answers(client, "prototype", inputs="golf")[0]
        assert golf["scores"]["invoice"] > found[1]["scores"]["invoice"]
        report = client.get(f"{url}/report").json()
        assert (report["label_shares"], report["plain_accuracy"]) == ("even", None)
        assert "After a rebuild they follow the shares" in report["advice"][1]

        rebuilt = client.patch(url, json={"model": "default"}).json()
        assert (rebuilt["version"], "rebuild" in str(rebuilt["warnings"])) == (2, False)
        assert client.get(f"{url}/report").json()["label_shares"]["invoice"] == pytest.approx(0.98)

        url, correction = f"{CLASSIFIERS}/leopard", {"text": "rain é", "label": "crash"}
        client.post(f"{url}/examples", json={"examples": [correction]})
        assert answers(client, "leopard", inputs="rain é", version=3)[0]["scores"]["crash"] == 1
        assert "rebuild" in client.get(url).json()["warnings"][0]  # It is pinned to the old one.


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("number", [1, 2])
def test_old_classifiers_keep_their_batches_and_take_texts(
    request, kind, number, checkpoint, tmp_path, monkeypatch
):
    ZipFile(ARCHIVE.with_name(f"format-{number}.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    recorded = json.loads(Path("recorded.json").read_text())
    settings = {"keep_results_hours": 10**6}
    if kind == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        copy_to(settings["database_url"], f"{number:04}")
    with Deployment(tmp_path, checkpoint, **settings) as deployment:
        client, url = deployment.replica(), f"{CLASSIFIERS}/prototype"
        client.headers.update(recorded["headers"])
        path, reply = next((x[1], x[3]) for x in recorded["calls"] if "/result" in x[1])
        assert client.get(path).json() == reply
        assert client.get(path, headers=deployment.key("other")).status_code == 404

        example = client.get(f"{url}/examples").json()["items"][0]
        texts = [{"text": f" {example['text']}", "drawn": True}, "golf w9"]
        assert client.post(f"{url}/texts", json={"texts": texts}).json()["checked"] == 1
        listed = client.get(f"{url}/texts").json()["items"]
        assert [x["example"] for x in listed] == [example["id"], None]
        assert client.delete(url).status_code == 204
        assert client.get(path).status_code == 404
