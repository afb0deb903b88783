"""A classifier with a test set, and edits that do it harm or none."""

from tests import tiny
from tests.deployments import CLASSIFIERS, create, definition

URL = f"{CLASSIFIERS}/tickets"
LABELS = tiny.KEYWORDS[:3]


def rows(labels=LABELS, each=20, seed=1, noise=4):
    """Each is longer than any example, so none overlaps."""
    found = tiny.examples(labels, each, seed=seed, noise=noise)
    return [{"text": f"{x.text} {x.text} {x.label}", "label": x.label} for x in found]


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def store(client, examples=None, url=URL):
    return ok(client.put(f"{url}/test-set", json={"examples": examples or rows()}))


def gated(client, promote="unless_worse", **options):
    create(client, definition(**{"method": "prototype"} | options))
    store(client)
    return ok(client.patch(URL, json={"promote": promote, "min_in_scope": 0}))


def swapped(**options):
    """A definition in which each example has the next label."""
    body = definition(**{"method": "prototype"} | options)
    after = dict(zip(LABELS, [*LABELS[1:], LABELS[0]], strict=True))
    return body | {"examples": [x | {"label": after[x["label"]]} for x in body["examples"] * 8]}


def ruin(client):
    return ok(client.put(URL, json=swapped()))


def edit(client):
    """It makes a version that answers as the last one did."""
    return ok(client.patch(URL, json={"model": "default"}))


def versions(client):
    return {x["version"]: x for x in ok(client.get(f"{URL}/versions"))["items"]}


def compare(client, **query):
    return ok(client.get(f"{URL}/comparison", params=query))
