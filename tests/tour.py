"""A request that works for every route that changes something, on classifiers that have it all."""

from handful.service.platform.database.tables import Table
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, definition
from tests.logged import URL, logged
from tests.questions import NOUL
from tests.servers import eventually
from tests.unlabelled import clear_pile

SECRET = "zzsecret"
"""It is in every text, id, column value, description, question and search of the tour."""


def marked(rows):
    return [x | {"text": f"{x['text']} {SECRET}", "id": f"{SECRET}{n}"} for n, x in enumerate(rows)]


EXAMPLES = marked([*definition()["examples"], *definition()["examples"][:1]])
TEXTS = [
    x | {"columns": x["columns"] | {"mail": f"{n}@{SECRET}"}}
    for n, x in enumerate(marked(clear_pile(4)))
]
FILE = {"file": ("t.csv", "text\n" + "\n".join(x["text"] for x in TEXTS))}


def routes_of(client):
    """Each route that the application has, documented or not, by its name."""

    def flatten(routes):
        for route in routes:
            nested = getattr(route, "original_router", None)
            yield from flatten(nested.routes) if nested else [route]

    found = list(flatten(client.app.routes))
    assert len({x.name for x in found}) == len(found), "A rule goes by its route's name."
    return {x.name: x for x in found}


def idle(client):
    busy = {"status": ["queued", "running"]}
    eventually(lambda: not client.get("/v1/jobs", params=busy).json()["items"])


def dump(database, *but):
    with database.read() as session:
        return {
            name: sorted(map(repr, session.execute(table.select())))
            for name, table in Table.metadata.tables.items()
            if name not in ("checkpoints", "change_counter", *but)
        }


def furnish(client):
    """Yields a route's name, its path's parts and its request, and is sent the reply."""
    tickets = definition(method="prototype", reader=False) | {"examples": EXAMPLES}
    yield "create_classifier", {}, {"json": tickets}
    yield "change_classifier", {}, {"json": {"log": {"share": 1}, "min_confidence": {"crash": 0.1}}}
    yield "add_texts", {}, {"json": {"texts": TEXTS}}
    yield "store_test_set", {}, {"json": {"examples": marked(definition(each=6)["examples"])}}
    yield "add_examples", {}, {"json": {"examples": [{"text": SECRET, "label": "golf"}]}}
    answers(client, inputs=[{"text": x["text"], "id": SECRET} for x in TEXTS])
    [first, *_] = logged(client, len(TEXTS))
    feedback = [{"prediction": first["id"], "label": "crash", "learn": True}]
    yield "give_feedback", {}, {"json": {"feedback": feedback}}
    yield "label_texts", {}, {"json": {"texts": [{"id": TEXTS[0]["id"], "label": "crash"}]}}
    yield "change_classifier", {}, {"json": {"teacher": {"name": "big"}}}
    yield "teach_from_texts", {}, {"json": {"count": 3}}
    yield "label_texts", {}, {"json": {"texts": [{"id": x["id"], "label": "crash"} for x in TEXTS]}}
    yield "find_topics", {}, {"json": {"texts": TEXTS}}
    yield "label_file", {}, {"files": FILE}


def tour(client):
    yield from furnish(client)
    example, other = {"id": EXAMPLES[0]["id"]}, {"name": "other"}
    yield "relabel_example", example, {"json": {"label": "crash"}}
    yield "dismiss_suspect", example, {}
    yield "restore_suspect", example, {}
    yield "remove_example", example, {}
    yield "add_label", {}, {"json": {"label": "rain", "description": SECRET}}
    yield "change_label", {}, {"json": {"label": "rain", "name": "snow"}}
    yield "remove_label", {}, {"params": {"label": "snow"}}
    yield "remove_teachers_examples", {}, {}
    yield "cross_validate", {}, {}
    yield "find_missing_topics", {}, {}
    yield "store_logged_texts", {}, {}
    yield "erase_predictions", {}, {"params": {"search": SECRET}}
    number = client.get(URL).json()["version"] - 1
    yield "change_version", {"number": number}, {"json": {"kept": True}}
    yield "promote", {}, {"json": {"version": number}}
    yield "erase_test_set", {}, {}
    saved = {"file": client.get(f"{URL}/saved").content}
    yield "send_classifier", other, {"files": saved}
    mood = {"labels": tiny.KEYWORDS[3:5], "method": "prototype", "reader": False}
    yield "create_or_replace_classifier", other, {"json": mood, "params": {"prune": True}}
    job = yield "download_texts", {}, {"json": {"passages": True}}
    yield "store_passages", other, {"json": {"job": job["id"]}}
    yield "cancel_job", {"id": job["id"]}, {}
    both = {"classifier": ["tickets", "other"]}
    yield "label_file_with_several", {}, {"files": FILE, "data": both}
    yield "erase", {}, {"json": {"ids": [EXAMPLES[5]["id"]]}}
    yield "remove_texts", {}, {"params": {"search": SECRET}}
    yield "choose_listing", {}, {"json": {"listed": True}}
    for words in ("Is this snow", "Is this rain"):
        question = NOUL | {"instructions": f"{words} {SECRET}?"}
        client.post("/v1/ask", json={"question": question, "inputs": ["snow", "rain"]})
    first, second = eventually(lambda: (x := client.get("/v1/questions").json()["items"])[1:] and x)
    yield "forget_question", {"id": first["id"]}, {}
    yield "learn_question", {"id": second["id"]}, {"json": {"name": "asked"}}
    yield "delete_classifier", {}, {}
    assert client.get(f"{CLASSIFIERS}/tickets").status_code == 404


def follow(client, steps, around=lambda name, send: send()):
    """`around` is given each route's name, and a function that sends its request."""
    routes, reply = routes_of(client), None
    while True:
        try:
            name, parts, request = steps.send(reply)
        except StopIteration:
            return
        [verb], path = routes[name].methods, routes[name].path_format
        path = path.format(**{"name": "tickets"} | parts)
        response = around(name, lambda: client.request(verb, path, **request))  # noqa: B023
        assert response.is_success, (name, response.text)
        reply = response.content and response.json()
        idle(client)


def keyed(deployment, name="lead", **settings):
    """A client of a new replica, with a key that may write."""
    key, client = deployment.key(name=name), deployment.replica(**settings)
    client.headers.update(key)
    return client
