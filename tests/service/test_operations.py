import json
import logging

import torch
from prometheus_client.parser import text_string_to_metric_families

from handful.service.classifiers import Classifiers
from handful.service.platform.logs import Formatter
from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition, predict


def series(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(x.name, *sorted(x.labels.items())): x.value for f in families for x in f.samples}


def test_metrics_count_and_their_series_do_not_grow_with_names_paths_or_verbs(embedded):
    client = embedded.replica()

    def use(name):
        create(client, definition(name))
        answers(client, name)
        client.get(f"/nowhere/{name}")
        client.request(name.upper(), "/nowhere")
        client.get("/metrics")
        return series(client)

    first, second = use("alpha"), use("beta")
    assert {key for key in second.keys() - first.keys() if "build" not in key[0]} == set()
    assert second["handful_predictions_total", ("method", "leopard")] == 4
    route = ("route", "/v1/classifiers/{name}/predict")
    assert second["handful_request_seconds_count", route, ("status", "200"), ("verb", "POST")] == 2


def test_a_request_id_is_kept_if_harmless_and_shown_in_problems(embedded):
    client = embedded.replica()
    response = predict(client, headers={"X-Request-ID": "trace-1"})
    assert response.headers["X-Request-ID"] == response.json()["request_id"] == "trace-1"
    assert len(predict(client, headers={"X-Request-ID": '"} x'}).headers["X-Request-ID"]) == 32


def test_unknown_routes_and_verbs_are_problems_too(embedded):
    client = embedded.replica()
    assert_problem(client.get("/v2"), 404, "no such route")
    assert_problem(client.delete(CLASSIFIERS), 405)


def test_readiness_fails_when_the_model_cannot_encode(embedded):
    client = embedded.replica()
    models = client.service.models
    models.base(models.named("default").model).adapters.fill_(torch.nan)
    assert_problem(client.get("/readyz"), 503, "cannot encode")
    assert client.get("/healthz").status_code == 200
    assert embedded.replica().get("/readyz").json() == {"status": "ok"}


def test_an_unexpected_error_is_logged_by_place_and_not_by_message(embedded, caplog, monkeypatch):
    client, secret = embedded.replica(), "a user's " + "private text"

    def page(*_):
        raise KeyError(secret)

    monkeypatch.setattr(Classifiers, "page", page)
    with caplog.at_level(logging.ERROR):
        response = client.get(CLASSIFIERS)
    assert_problem(response, 500, "request id")
    line = Formatter(as_json=True).format(caplog.records[0])
    assert json.loads(line)["exception"][0] == "KeyError"
    assert "in page" in line
    assert secret not in line + response.text
