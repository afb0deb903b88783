"""Examples with one flaw of each kind that a report looks for."""

from tests.deployments import definition

FLAWS = [
    {"id": "wrong", "text": "crash crash crash", "label": "refund"},
    {"id": "copy 1", "text": "invoice invoice w7", "label": "invoice"},
    {"id": "copy 2", "text": "Invoice  invoice w7", "label": "invoice"},
    {"id": "one way", "text": "w1 w2", "label": "invoice"},
    {"id": "other way", "text": "w1 w2", "out_of_scope": True},
    {"id": "alone", "text": "golf golf", "label": "golf"},
]


def flawed():
    body = definition(each=12)
    return body | {"examples": body["examples"] + FLAWS}
