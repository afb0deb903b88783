"""Both clients do everything once, on a real server, and must reach every route that it lists."""

import asyncio
import inspect
import json
import re
from collections.abc import AsyncIterator, Iterator

import pytest

from handful.client import AsyncClient, Client
from handful.client.transport import Transport
from handful.service.access.keys import create_key
from tests import tiny
from tests.questions import CHOICE, CRASH, REFUND
from tests.servers import eventually
from tests.unlabelled import pile

# Other vendors' clients call these. The page's own routes are not in the document.
NOT_OURS = {
    ("POST", "/v1/classify"),
    ("POST", "/hf/{name}"),
    ("POST", "/v1/systemone"),
    ("POST", "/v1/decisions"),
}
PAIRS = [(x.text, x.label) for x in tiny.examples()]


def methods(kind):
    return {name: x for name, x in inspect.getmembers(kind) if not name.startswith("_")}


class Driven:
    """Either client, called alike, with each iterator run to its end."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.finish(getattr(self.client, name)(*args, **kwargs))

    def finish(self, result):
        if isinstance(self.client, Client):
            return list(result) if isinstance(result, Iterator) else result

        async def gathered():
            return [x async for x in result]

        return self.runner.run(gathered() if isinstance(result, AsyncIterator) else result)


def tour_of_the_server(client, name, file):
    assert client.is_alive()
    assert client.is_ready()
    assert "handful_" in client.metrics()
    assert client.caller().scope == "admin"
    assert "prototype" in client.models()[0].methods
    assert client.preview(file).examples == len(PAIRS)
    assert client.topics(pile(), count=3).groups


def tour_of_a_classifier(client, name, file):
    client.create(name, file, method="prototype")
    created = client.create(name, PAIRS[1:], method="prototype", replace=True)
    assert client.job(created.job).status == "succeeded"
    assert client.jobs(classifier=name, kind=["build", "batch"])[0].id == created.job
    assert client.audit(classifier=name, action="classifier")[0].details["removed"] == 1
    assert name in [x.name for x in client.classifiers()]
    client.add_examples(name, [{"id": "a", "text": "golf", "label": "golf"}])
    client.dismiss_suspect(name, "a")
    client.dismiss_suspect(name, "a", undo=True)
    client.relabel(name, "a", "tennis")
    assert len(client.remove_example(name, "a").labels) == 3
    client.add_label(name, "golf", "a game")
    renamed = client.change_label(name, "golf", rename="tennis").labels
    assert {x.name: x.description for x in renamed}["tennis"] == "a game"
    assert len(client.remove_label(name, "tennis").labels) == 3
    assert len(client.examples(name)) == len(PAIRS) - 1
    assert client.cross_validate(name).version == client.wait(name).version
    client.export(name, file.with_name("bundle.zip"))
    client.export_examples(name, file.with_name("definition.json"))
    assert not client.apply(file.with_name("definition.json"))[0].changes.settings
    client.fetch(name, saved := file.with_name("saved"))
    assert client.send(f"{name}-sent", saved).version == 1


def tour_of_several(client, name, file):
    columns = {f"{name}-a": "label", f"{name}-b": "label"}
    assert list(client.create_several(columns, file, method="prototype")) == list(columns)
    rows = client.predict_several(columns, [text for text, _ in PAIRS] * 30)
    assert [[x.label for x in row.values()] for row in rows] == [[x, x] for _, x in PAIRS] * 30
    job = client.label_file(columns, file, file.with_name("several.csv"))
    assert job.versions == dict.fromkeys(columns, 1)


def tour_of_texts(client, name, file):
    client.add_texts(name, pile())
    client.label_texts(name, [{"id": client.suggest(name)[0].id, "skip": True}])
    assert len(client.texts(name)) == client.counts(name).texts
    client.missing_topics(name)
    client.download_texts(name, file.with_name("texts.csv"))
    client.create(f"{name}-mood", labels=["rain", "snow"], method="prototype")
    assert client.store_passages(f"{name}-mood", name).added
    client.delete(f"{name}-mood")
    client.label_file(name, file, result := file.with_name("labelled.jsonl"))
    assert len(result.read_text().splitlines()) == client.count_file(name, file).texts
    client.remove_texts(name, all=True)


def tour_of_the_log(client, name, file):
    client.update(name, log={"share": 1})
    [answer] = client.predict(name, "refund w1 w2")
    client.feedback(name, [{"prediction": answer.id, "label": "refund"}])
    assert [x.id for x in client.predictions(name)] == [answer.id]
    client.review(name)
    client.stats(name)
    client.store_logged_texts(name)
    assert client.erase_predictions(name, all=True) == 1


def tour_of_versions(client, name, file):
    assert client.store_test_set(name, file).count == len(client.test_examples(name))
    assert len(client.mistakes(name, file)) == client.evaluate(name, PAIRS).mistake_count
    newest = client.rebuild(name).version
    assert client.compare(name).b == client.versions(name)[0].version == newest
    assert client.keep(name, newest).kept
    client.promote(name)
    client.delete_test_set(name)
    client.delete(name)


def tour_of_questions(client):
    client.list_questions()
    assert [x.answer for x in client.ask("Is this snow?", [REFUND, {"body": CRASH}])] == [
        "yes",
        "no",
    ]
    client.ask(CHOICE, [REFUND] * 3)
    choice, noul = eventually(lambda: (found := client.questions())[1:] and found)
    client.forget_question(noul.id)
    assert client.learn_question(choice.id, "asked").question_labels["snow"] == "snow"
    assert client.ask(CHOICE, REFUND)[0].classifier == "asked"


def tour_of_a_teacher(client, name, _):
    name, texts = f"{name}-taught", [x["text"] for x in pile(4)]
    client.create(name, PAIRS, method="prototype", teacher={"name": "big"}, texts=texts)
    assert client.teach(name, 5).done == client.teacher(name).examples == 5
    assert client.predict(name, [REFUND])[0].source == "teacher"
    client.add_examples(name, [{"text": "freeze", "label": "Crash.", "source": "teacher"}])
    assert client.teacher(name).examples == 7
    assert sum(x.examples for x in client.remove_teachers_examples(name).labels) == len(PAIRS)


def tour_of_an_erasure(client, name, _):
    name, text = f"{name}-erased", "refund Zoë Müllerová"
    client.create(name, [*PAIRS, (text, PAIRS[0][1])], method="prototype")
    assert client.erase("zoë müllerová", dry_run=True).matches[0].text == text
    erasure = client.erase("zoë müllerová", ids="C-1042")
    assert (erasure.erased["examples"], erasure.retired) == (1, {name: [1]})
    assert client.show(name).version == 2


TOURS = [
    tour_of_an_erasure,
    tour_of_a_teacher,
    tour_of_the_server,
    tour_of_a_classifier,
    tour_of_several,
    tour_of_texts,
    tour_of_the_log,
    tour_of_versions,
]


def unreached(document, sent):
    """A request counts for one route only: of those that it fits, the one with fewest variables."""
    routes = {(verb.upper(), path) for path, verbs in document["paths"].items() for verb in verbs}

    def route_of(verb, path):
        fitting = [
            x for v, x in routes if v == verb and re.fullmatch(re.sub("{.*?}", "[^/]+", x), path)
        ]
        return verb, min(fitting, key=lambda x: x.count("{"))

    return routes - {route_of(*x) for x in sent}


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_every_route_has_a_method(kind, server, reading_server, tmp_path, monkeypatch):
    sent, send = set(), Transport.send

    async def recording(self, verb, path, **request):
        response = await send(self, verb, path, **request)
        sent.add((response.request.method, response.request.url.path))
        return response

    monkeypatch.setattr(Transport, "send", recording)
    file = tmp_path / "examples.json"
    file.write_text(json.dumps([{"text": text, "label": label} for text, label in PAIRS]))
    with asyncio.Runner() as runner:
        client = Driven(kind(server.url, create_key(server.database, "tourist", "admin")), runner)
        for tour in TOURS:
            tour(client, f"toured-by-{kind.__name__}", file)
        client.close()
        key = create_key(reading_server.database, kind.__name__.lower(), "write")
        tour_of_questions(client := Driven(kind(reading_server.url, key), runner))
        client.close()
    assert unreached(server.client.get("/openapi.json").json(), sent) == NOT_OURS


def test_the_clients_have_the_same_methods():
    def parameters(kind):
        return {name: inspect.signature(x).parameters for name, x in methods(kind).items()}

    assert parameters(Client) == parameters(AsyncClient)
    assert inspect.signature(Client) == inspect.signature(AsyncClient)
    assert all(x.__wrapped__.__name__ == name for name, x in methods(Client).items())
