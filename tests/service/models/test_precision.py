"""A version keeps the precision that it was built for, wherever it goes."""

import json
import subprocess
import sys
from io import BytesIO
from unittest.mock import patch
from zipfile import ZipFile

import pytest
import torch

from handful.core.data.tokens import Text
from handful.core.learning.build import build
from handful.core.learning.checkpoint import OPTIONAL, SHIPPED, Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.runtime import precision
from handful.core.runtime.engines import Engines
from handful.local import HandfulClassifier
from handful.service.reports import jobs as report_jobs
from tests import tiny
from tests.deployments import (
    CLASSIFIERS,
    Deployment,
    answers,
    assert_alike,
    create,
    definition,
    job_when,
)

TEXTS = [x.text for x in tiny.examples(seed=3, noise=40)]


@pytest.fixture
def measured(checkpoint, monkeypatch):
    """The tiny backbone counts as one that is known to be safe in 8 bits."""
    backbone = Checkpoint.load(checkpoint).read()[0].backbone
    monkeypatch.setattr(precision, "MEASURED_BACKBONES", {backbone.fingerprint})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)


def runtime(client):
    return client.get("/v1/models").json()["items"][0]["runtime"]


def test_only_new_versions_with_adapters_follow_the_default(measured, checkpoint, tmp_path):
    found = {}
    for setting, other in (("fp32", "auto"), ("auto", "fp32")):
        with Deployment(tmp_path / setting, checkpoint) as deployment:
            client = deployment.replica(precision=setting)
            assert runtime(client) == {"fp32": "onnx-fp32", "auto": "onnx-int8"}[setting]
            assert client.get("/v1/models").json()["items"][-1]["runtime"] == "onnx-fp32"  # large
            for method in ("leopard", "prototype"):
                create(client, definition(method, method=method))
                found[setting, method] = answers(client, method, inputs=TEXTS)
            create(client, definition("unmoved", steps=0))
            found[setting, "unmoved"] = answers(client, "unmoved", inputs=TEXTS)
            later = deployment.replica(precision=other)
            assert answers(later, "leopard", inputs=TEXTS) == found[setting, "leopard"]
    assert found["auto", "prototype"] == found["fp32", "prototype"]
    assert found["auto", "unmoved"] == found["fp32", "unmoved"]
    assert found["auto", "leopard"] != found["fp32", "leopard"]
    assert_alike(*([x["scores"] for x in found[y, "leopard"]] for y in ("auto", "fp32")), 0.2)


def test_another_backbone_or_processor_stays_in_fp32(embedded, request, monkeypatch):
    assert runtime(embedded.replica()) == "onnx-fp32"
    request.getfixturevalue("measured")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    assert runtime(embedded.replica()) == "onnx-fp32"


def test_the_estimator_a_saved_copy_and_a_bundle_answer_as_the_server(
    measured, embedded, checkpoint, tmp_path
):
    create(client := embedded.replica())
    served = [x["scores"] for x in answers(client, inputs=TEXTS)]
    for kind in ("saved", "export"):
        archive = client.get(f"{CLASSIFIERS}/tickets/{kind}").content
        ZipFile(BytesIO(archive)).extractall(tmp_path / kind)
    X, y = zip(*((x.text, x.label) for x in tiny.examples()), strict=True)

    def scores(classifier):
        return [
            dict(zip(classifier.classes_, x, strict=True)) for x in classifier.predict_proba(TEXTS)
        ]

    assert_alike(scores(HandfulClassifier.load(tmp_path / "saved", device="cpu")), served)
    estimator = HandfulClassifier(model=checkpoint, device="cpu")
    assert_alike(scores(estimator.fit(X, y)), served)
    with pytest.raises(AssertionError):
        assert_alike(scores(estimator.set_params(precision="fp32").fit(X, y)), served)
    program = f"import classify, json; print(json.dumps(classify.Classifier().predict({TEXTS})))"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "export")
    assert_alike([x["scores"] for x in json.loads(printed)], served)


@pytest.mark.parametrize("method", ["leopard", "grad2task"])
def test_a_head_is_fitted_to_the_features_that_its_engine_gives(checkpoint, method):
    model, rough = Model.load(Checkpoint.load(checkpoint)), Engines(1, int8=True)
    plan = Plan(METHODS[method], 32)
    built = build(model, plan, tiny.examples(), compile=rough.compiler(model, plan.method))
    encoder, centre = (
        plan.method.encoder(model, built.classifier.adapters),
        built.classifier.head.frame.centre,
    )
    served, exact = (
        (x(built.support.texts).mean(0) - centre).norm()
        for x in (rough.compile(model, encoder), encoder)
    )
    assert served < exact / 2


def test_cross_validation_tests_each_fold_in_the_precision_that_serves(measured, embedded):
    create(client := embedded.replica())
    with patch.object(report_jobs, "outputs_of", side_effect=report_jobs.outputs_of) as outputs_of:
        job_when(client, client.post(f"{CLASSIFIERS}/tickets/report").json()["id"], "succeeded")
    assert {x.args[1].func.engine.name for x in outputs_of.call_args_list} == {"onnx-int8"}


def test_the_measured_backbones_are_the_packaged_ones():
    packaged = (Checkpoint.load(x).read()[0] for x in (SHIPPED, OPTIONAL["multilingual"]))
    assert {x.backbone.fingerprint for x in packaged} == precision.MEASURED_BACKBONES


def test_in_int8_the_default_model_gives_a_text_the_same_features_in_any_batch():
    model = Model.load(Checkpoint.load())
    words = ("I was charged twice for March and nobody answers my letters " * 30).split()
    sizes = 3, 9, 10, 11, 30, 130, 135
    texts = model.backbone.tokenizer([Text(" ".join(words[x : 2 * x])) for x in sizes], 256)
    base = Engines(2, int8=True).base(model)
    alone = torch.cat([base([x]) for x in texts])
    for together in (base(texts), base.features(base.engine.pool({base: texts}), texts)):
        torch.testing.assert_close(together, alone, atol=1e-6, rtol=0)
