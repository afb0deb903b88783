import json
from functools import partial

from handful.service.access import create_key
from tests.deployments import create, definition
from tests.erasures import PERSON, THEIRS
from tests.runs import handful


def test_a_person_is_shown_and_then_erased(server):
    key = create_key(server.database, "cli-erasing", "write")
    run = partial(handful, "erase", HANDFUL_URL=server.url, HANDFUL_API_KEY=key)
    body = definition(method="prototype", texts=[{"id": "C-7", "text": "crash w1"}])
    body["examples"].append({"text": THEIRS, "label": "refund"})
    create(server.client, body, headers={"Authorization": f"Bearer {key}"})

    shown = run(PERSON, "--dry-run")
    assert shown.stdout.splitlines() == [
        "Would erase examples: 1, versions: 1",
        "Versions of tickets: 1",
        f"  tickets, examples: {THEIRS}",
    ]
    assert "No erasure reaches backups" in shown.stderr
    erased = json.loads(run(PERSON, "--id=C-7", "--yes", "--json").stdout)["erased"]
    assert (erased["examples"], erased["texts"]) == (1, 1)
