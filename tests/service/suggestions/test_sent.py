"""Suggestions among the texts that come with a call."""

from tests.deployments import (
    CLASSIFIERS,
    create,
    definition,
)

URL = f"{CLASSIFIERS}/tickets"


def test_suggestions_leave_out_what_is_stored_blank_or_repeated(embedded):
    client, body = embedded.replica(), definition(each=12)
    create(client, body)
    inputs = [
        body["examples"][0]["text"],
        " ",
        "refund crash",
        "Refund  crash",
        "crash crash crash",
    ]
    found = client.post(f"{URL}/suggestions", json={"inputs": inputs}).json()["suggestions"]
    assert [(x["index"], x["text"]) for x in found] == [(2, inputs[2]), (4, inputs[4])]
    assert client.post(f"{URL}/suggestions", json={"inputs": []}).json()["suggestions"] == []
