import json
from functools import partial

import pytest

from handful.client import Client, InvalidError
from handful.service.access import create_key
from tests.deployments import definition
from tests.runs import handful


def write(file, **options):
    body = definition(method="prototype", **options)
    file.write_text(json.dumps({k: x for k, x in body.items() if k != "name"}))


def test_a_folder_is_applied_once_and_a_held_version_fails_the_command(server, tmp_path):
    key = create_key(server.database, "applied", "write", name="ci")
    run = partial(handful, HANDFUL_URL=server.url, HANDFUL_API_KEY=key)
    write(first := tmp_path / "first.json", promote="manual")
    write(tmp_path / "second.json")

    assert "first: would be created" in run("apply", tmp_path, "--dry-run").stdout
    assert "promote: always -> manual" in run("apply", tmp_path).stdout  # So the first did nothing.
    trail = run("audit").stdout
    run("export", "first", "--examples", "--output", first)
    exported = first.read_text()
    assert run("apply", tmp_path, "--prune").stdout.count(": unchanged") == 2
    assert run("audit").stdout == trail
    assert [x.split()[2:5] for x in trail.splitlines() if "classifier.created" in x] == [
        ["ci", name, "classifier.created"] for name in ("second", "first")
    ]

    first.write_text(exported.replace('"label": "crash"', '"label": "refund"', 1))
    for line in ("Examples relabelled: 1", "first: unchanged"):
        held = run("apply", tmp_path, status=4)
        assert line in held.stdout
        assert "first: version 2 is held" in held.stderr
    run("export", "first", "--examples", "--output", first)
    assert len(set(first.read_text().splitlines()) - set(exported.splitlines())) == 1
    jobs = json.loads(run("jobs", "first", "--kind=build", "--status=succeeded", "--json").stdout)
    assert [(x["version"], x["author"]) for x in jobs] == [(2, "ci"), (1, "ci")]
    assert jobs[0]["id"] in run("jobs").stdout


def test_one_bad_file_is_named_and_stops_them_all(server, tmp_path):
    faults = {
        "{": "is not",
        "[]": "JSON object",
        '{"name": "a"}': "same `name`",
        '{"promote": "manual", "promote": "always"}': "twice",
        '{"labels": ["x", "y"], "promot": "manual"}': "promot",
    }
    with Client(server.url, create_key(server.database, "misapplied", "write")) as client:
        with pytest.raises(InvalidError, match=r"no \.json file"):
            client.apply(tmp_path)
        write(tmp_path / "a.json")

        for content, words in faults.items():
            (tmp_path / "b.json").write_text(content)
            with pytest.raises(InvalidError, match=rf"b\.json: .*{words}"):
                client.apply(tmp_path)
        assert list(client.classifiers()) == []
