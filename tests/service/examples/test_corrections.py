"""A correction always takes."""

import pytest

from tests.deployments import CLASSIFIERS, answers, create, definition

URL = f"{CLASSIFIERS}/tickets"
TEXT = "crash crash w1"


def post(client, **example):
    return client.post(f"{URL}/examples", json={"examples": [{"text": TEXT, **example}]})


def said(client, name="tickets", **options):
    [found] = answers(client, name, inputs=TEXT, **options)
    return found["abstain"] or (found["label"], found["confidence"])


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_the_latest_word_on_a_text_wins(embedded, method):
    client = embedded.replica()
    create(client, definition(method=method))
    post(client, id="first", label="crash")
    post(client, label="refund")
    assert said(client) == ("refund", 1)
    post(client, out_of_scope=True)
    assert said(client) == "out_of_scope"
    client.patch(f"{URL}/examples/first", json={"label": "invoice"})
    assert said(client) == ("invoice", 1)
    client.delete(f"{URL}/examples/first")
    assert (said(client), said(client, version=5)) == ("out_of_scope", ("invoice", 1))


def test_a_definition_marks_its_corrections_and_a_copy_can_be_corrected_again(embedded):
    client = embedded.replica()
    create(client, definition(method="prototype"))
    post(client, label="crash")
    post(client, id="later", label="refund")
    body = client.get(f"{URL}/definition").json()
    assert [x["id"] for x in body["examples"] if "correction" in x] == ["later"]
    client.delete(URL)
    create(client, body | {"examples": body["examples"][::-1]})
    assert said(client) == ("refund", 1)
    post(client, label="invoice")
    assert said(client) == ("invoice", 1)


def test_the_cache_counts_what_a_version_remembers(embedded):
    client, sizes = embedded.replica(), [0]
    for name, extra in (("few", 0), ("many", 100)):
        body = definition(name, method="prototype")
        body["examples"] += [{"text": f"crash {n}", "label": "crash"} for n in range(extra)]
        create(client, body)
        said(client, name)
        sizes.append(client.service.metrics.registry.get_sample_value("handful_cache_bytes"))
    assert (sizes[2] - sizes[1]) - sizes[1] == 100 * 12
