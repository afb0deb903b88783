"""Classifiers made of names, and piles of texts for them."""

from itertools import combinations
from random import Random

from tests import tiny
from tests.deployments import CLASSIFIERS

LABELS = tiny.KEYWORDS[:3]
URL = f"{CLASSIFIERS}/tickets"


def named(name="tickets", **options):
    return {"name": name, "labels": LABELS, **options}


def pile(each=20, labels=LABELS, seed=7):
    found = tiny.examples(labels, each, seed)
    return [{"text": x.text, "columns": {"Region": "NS"[row % 2]}} for row, x in enumerate(found)]


def clear_pile(each=20, labels=LABELS, seed=7):
    """Texts that all differ, and that even the tiny encoder never mistakes."""
    random, pairs = Random(seed), list(combinations(tiny.FILLER, 2))
    found = [" ".join([x] * 6 + [*y]) for x in labels for y in random.sample(pairs, each)]
    return [{"text": x, "columns": {"Region": "NS"[row % 2]}} for row, x in enumerate(found)]


def truth(text):
    return next(word for word in text.split() if word in tiny.KEYWORDS)


def get(client, path="", **query):
    response = client.get(URL + path, params=query)
    assert response.status_code == 200, response.text
    return response.json()


def post(client, path, **body):
    response = client.post(URL + path, json=body or None)
    assert response.status_code == 200, response.text
    assert not response.json().get("error")
    return response.json()


def suggestions(client, count=10, **options):
    return post(client, "/suggestions", count=count, **options)["suggestions"]


def confirm(client, items, multi_label=False):
    verdicts = [
        {"id": x["id"]} | ({"labels": [y]} if multi_label else {"label": y})
        for x in items
        for y in [truth(x["text"])]
    ]
    return post(client, "/texts/labels", texts=verdicts)
