from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from handful.service.examples import reservations
from tests.deployments import answers, assert_problem, create, definition
from tests.logged import URL, give, logged, logging
from tests.tour import idle, keyed
from tests.unlabelled import clear_pile

TEXTS = [x | {"id": f"t{n}"} for n, x in enumerate(clear_pile(10))]


def staffed(deployment):
    """A client that may write, and the keys of two labellers."""
    client = keyed(deployment)
    logging(client)
    client.post(f"{URL}/texts", json={"texts": TEXTS}).raise_for_status()
    idle(client)
    return client, *(deployment.key(scope="label", name=x) for x in ("ana", "bob"))


def offered(client, key, queue="suggestions", **body):
    reply = client.post(f"{URL}/{queue}", json={"count": 8} | body, headers=key).json()
    return {x["id"] for x in reply["items" if queue == "review" else queue]}


def say(client, key, text="t0", **verdict):
    return client.post(f"{URL}/texts/labels", json={"texts": [{"id": text} | verdict]}, headers=key)


def example(client, text=TEXTS[0]["text"]):
    found = client.get(f"{URL}/examples", params={"search": text}).json()["items"]
    return [(x["label"], x["author"]) for x in found]


def test_two_people_who_ask_two_replicas_at_once_get_different_texts(deployment, monkeypatch):
    client, ana, bob = staffed(deployment)
    other = deployment.replica()
    answers(client, inputs=[x["text"] for x in TEXTS])
    logged(client, len(TEXTS))

    for queue in ("suggestions", "review"):
        with ThreadPoolExecutor() as pool:
            hers, his = pool.map(offered, (client, other), (ana, bob), [queue] * 2)
        assert (len(hers), len(his), hers & his) == (8, 8, set())
        more = offered(client, ana, queue, exclude=list(hers))
        assert len(more) == 8
        assert not offered(other, bob, queue, count=30) & (hers | more)

        with monkeypatch.context() as patch:  # Ana leaves, and her reservations run out.
            later = reservations.now() + reservations.RESERVED_FOR + timedelta(seconds=1)
            patch.setattr(reservations, "now", lambda later=later: later)
            assert len(offered(other, bob, queue, count=30)) == len(TEXTS)


def test_nobody_overwrites_or_undoes_anothers_answer_unawares(deployment):
    client, ana, bob = staffed(deployment)
    say(client, ana, label="crash").raise_for_status()

    assert_problem(say(client, bob, label="refund"), 409, "ana has answered")
    assert_problem(say(client, bob, undo=True), 409, "ana's")
    assert_problem(say(client, None, label="refund"), 409, "ana has answered")
    assert example(client) == [("crash", "ana")]
    say(client, bob, label="refund", overwrite=True).raise_for_status()
    assert example(client) == [("refund", "bob")]
    say(client, bob, undo=True).raise_for_status()
    assert example(client) == [("crash", "ana")]
    say(client, ana, label="invoice").raise_for_status()
    [hers] = client.get(f"{URL}/examples", params={"author": "ana"}).json()["items"]
    assert hers["label"] == "invoice"
    assert hers["labelled_at"] >= client.get(URL).json()["created_at"][:19]
    assert client.get(f"{URL}/versions").json()["items"][0]["author"] == "ana"


def test_feedback_is_guarded_alike_but_not_against_an_application(embedded):
    client, ana, bob = staffed(embedded)
    [one] = [{"prediction": x["id"]} for x in answers(client, inputs=["crash w1"])]
    give(client, one | {"label": "crash", "learn": True}, headers=ana).raise_for_status()

    assert_problem(give(client, one | {"label": "refund"}, headers=bob), 409, "ana has answered")
    assert_problem(give(client, one | {"undo": True, "overwrite": True}, headers=bob), 409)
    give(client, one | {"label": "refund", "overwrite": True}, headers=bob).raise_for_status()
    give(client, one | {"undo": True, "learn": True}, headers=bob).raise_for_status()
    assert ("crash", "ana") in example(client, "crash w1")
    give(client, one | {"label": "crash"}, headers=ana).raise_for_status()
    application = embedded.key(scope="predict", name="shop")
    give(client, one | {"label": "refund"}, headers=application).raise_for_status()
    assert logged(client)[0]["feedback"]["author"] == "shop"
    give(client, one | {"label": "crash"}, headers=bob).raise_for_status()


def test_feedback_does_not_replace_an_example_that_another_has_corrected(embedded):
    client, ana, _ = staffed(embedded)
    [found] = answers(client, inputs=["crash w1"])
    hers = {"prediction": found["id"], "label": "crash", "learn": True}
    give(client, hers, headers=ana).raise_for_status()
    ben = embedded.key(name="ben")
    client.patch(f"{URL}/examples/{found['id']}", json={"label": "refund"}, headers=ben)

    assert_problem(give(client, hers, headers=ana), 409, "ben has answered")
    assert ("refund", "ben") in example(client, "crash w1")
    give(client, hers | {"overwrite": True}, headers=ana).raise_for_status()
    assert ("crash", "ana") in example(client, "crash w1")


@pytest.mark.parametrize("usual", ["", "none"])
def test_a_column_that_few_fill_in_is_not_listed_by_counting(embedded, usual):
    client, reader = keyed(embedded), embedded.key(scope="read")
    cells = [
        {"mail": f"{n}@example.com" if n < 8 else usual, "plan": "abccc"[min(n, 4)]}
        for n in range(30)
    ]
    texts = [x | {"columns": y} for x, y in zip(TEXTS, cells, strict=True)]
    create(client, definition(method="prototype", texts=texts))

    assert_problem(client.get(f"{URL}/counts?by=mail", headers=reader), 403, "of their own")
    assert len(client.get(f"{URL}/counts?by=plan", headers=reader).json()["segments"]) == 3


def test_a_text_that_is_offered_again_may_get_another_answer(embedded):
    client, ana, bob = staffed(embedded)
    everything = [{"id": x["id"], "out_of_scope": True} for x in TEXTS]
    client.post(f"{URL}/texts/labels", json={"texts": everything}, headers=ana).raise_for_status()
    client.post(f"{URL}/labels", json={"label": "golf"}).raise_for_status()

    again = offered(client, bob)

    assert say(client, bob, again.pop(), label="golf").status_code == 200


def test_a_labeller_cannot_remove_a_label_by_taking_its_last_example(embedded):
    client = keyed(embedded)
    body = definition(method="prototype", texts=[{"id": "t0", "text": "golf"}])
    create(client, body | {"examples": [*body["examples"], {"text": "golf", "label": "golf"}]})

    reply = say(client, embedded.key(scope="label"), label="crash").json()

    assert {x["name"]: x["examples"] for x in reply["labels"]}["golf"] == 0


@pytest.mark.parametrize("repeats", [True, False])
def test_a_retry_under_the_same_idempotency_key_does_nothing(embedded, repeats):
    client, ana, _ = staffed(embedded)
    say(client, ana, label="crash")
    say(client, ana, label="refund")

    for key in ("first", "first" if repeats else "second"):
        say(client, ana | {"Idempotency-Key": key}, undo=True).raise_for_status()

    assert example(client) == [("crash", "ana")] * repeats
