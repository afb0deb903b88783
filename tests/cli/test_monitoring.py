import json
from datetime import date
from functools import partial

from handful.client import Client
from tests.deployments import create, definition
from tests.runs import handful


def test_from_logging_to_statistics_by_command_and_by_client(server):
    run = partial(handful, HANDFUL_URL=server.url, HANDFUL_API_KEY=server.key)
    create(server.client, definition("watched", method="prototype"))
    assert "Nothing is logged" in run("stats", "watched").stderr
    assert "100% of predictions" in run("log", "watched", "--keep-days=7").stdout
    with Client(server.url, server.key) as client:
        assert client.show("watched").log["keep_days"] == 7
        first, second = client.predict("watched", [{"text": "refund", "id": "a"}, "rain \x1b[2J"])
        client.feedback("watched", [{"prediction": first.id, "label": first.label}])
        [entry] = client.predictions("watched", since=date(2020, 1, 1), feedback="right")
        assert (entry.id, entry.input_id, first.input_id) == (first.id, "a", "a")

        queue = run("review", "watched").stdout
        assert (second.id in queue, first.id in queue, "\x1b" in queue) == (True, False, False)
        run("feedback", "watched", second.id, "--as=rain", "--learn")
        assert client.show("watched").version == 2
        assert "50% (12% to 88%), random" in run("stats", "watched", "--by=version").stdout
        [wrong] = json.loads(run("predictions", "watched", "--feedback=wrong", "--json").stdout)
        assert wrong["feedback"]["labels"] == ["rain"]
        run("feedback", "watched", first.id, "--undo")
        assert client.stats("watched").versions[0].feedback == 1
        assert "Stored texts: 2" in run("predictions", "watched", "--store").stdout
        client.predict("watched", "a trial", log=False)
        assert (
            run("predictions", "watched", "--erase-all", "--dry-run").stdout == "Would erase: 2\n"
        )
        assert run("predictions", "watched", "--input-id=a", "--erase").stdout == "Erased: 1\n"
        assert client.erase_predictions("watched", all=True) == 1
