"""Uneven traffic on which a classifier is often in doubt, and random samples of it."""

from random import Random

from tests import tiny
from tests.deployments import CLASSIFIERS, answers, create
from tests.logged import give
from tests.promotions import ok
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"
SHARES = {"refund": 0.8, "invoice": 0.15, "crash": 0.05}
# By prediction, since a queue may draw those of an earlier call.
_LOGGED = {}


def traffic(count, seed, shares=SHARES):
    """One text in three names a label at random, and names it only once."""
    random, rows = Random(seed), []
    for label in random.choices(list(shares), list(shares.values()), k=count):
        words = [random.choice(list(SHARES))] if random.random() < 1 / 3 else [label] * 3
        rows.append({"text": " ".join(words + random.sample(tiny.FILLER, 6)), "label": label})
    return rows


def balanced(each, seed=0):
    return [x for n, label in enumerate(SHARES) for x in traffic(each, seed + n, {label: 1})]


def few_shot(client, **options):
    return create(
        client, {"name": "tickets", "method": "prototype", "examples": balanced(16)} | options
    )


def smoothed(*samples):
    labels = [x["label"] for sample in samples for x in sample]
    return {x: (labels.count(x) + 2) / (len(labels) + 2 * len(SHARES)) for x in SHARES}


def patch(client, **changes):
    return ok(client.patch(URL, json=changes))


def report(client, **query):
    return ok(client.get(f"{URL}/report", params=query))


def review(client, rows, learn=lambda right: False):
    """Log these texts and answer the queue's random picks. Returns those, with their ids."""
    patch(client, log={"share": 1, "texts": True})
    found = answers(client, inputs=[x["text"] for x in rows])
    _LOGGED.update(
        {
            y["id"]: x | {"id": y["id"], "right": x["label"] == y["label"]}
            for x, y in zip(rows, found, strict=True)
        }
    )
    newest = {"id": found[-1]["id"]}
    eventually(lambda: ok(client.get(f"{URL}/predictions", params=newest))["items"])
    queue = ok(client.post(f"{URL}/review", json={"count": 200}))["items"]
    picks = [_LOGGED[x["id"]] for x in queue if x["reason"] == "random"]
    feedback = [
        {"prediction": x["id"], "label": x["label"], "learn": learn(x["right"])} for x in picks
    ]
    give(client, *feedback).raise_for_status()
    return picks
