"""Schema 0005 held labels' names and no sources. Its data migrates whole, on both databases."""

import json
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, select, text

from handful.service.platform.database.schema import alembic_config
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from tests.deployments import Deployment, answers
from tests.logged import logged, stats
from tests.promotions import URL, ok, versions
from tests.releases.test_releases import assert_holds
from tests.unlabelled import get, post

HERE = Path(__file__).parent


def copy_to_postgres(url):
    old, source = MetaData(), create_engine("sqlite:///handful.db")
    old.reflect(source)
    with closing(Database(Settings(database_url=url))) as database, database.write() as session:
        config, new = alembic_config(), MetaData()
        config.attributes["connection"] = connection = session.connection()
        command.upgrade(config, "0005")
        new.reflect(connection)
        connection.execute(text("SET LOCAL TIME ZONE 'UTC'"))
        with source.connect() as reading:
            for table in new.sorted_tables:
                rows = reading.execute(select(old.tables[table.name])).mappings().all()
                if rows and table.name not in ("alembic_version", "change_counter"):
                    connection.execute(table.insert(), rows)
            for name, last in reading.execute(text("SELECT * FROM sqlite_sequence")):
                connection.execute(text(f"SELECT setval('{name}_id_seq', {last})"))
    source.dispose()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_old_names_become_ids_and_examples_get_their_sources(request, kind, tmp_path, monkeypatch):
    for archive in ("format-4.zip", "0005/renamed.zip"):
        ZipFile(HERE / archive).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    recorded, settings = json.loads(Path("recorded.json").read_text()), {}
    if kind == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        copy_to_postgres(settings["database_url"])
    with Deployment(tmp_path, "checkpoint", **settings) as deployment:
        client = deployment.replica()
        assert get(client)["label_shares"] == "even"
        assert_holds(get(client, "/examples"), recorded["/examples"], "examples")
        assert_holds(get(client, "/texts"), recorded["/texts"], "texts")
        assert list(versions(client)) == [x["version"] for x in recorded["/versions"]["items"]]

        tested = get(client, "/test-set")["items"]
        assert [x["text"] for x in tested] == [x["text"] for x in recorded["/test-set"]["items"]]
        assert [x["label"] for x in tested] == ["bug"] * 4 + ["invoice"] * 4 + ["refund"]
        assert {x["text"]: (x["label"], x["feedback"]) for x in logged(client)} == {
            "crash crash": ("bug", verdict("bug", recorded, "crash crash")),
            "rain rain": ("invoice", verdict("invoice", recorded, "rain rain")),
            "crash crash w1": ("bug", None),
            "invoice invoice": ("invoice", None),
            "crash crash w2": ("bug", None),
        }
        assert [x["labels"] for x in stats(client, by="week")["periods"]] == [
            {"bug": 3, "invoice": 2}
        ]

        theirs = get(client, "/examples", source="person")["items"]
        assert [x["text"] for x in theirs] == ["crash crash", "golf w1", "snow w1"]
        ok(client.put(URL, json=recorded["definition"]))
        assert [x["id"] for x in get(client, "/examples", source="person")["items"]] == [
            x["id"] for x in theirs
        ]
        assert answers(client, inputs="crash crash")[0]["label"] == "crash"
        post(client, "/texts/labels", texts=[{"id": x, "undo": True} for x in ("rain", "snow")])
        left = [(x["skipped"], x["labelling"]) for x in get(client, "/texts")["items"]]
        assert left == [(False, None)] * 2 + [(False, {"labels": [], "out_of_scope": True})]
        client.delete(URL).raise_for_status()
        assert not any(deployment.rows().values())


def verdict(label, recorded, said):
    [old] = [x for x in recorded["/predictions"]["items"] if x["text"] == said]
    return old["feedback"] | {"labels": [label], "author": None}


def test_a_relabelled_example_of_the_first_release_is_a_persons(tmp_path, monkeypatch):
    ZipFile(HERE / "format-1.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    with closing(Database(Settings(data_dir=tmp_path))) as database, database.write() as session:
        config = alembic_config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "0005")
        # What a relabel under schema 0005 left.
        named = "UPDATE classifiers SET edited = TRUE WHERE name = 'prototype' RETURNING id"
        own = f"FROM examples WHERE classifier_id = '{session.scalar(text(named))}'"
        session.execute(text(f"UPDATE examples SET revision = 1 WHERE id = (SELECT min(id) {own})"))
    with Deployment(tmp_path, "checkpoint") as deployment, deployment.database.read() as session:
        sources = session.scalars(text(f"SELECT source {own} ORDER BY id")).all()
    assert sources == ["person"] + ["definition"] * 11
