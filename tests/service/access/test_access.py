import pytest
from sqlalchemy import select

from handful.service.access.keys import create_key, list_keys, revoke_key
from handful.service.access.tables import Key
from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition, predict

SENDING = "send_classifier"
REPLACING = "create_or_replace_classifier"
OPEN = {"/", "/static/app.js", "/docs", "/openapi.json", "/healthz", "/readyz"}
BODIES = {
    "create_classifier": definition("theirs"),
    "create_or_replace_classifier": definition(labels=["rain", "snow"]),
    "change_classifier": {"version": 1},
    "add_examples": {"examples": [{"text": "rain", "label": "rain"}]},
    "relabel_example": {"label": "rain"},
    "change_label": {"label": "crash", "name": "rain"},
    "add_label": {"label": "rain"},
    "add_texts": {"texts": ["rain"]},
    "label_texts": {"texts": [{"id": "x", "skip": True}]},
    "find_topics": {"texts": ["rain", "snow", "golf", "tennis"]},
    "give_feedback": {"feedback": [{"prediction": "0" * 28, "label": "rain"}]},
    "store_test_set": {"examples": [{"text": "rain", "label": "rain"}]},
    "change_version": {"kept": True},
    "evaluate": {"examples": [{"text": "rain", "label": "rain"}]},
    **{name: {"inputs": "rain"} for name in ("predict", "suggest", "classify_as_hugging_face")},
    "classify_as_cohere": {"inputs": ["rain"], "model": "tickets"},
    "predict_several": {"inputs": ["rain"], "classifiers": ["tickets"]},
    "store_passages": {"job": "x"},
    "erase": {"search": "refund"},
}
PREDICTING = {"predict", "classify_as_cohere", "classify_as_hugging_face", "give_feedback"}
PREDICTING |= {"predict_several"}


def call(client, name, verb, path, headers):
    """With a request that would work, so that only access can stand in its way."""
    request = {"json": BODIES.get(name)}
    if name in ("label_file", "preview_file"):
        request = {"files": {"file": ("t.csv", b"text,label\nrain,a\n")}}
    query = {"all": True} if name in ("remove_texts", "erase_predictions") else {}
    query |= {"label": "crash"} if name == "remove_label" else {}
    return client.request(verb, path, params=query, headers=headers, **request)


def every_route(client, **ids):
    """(name, verb, path) of each route that the application has, documented or not."""

    def flatten(routes):
        for route in routes:
            nested = getattr(route, "original_router", None)
            yield from flatten(nested.routes) if nested else [route]

    def path(route):
        name = "app.js" if route.name == "static_file" else "tickets"
        return route.path_format.format(name=name, number=1, id=ids.get(route.name, "x"))

    found = [
        (route.name, verb, path(route))
        for route in flatten(client.app.routes)
        for verb in route.methods
    ]
    assert {"predict", "metrics", "cancel_job", "openapi"} <= {name for name, _, _ in found}
    return found


def test_every_route_but_the_open_ones_needs_a_live_key(deployment):
    revoked = deployment.key()
    revoke_key(deployment.database, list_keys(deployment.database)[0].id)
    client = deployment.replica()
    wrong = [{}, revoked, {"Authorization": "Bearer guess"}, {"Authorization": "Basic eDp5"}]
    for name, verb, path in every_route(client):
        for headers in wrong:
            response = call(client, name, verb, path, headers)
            if path in OPEN:
                assert response.status_code == 200
            else:
                assert response.status_code == 401
                assert response.headers["WWW-Authenticate"] == "Bearer"


