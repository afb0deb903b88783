import json
from functools import partial

from tests.runs import handful
from tests.unlabelled import LABELS, pile

TABLE = "Said;Region\n" + "".join(f"{x['text']};{x['columns']['Region']}\n" for x in pile())


def test_from_a_file_of_texts_to_counts(server, tmp_path):
    run = partial(handful, cwd=tmp_path, HANDFUL_URL=server.url, HANDFUL_API_KEY=server.key)
    (tmp_path / "survey.csv").write_text(TABLE)
    assert "texts (" in run("topics", "-", "--text-column=Said", stdin=TABLE).stdout
    names = [f"--label={x}" for x in LABELS]
    create = partial(run, "create", "survey", *names, "--texts=survey.csv", "--text-column=Said")
    created = create("--label-shares=checked").stdout
    assert ("Stored texts: 60" in created, "untested" in created) == (True, True)
    repeated = create("--label-shares=checked")
    assert "being stored already: 60" in repeated.stderr
    assert "Stored texts: 60" in repeated.stdout

    drawn = json.loads(run("suggest", "survey", "--json").stdout)[0]
    assert "1 checked" in run("label", "survey", drawn["id"], "--as=crash").stdout
    counted = run("count", "survey", "--by=Region")
    assert ("(all)" in counted.stdout, "rough" in counted.stderr) == (True, True)
    assert drawn["id"] in run("texts", "survey", "--label=crash").stdout
    assert counted.stdout.count("(no label)") == 3
    assert counted.stdout.index("estimate") < counted.stdout.index("raw count")
    run("label", "survey", drawn["id"], "--out-of-scope")
    assert drawn["id"] in run("texts", "survey", "--no-label").stdout
    assert drawn["id"] not in run("texts", "survey", "--label=crash").stdout
    assert "Stored texts: 59" in run("texts", "survey", f"--erase={drawn['id']}").stdout
    assert "Stored texts: 60" in run("texts", "survey", "-", stdin="rain w1\n").stdout
    run("texts", "survey", "--output=all.csv")
    assert json.loads(run("count", "survey", "all.csv", "--json").stdout)["texts"] == 60

    assert (
        "Stored texts: 61"
        in run("texts", "survey", "-", "--keep-repeats", stdin="rain w1\n").stdout
    )
    erasing = partial(run, "texts", "survey", "--search=RAIN", "--erase-matching")
    assert erasing("--dry-run").stdout == "Would erase: 2\n"
    assert "Erased: 2" in erasing().stderr
    rehearsed = create("--replace", "--prune", "--dry-run").stdout
    assert "Examples removed: 1" in rehearsed
    assert len(server.client.get("/v1/classifiers/survey/examples").json()["items"]) == 1
