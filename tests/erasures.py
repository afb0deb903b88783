"""A person to erase, and ways to put them into a classifier."""

from tests.deployments import CLASSIFIERS, create, definition
from tests.promotions import URL, ok

PERSON = "Zoë Müllerová"
THEIRS = f"refund w1 for {PERSON}"


def erase(client, headers=None, **body):
    body = body if body.keys() & {"search", "ids"} else body | {"search": PERSON.upper()}
    reply = ok(client.post("/v1/erasures", json=body, headers=headers))
    assert not reply.get("error"), reply
    return reply


def counts(reply):
    return {kind: count for kind, count in reply["erased"].items() if count}


def codes(reply):
    return [x["code"] for x in reply["coded_warnings"]]


def teach(client, text=THEIRS, label="refund", url=URL, **more):
    example = {"text": text, "label": label, **more}
    return ok(client.post(f"{url}/examples", json={"examples": [example]}))


def plain(client, name="tickets", **options):
    """It has not met the person. Returns its URL."""
    create(client, definition(name, **{"method": "prototype"} | options))
    return f"{CLASSIFIERS}/{name}"


def listed(client, path, url=URL):
    return ok(client.get(f"{url}/{path}", params={"limit": 1000}))["items"]