def test_no_route_reaches_across_tenants(deployment):
    owner, stranger = deployment.key("acme"), deployment.key("other", "admin")
    client = deployment.replica()
    ours = create(client, headers=owner)
    before = answers(client, headers=owner)
    example = client.get(f"{CLASSIFIERS}/tickets/examples", headers=owner).json()["items"][0]
    ids = dict.fromkeys(["show_job", "cancel_job"], ours["job"])
    ids["download_result"] = ids["count_result"] = call(
        client, "label_file", "POST", f"{CLASSIFIERS}/tickets/batches", owner
    ).json()["id"]
    ids |= dict.fromkeys(["relabel_example", "remove_example"], example["id"])

    # Last, since it rightly gives the stranger a classifier of that name.
    routes = sorted(every_route(client, **ids), key=lambda route: route[0] == REPLACING)
    for name, verb, path in routes:
        if name == SENDING:
            continue
        response = call(client, name, verb, path, stranger)
        assert not any(x in response.text for x in (ours["id"], ours["job"], example["text"]))
        if name == REPLACING:
            assert response.status_code == 201
        elif "tickets" in path or "jobs/" in path or name in PREDICTING:
            assert response.status_code == 404, name
    # Sending replaces the stranger's own classifier of that name, and not the owner's.
    saved = f"{CLASSIFIERS}/tickets/saved"
    form = {
        "files": {"file": client.get(saved, headers=stranger).content},
        "data": {"replace": True},
    }
    assert client.put(saved, headers=stranger, **form).status_code == 200
    assert client.get(f"{CLASSIFIERS}/tickets", headers=owner).json() == ours
    assert answers(client, headers=owner) == before != answers(client, headers=stranger)


def test_a_caller_is_told_its_own_tenant_and_scope(embedded):
    anyone = {"tenant": "default", "scope": "admin", "key_id": None, "name": None}
    assert embedded.replica().get("/v1/caller").json() == anyone
    key = embedded.key("acme", "predict")
    [stored] = list_keys(embedded.database)
    found = embedded.replica().get("/v1/caller", headers=key).json()
    assert found == {"tenant": "acme", "scope": "predict", "key_id": stored.id, "name": stored.id}


def test_a_predict_key_can_neither_read_examples_nor_make_a_classifier(embedded):
    write, key = embedded.key(), embedded.key(scope="predict")
    client = embedded.replica()
    create(client, headers=write)
    assert_problem(predict(client, headers=key, explain=True), 403, "scope write")
    assert_problem(predict(client, headers=key, log=False), 403, "scope write")
    inline = {"inputs": ["rain"], "examples": definition()["examples"]}
    assert client.post("/v1/classify", json=inline, headers=key).status_code == 403


def test_classifiers_made_before_any_key_belong_to_the_default_tenant(embedded):
    create(embedded.replica())
    key = embedded.key("default", "predict")
    assert answers(embedded.replica(), headers=key)


def test_keys_are_stored_hashed(embedded):
    key = create_key(embedded.database, "acme", "write")
    with embedded.database.read() as session:
        [row] = session.execute(select(Key.__table__)).all()
    assert key.rpartition("_")[2] not in repr(row)


def test_the_admin_key_from_the_environment_stays_revoked(deployment):
    secret = "s" * 24
    header = {"Authorization": f"Bearer {secret}"}
    assert deployment.replica(admin_key=secret).get("/metrics", headers=header).status_code == 200
    revoke_key(deployment.database, secret)
    assert_problem(deployment.replica(admin_key=secret).get("/metrics", headers=header), 401)


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, True),
        ({"Host": "[::1]:8000"}, True),
        ({"Host": "Handful.Example"}, True),
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, False),
        ({"Host": "localhost.rebound.example"}, False),
        ({"Host": "["}, False),
        ({"Origin": "https://other.example"}, False),
        ({"Origin": "http://localhost:3000"}, False),
        ({"Origin": "null"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
    ],
)
def test_without_keys_other_sites_are_refused(embedded, headers, allowed):
    client = embedded.replica(allowed_hosts=["handful.example"])
    # A form needs no preflight, so any page can send one.
    upload = {"file": ("t.csv", b"text,label\nrain,a\nsnow,b\n")}
    response = client.post(CLASSIFIERS, data={"name": "c"}, files=upload, headers=headers)
    assert response.status_code == (201 if allowed else 403)
    assert embedded.rows()["ClassifierRow"] == allowed


def test_cors_is_off(embedded):
    key = embedded.key()
    asks = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
    client = embedded.replica()
    for response in (
        client.options(CLASSIFIERS, headers=asks),
        predict(client, headers=key | asks),
    ):
        assert not any(name.startswith("access-control") for name in response.headers)
