from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition, predict
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"


def add(client, *examples, wait=100, **request):
    return client.post(f"{URL}/examples?wait={wait}", json={"examples": examples}, **request)


def counts(response):
    assert response.status_code == 200, response.text
    return {label["name"]: label["examples"] for label in response.json()["labels"]}


def test_each_edit_makes_a_version(client):
    create(client, definition(labels=["rain", "snow"], each=2))
    example = {"id": "a/b", "text": "golf w1", "label": "golf"}
    assert counts(add(client, example)) == {"golf": 1, "rain": 2, "snow": 2}
    assert answers(client, inputs="golf w2")[0]["label"] == "golf"
    replaced = add(client, example | {"text": "tennis", "label": "tennis"})
    assert counts(replaced) == {"rain": 2, "snow": 2, "tennis": 1}
    assert counts(client.patch(f"{URL}/examples/a/b", json={"label": "rain"})) == {
        "rain": 3,
        "snow": 2,
    }
    assert counts(client.delete(f"{URL}/examples/a%2Fb")) == {"rain": 2, "snow": 2}
    assert_problem(client.delete(f"{URL}/examples/a%2Fb"), 404, "no example 'a/b'")
    versions = client.get(f"{URL}/versions").json()["items"]
    assert [(x["version"], x["serving"]) for x in versions] == [
        (n, n == 5) for n in (5, 4, 3, 2, 1)
    ]
    assert answers(client) == answers(client, version=1)


def test_examples_come_in_pages(client):
    body = definition()
    create(client, body)
    first = client.get(f"{URL}/examples?limit=7").json()
    second = client.get(f"{URL}/examples?limit=7&cursor={first['next_cursor']}").json()
    assert second["next_cursor"] is None
    texts = [x["text"] for x in first["items"] + second["items"]]
    assert texts == [x["text"] for x in body["examples"]]


def test_an_edit_that_would_leave_one_label_changes_nothing(client):
    before = create(client, definition(labels=["rain", "snow"], each=1))
    example = client.get(f"{URL}/examples").json()["items"][0]
    assert_problem(client.delete(f"{URL}/examples/{example['id']}"), 422, "at least two labels")
    assert client.get(URL).json() == before


def test_a_pinned_version_serves_and_survives_pruning_until_unpinned(deployment):
    client = deployment.replica(keep_versions=2)
    create(client)
    original = answers(client)
    assert client.patch(URL, json={"version": 1}).json()["pinned"]
    for word in ("rain", "snow", "golf"):
        assert add(client, {"text": word, "label": word}).json()["version"] == 1
    assert answers(client) == original
    assert [x["version"] for x in client.get(f"{URL}/versions").json()["items"]] == [4, 3, 1]
    assert_problem(client.patch(URL, json={"version": 2}), 422, "no version 2")
    assert client.patch(URL, json={"version": "latest"}).json()["version"] == 4
    assert len(answers(client)[0]["scores"]) == 6


def test_changes_honour_if_match(client):
    create(client)
    stale = {"If-Match": client.get(URL).headers["ETag"]}
    fresh = add(client, {"text": "rain", "label": "rain"}, headers=stale)
    assert fresh.status_code == 200
    assert_problem(add(client, {"text": "snow", "label": "snow"}, headers=stale), 412, "If-Match")
    assert_problem(client.put(URL, json=definition(), headers=stale), 412)
    assert_problem(client.patch(URL, json={"version": 1}, headers=stale), 412)
    assert_problem(client.delete(URL, headers=stale), 412)
    assert client.delete(URL, headers={"If-Match": fresh.headers["ETag"]}).status_code == 204
    assert_problem(client.put(URL, json=definition(), headers={"If-Match": "*"}), 412)
    assert_problem(client.get(URL), 404)


@pytest.fixture
def replicas(deployment):
    return [deployment.replica(), deployment.replica()]


def at_once(count, call):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


def test_twenty_concurrent_creates_of_one_name_give_one_classifier(deployment, replicas):
    responses = at_once(20, lambda i: replicas[i % 2].post(CLASSIFIERS, json=definition()))
    assert sorted(x.status_code for x in responses) == [200] * 19 + [201]
    assert len({x.json()["id"] for x in responses}) == 1
    rows = deployment.rows()
    assert [rows[x] for x in ("ClassifierRow", "StoredExample", "Version", "Job")] == [1, 12, 1, 1]


def test_of_twenty_different_bodies_one_wins(replicas):
    responses = at_once(20, lambda i: replicas[i % 2].post(CLASSIFIERS, json=definition(seed=i)))
    assert sorted(x.status_code for x in responses) == [201] + [409] * 19


def test_concurrent_changes_lose_none_and_fail_no_prediction(replicas):
    create(replicas[0])

    def change_or_predict(i):
        if i < 20:
            return [add(replicas[i % 2], {"text": f"w{i}", "label": f"new {i}"}).status_code]
        return [predict(replicas[i % 2]).status_code for _ in range(20)]

    assert {status for found in at_once(24, change_or_predict) for status in found} == {200}
    eventually(lambda: replicas[0].get(URL).json()["status"] == "ready")
    assert {f"new {i}" for i in range(20)} < set(answers(replicas[0])[0]["scores"])
