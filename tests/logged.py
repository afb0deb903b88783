"""Classifiers that log, and histories for them."""

from datetime import timedelta
from random import Random

import numpy as np

from handful.core.trust.drift import SKETCH_WIDTH
from handful.service.classifiers.labels import Labels
from handful.service.monitoring import log
from handful.service.monitoring.entries import Entry, new_ids
from handful.service.platform.database.tables import now
from tests.deployments import CLASSIFIERS, create, definition
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"


def logging(client, body=None, headers=None, **setting):
    """The id of a new classifier that logs."""
    create(client, body or definition(method="prototype"), headers=headers)
    changed = client.patch(URL, json={"log": {"share": 1, **setting}}, headers=headers)
    return changed.raise_for_status().json()["id"]


def logged(client, count=None, headers=None, **filters):
    """With `count`, once that many have been written."""

    def items():
        query = {"limit": 1000, **filters}
        return client.get(f"{URL}/predictions", params=query, headers=headers).json()["items"]

    if count is not None:
        eventually(lambda: len(items()) == count)
    return items()


def give(client, *feedback, headers=None):
    return client.post(f"{URL}/feedback", json={"feedback": feedback}, headers=headers)


def stats(client, **query):
    return client.get(f"{URL}/stats", params=query).raise_for_status().json()


def history(database, owner, count, days_ago=0, labels=("invoice", "refund"), shift=0, **fields):
    """Steady traffic, unless `labels`, `shift` or `fields` set it apart. Returns its ids."""
    seed, moment = round(100 * days_ago), now() - timedelta(days=days_ago)
    sketches = np.random.default_rng(seed).standard_normal((count, SKETCH_WIDTH)) + shift
    random, ids = Random(seed), new_ids(count, moment)
    with database.read() as session:
        label_ids = Labels.read(session, owner).ids
    entries = [
        Entry(
            owner,
            key,
            1,
            label_ids[random.choice(labels)],
            None,
            0.75,
            0.25,
            None,
            points.tobytes(),
            None,
            f"w{row}",
            None,
        )._replace(**fields)
        for row, (key, points) in enumerate(zip(ids, sketches.astype(np.float16), strict=True))
    ]
    with database.write() as session:
        log.write(session, entries)
    return ids
