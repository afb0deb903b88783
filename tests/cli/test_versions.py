import json
from functools import partial

from handful.client import Client
from tests.deployments import definition
from tests.promotions import rows, swapped
from tests.runs import handful

TABLE = "said;kind\n" + "".join(f"{x['text']};{x['label']}\n" for x in rows())


def test_a_ci_job_fails_on_a_worse_version(server, tmp_path):
    run = partial(handful, cwd=tmp_path, HANDFUL_URL=server.url, HANDFUL_API_KEY=server.key)
    with Client(server.url, server.key) as client:
        client.create("ci", definition()["examples"], method="prototype")
        client.update("ci", min_in_scope=0)
        assert "rows: 60" in run("test-set", "ci", "-", "--label-column=kind", stdin=TABLE).stdout
        run("promote", "ci", "--policy=unless_worse")
        client.create("ci", swapped()["examples"], method="prototype", replace=True)
    assert "Version 2 is worse than version 1" in run("compare", "ci", status=1).stdout
    assert json.loads(run("compare", "ci", 2, 1, "--json").stdout)["verdict"] == "better"
    assert "Serving. Kept." in run("versions", "ci", "--keep=1").stdout
    assert "Mistakes: " in run("evaluate-classifier", "ci", "-", "--version=2", stdin=TABLE).stdout
    assert "version 2" in run("promote", "ci").stdout
