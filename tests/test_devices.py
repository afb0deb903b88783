"""The torch engine and the fixed shapes, which CUDA uses. What needs no card also runs on a CPU."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from handful.core.backbones.fixed import FixedEncoder
from handful.core.backbones.grid import by_shape, fixed_shape
from handful.core.classifier.answers import Outputs
from handful.core.classifier.parts import mapped
from handful.core.data.tokens import Text, Tokens
from handful.core.devices import choose_precision
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.runtime.engines import Engines
from handful.core.runtime.readout import Readout, read
from handful.core.runtime.torch_engine import TorchEngine
from handful.core.weights import gradients, leaves
from handful.service.serving import Predictor
from handful.service.serving.batcher import Batcher
from tests import tiny
from tests.deployments import (
    CLASSIFIERS,
    Deployment,
    answers,
    assert_alike,
    assert_problem,
    create,
    definition,
    multi_label_definition,
    predict,
)

# In probability. A card sums in another order, and the steps of a fit spread the difference.
SERVING_TOLERANCE, FITTING_TOLERANCE, HALF_TOLERANCE = 1e-3, 0.02, 0.1
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def load(backbone, device):
    model = Model.load(tiny.shaken(tiny.new_model(backbone)).checkpoint(), torch.device(device))
    model.fixed.rounds_shapes = True
    return model


@pytest.fixture(params=DEVICES)
def model(request, backbone):
    return load(backbone, request.param)


def varied_texts(model):
    texts = [Text(" ".join(tiny.FILLER[:count])) for count in (1, 20, 5, 13, 2)]
    return model.backbone.tokenizer([*texts, Text("rain w1", "golf w2 w3")], tiny.MAX_TOKENS)


def classifiers(model):
    """Of every method and several sizes, each with its encoder."""
    found = []
    for method, count in zip([*METHODS.values()] * 2, (2, 3, 4, 9, 3, 2), strict=True):
        examples = tiny.examples([*tiny.KEYWORDS, *tiny.FILLER][:count])
        classifier = build(model, Plan(method, tiny.MAX_TOKENS), examples).classifier
        found.append((classifier, method.encoder(model, classifier.adapters)))
    return found


@pytest.mark.parametrize("sizes", [[1] * 6, [2, 1, 2, 6, 2, 1]])
def test_a_mixed_batch_of_adapters_and_heads_equals_separate_ones(model, sizes):
    engine, texts, made = TorchEngine(model), varied_texts(model), classifiers(model)
    own = [(texts * 2)[start : start + size] for start, size in enumerate(sizes)]
    shares = {engine.compile(model, x): y for (_, x), y in zip(made, own, strict=True)}
    features = made[0][1].features(engine.pool(shares), [x for y in own for x in y])
    found = read([Readout.of(x, model.device) for x, _ in made], features, sizes)
    for (classifier, encoder), part, outputs in zip(made, own, found, strict=True):
        alone = Outputs.of(classifier, encoder(part))
        assert_close(outputs.features, alone.features.cpu(), atol=1e-5, rtol=0)
        assert_close(outputs.logits, alone.logits.cpu(), atol=1e-2, rtol=1e-3)
        assert_close(outputs.in_scope, alone.in_scope.cpu(), atol=1e-3, rtol=0)
    assert not torch.allclose(made[0][1](texts), made[1][1](texts), atol=0.01)


def test_a_fixed_shape_gives_the_features_and_gradients_of_a_packed_batch(model):
    def found(texts, shift, shortcut):
        free = leaves({x: y + shift for x, y in model.parts[BASE].items() if ".adapter." in x})
        encoder = replace(model.encoder(BASE).overlaid(free), shortcut=shortcut)
        first, second = encoder(texts), encoder(texts[::-1])
        return first, gradients((first.sin() * second.flip(1)).sum(), free)

    texts = varied_texts(model)
    assert model.fixed.shortcut(model.encoder(BASE), texts) is not None
    # The second turn replays the first one's shape on other values.
    for some, shift in ((texts, 0), (texts[1:], 0.01), (texts[:1], 0)):
        fixed, packed = (found(some, shift, x) for x in (model.fixed.shortcut, None))
        assert_close(fixed, packed, atol=1e-4, rtol=1e-3)


@given(st.lists(st.integers(1, 512), min_size=1, max_size=300))
def test_any_texts_fall_into_a_few_shapes_within_the_budget(lengths):
    texts = [Tokens([0] * length, length, False) for length in lengths]
    groups = list(by_shape(texts, 2048, 32))
    assert sorted(row for group in groups for row in group) == list(range(len(texts)))
    for group in groups:
        rows, length = fixed_shape(len(group), longest := max(lengths[row] for row in group))
        assert len(group) <= rows <= 32
        assert longest <= length <= 2048 // rows
        assert rows.bit_count() == length.bit_count() == 1


def with_room_for(monkeypatch, rows):
    pool = FixedEncoder.pool

    def cramped(self, adapters, table):
        if len(table) > rows:
            raise torch.OutOfMemoryError
        return pool(self, adapters, table)

    monkeypatch.setattr(FixedEncoder, "pool", cramped)


def test_a_batch_that_does_not_fit_is_split_until_one_text_fails(model, monkeypatch):
    texts, encoder = tiny.texts(model, each=4), model.encoder(BASE)
    compiled, expected = TorchEngine(model).compile(model, encoder), encoder(texts)
    with_room_for(monkeypatch, 2)
    assert_close(compiled(texts), expected, atol=1e-4, rtol=0)
    with_room_for(monkeypatch, 0)
    with pytest.raises(torch.OutOfMemoryError):
        compiled(texts)


def test_a_full_card_fails_one_job_or_call_and_the_server_goes_on(embedded, monkeypatch):
    monkeypatch.setattr("handful.core.runtime.onnx_engine.OnnxEngine.supports", lambda *_: False)
    client = embedded.replica()
    create(client)
    before = answers(client)
    with monkeypatch.context() as patch:
        with_room_for(patch, 0)
        assert_problem(predict(client), 503, "GPU ran out of memory")
        response = client.post(f"{CLASSIFIERS}?wait=100", json=definition("other"))
        assert "GPU ran out of memory" in response.text
    assert_alike(answers(client), before)
    create(client, definition("third"))


def test_a_full_card_is_cleared_of_cached_classifiers_to_load_another(embedded, monkeypatch):
    client = embedded.replica()
    for name in ("first", "second"):
        create(client, definition(name))
    answers(client, "first")
    cache, original = client.service[Predictor]._versions._cache, Readout.of

    def only_in_an_empty_cache(*arguments):
        if cache.size:
            raise torch.OutOfMemoryError
        return original(*arguments)

    monkeypatch.setattr(Readout, "of", only_in_an_empty_cache)
    assert cache.size
    assert_alike(answers(client, "second"), answers(client, "first"))


@pytest.mark.cuda
def test_a_really_full_card_gives_no_wrong_answer_and_recovers(backbone):
    model = load(backbone, "cuda")
    texts = varied_texts(model) * 40
    expected = load(backbone, "cpu").encoder(BASE)(texts)
    compiled = Engines(1).base(model)
    compiled(texts[:1])
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(torch.cuda.memory_reserved() / total)
    try:
        with suppress(torch.OutOfMemoryError):
            assert_close(compiled(texts).cpu(), expected, atol=1e-4, rtol=0)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    assert_close(compiled(texts).cpu(), expected, atol=1e-4, rtol=0)


@pytest.mark.cuda
def test_a_pass_reads_nothing_back(backbone):
    model = load(backbone, "cuda")
    engine, texts = TorchEngine(model), varied_texts(model)
    shares = {engine.compile(model, encoder): texts * 30 for _, encoder in classifiers(model)}
    engine.pool(shares)
    torch.cuda.set_sync_debug_mode("error")
    try:
        features = next(iter(shares)).features(engine.pool(shares), texts * 180)
        with pytest.raises(RuntimeError, match="synchroniz"):
            features.cpu()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.cuda
def test_threads_predict_and_build_on_one_card_at_once(backbone):
    plain, model = load(backbone, "cpu"), load(backbone, "cuda")
    texts, plan = tiny.texts(model, each=20), Plan(METHODS["leopard"], tiny.MAX_TOKENS)
    compiled, expected = Engines(1).base(model), plain.encoder(BASE)(texts)

    def weights(on, each):
        return build(on, plan, tiny.examples(each=each)).classifier.head.output.weight.cpu()

    with closing(Batcher()) as batcher, ThreadPoolExecutor(3) as pool:
        builds = {each: pool.submit(weights, model, each) for each in (1, 2, 5, 11)}
        for count in [*range(1, len(texts))] * 3:
            found = batcher.submit(compiled, texts[:count]).result(60).features
            assert_close(found, expected[:count], atol=1e-4, rtol=0)
        for each, future in builds.items():
            wanted = weights(plain, each)
            assert (future.result() - wanted).norm() < 0.05 * wanted.norm()


@pytest.mark.cuda
@pytest.mark.parametrize("body", [definition, multi_label_definition])
@pytest.mark.parametrize("method", METHODS)
def test_a_classifier_made_on_one_device_serves_on_the_other(tmp_path, checkpoint, method, body):
    for device in ("cpu", "cuda"):
        with Deployment(tmp_path, checkpoint, device=device) as deployment:
            client = deployment.replica()
            assert client.get("/v1/models").json()["items"][0]["device"] == device
            create(client, body(device, method=method))
            edit = {"examples": [{"text": "rain rain", "label": "rain"}]}
            assert client.post(f"{CLASSIFIERS}/{device}/examples", json=edit).json()["version"] == 2
    with Deployment(tmp_path, checkpoint) as deployment:
        replicas, served = [deployment.replica(device=x) for x in ("cpu", "cuda")], {}
        for made in ("cpu", "cuda"):
            served[made], other = (answers(replica, made) for replica in replicas)
            assert_alike(other, served[made], SERVING_TOLERANCE)
    assert_alike(served["cuda"], served["cpu"], FITTING_TOLERANCE)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", METHODS)
def test_fast_builds_serves_and_exports(embedded, device, method):
    client = embedded.replica(device=device, precision="fast")
    described = client.get("/v1/models").json()["items"][0]
    has_bf16 = choose_precision("auto", torch.device(device)) == torch.bfloat16
    on_card = "torch-bf16" if has_bf16 else "torch"
    assert described["runtime"] == {"cpu": "onnx-int8", "cuda": on_card}[device]
    assert described["builds_in"] == ("bf16" if has_bf16 else "fp32")
    create(client, definition(method=method))
    found = answers(client, explain=True)
    assert [x["label"] for x in found] == ["refund", "crash"]
    assert client.get(f"{CLASSIFIERS}/tickets/export").status_code == 200
    for ours, exact in zip(found, answers(embedded.replica()), strict=True):
        assert ours["scores"] == pytest.approx(exact["scores"], abs=HALF_TOLERANCE)


@pytest.mark.cuda
def test_a_long_build_runs_on_the_card(backbone):
    model, examples = load(backbone, "cuda"), tiny.examples(each=200, noise=16)
    built = build(model, Plan(METHODS["leopard"], tiny.MAX_TOKENS), examples)
    assert built.quality.accuracy.value > 0.8
    assert mapped(built.classifier, torch.Tensor.cpu).head.output.weight.isfinite().all()


def test_a_card_that_is_not_there_stops_the_start_with_its_name(embedded):
    process = embedded.command("serve", device="cuda:99").says("cuda:99 was asked for")
    assert process.process.wait(60) == 1


def test_a_card_that_cannot_run_is_an_error_under_cuda_and_a_warning_under_auto():
    """As under an old driver: the card is counted, and then CUDA cannot start."""
    script = (
        "import torch; torch.cuda.device_count = lambda: 1\n"
        "from handful.core.devices import choose_device\n"
        "print(choose_device('auto')); choose_device('cuda')"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    found = subprocess.run(
        [sys.executable, "-c", script], env=hidden, capture_output=True, text=True
    )
    assert found.stdout.strip() == "cpu"
    assert "Using the CPU. The card cuda cannot run" in found.stderr
    assert "DeviceError: The card cuda cannot run" in found.stderr
    assert "driver 580" in found.stderr
