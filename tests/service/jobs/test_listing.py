from tests.deployments import assert_problem, create, definition
from tests.tour import FILE, TEXTS, idle, keyed


def test_jobs_are_listed_newest_first_by_tenant_filter_and_page(deployment):
    client, bob = keyed(deployment), deployment.key(name="bob")
    create(client, definition(method="prototype"), headers=deployment.key("other"))
    builds = [create(client, definition(x, method="prototype"))["job"] for x in ("first", "second")]
    both = {"classifier": ["first", "second"]}
    batch = client.post("/v1/batches", files=FILE, data=both, headers=bob).json()["id"]
    topics = client.post("/v1/topics", json={"texts": TEXTS}).json()["id"]
    idle(client)
    client.delete(f"/v1/jobs/{batch}")

    def listed(**query):
        return [x["id"] for x in client.get("/v1/jobs", params=query).json()["items"]]

    assert listed() == [topics, batch, *builds[::-1]]
    assert listed(classifier="second") == [batch, builds[1]]
    assert listed(kind=["topics", "batch"]) == [topics, batch]
    assert listed(status="cancelled") == listed(author="bob") == [batch]
    first = client.get("/v1/jobs", params={"limit": 3}).json()
    assert "groups" not in first["items"][0]
    assert listed(cursor=first["next_cursor"]) == builds[:1]
    assert listed(cursor=f"{'9' * 17}.{'0' * 32}") == listed()
    assert_problem(client.get("/v1/jobs?kind=other"), 422, "kind")
