"""What makes a small call quick changes none of its answers."""

import threading
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from handful.core.classifier.answers import Outputs
from handful.core.data.examples import Tagged
from handful.core.learning.build import build
from handful.core.options import Options, plan_for
from handful.core.runtime.few import HostReadout, unit_features
from handful.core.runtime.onnx_engine import OnnxEngine
from handful.service.serving.batcher import BRIEF_TOKENS
from handful.service.serving.predictor import LONE_CALLS
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, create

URL = f"{CLASSIFIERS}/tickets/predict"


@pytest.mark.parametrize("method", ["leopard", "prototype"])
@pytest.mark.parametrize("residual", [True, False])
def test_numpy_gives_the_features_logits_and_scope_that_torch_does(backbone, method, residual):
    model = tiny.shaken(tiny.new_model(backbone, precision=torch.float32))
    examples = [*tiny.examples(), Tagged("golf tennis", (), None, True)]
    classifier = build(model, plan_for(model, Options(method), {}), examples).classifier
    if network := classifier.head.projection:
        head = replace(classifier.head, projection=replace(network, residual=residual))
        classifier = replace(classifier, head=head)
    encoder, texts = model.encoder("prototype"), tiny.texts(model)
    found = HostReadout.of(classifier)(unit_features(encoder.spec, encoder.pool(texts).numpy()))
    expected = Outputs.of(classifier, encoder(texts))
    for name in ("features", "logits", "in_scope"):
        assert_close(getattr(found, name), getattr(expected, name), atol=1e-4, rtol=1e-4)


def test_short_calls_that_come_one_at_a_time_skip_the_batcher(embedded, monkeypatch):
    create(client := embedded.replica())
    threads, real = [], OnnxEngine.pool

    def pool(*arguments):
        threads.append(threading.current_thread().name)
        return real(*arguments)

    monkeypatch.setattr(OnnxEngine, "pool", pool)
    first, *rest = (answers(client) for _ in range(LONE_CALLS))
    assert all(x == first for x in rest)
    answers(client, inputs=["w1 " * BRIEF_TOKENS])
    assert [x == "batcher" for x in threads[LONE_CALLS - 2 :][:3]] == [True, False, True]


def test_a_small_body_is_answered_as_the_router_answers_it(embedded):
    create(client := embedded.replica())
    bodies = [
        '{"inputs": "refund", "top_k": 1}',
        '{"inputs": 3}',
        '{"input": "a"}',
        "{",
        "null",
        "",
    ]
    for body in [*bodies, '{"inputs": [], "version": 9}', '{"inputs": "a", "labels": ["b"]}']:
        # Only the router reads a media type without regard to case.
        direct, routed = (
            client.post(URL, content=body, headers={"Content-Type": kind, "X-Request-ID": "same"})
            for kind in ("application/json", "Application/JSON")
        )
        assert (direct.status_code, direct.text) == (routed.status_code, routed.text)
        assert direct.headers == routed.headers
