from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.data.tokens import Text
from handful.core.devices import usable_cores
from handful.core.learning.methods import METHODS
from handful.core.runtime.engines import Engines
from tests import tiny

CPU = torch.device("cpu")
TEXTS = [Text("rain w1 w2 w3 w4", "w2 w3"), Text("golf"), Text(""), Text("w5 snow " * 30)]


def new_model(backbone, form="shipped", **changes):
    return tiny.shaken(tiny.new_model(backbone, form, torch.float32, **changes))


def encoder_of(model, method, labels=tiny.KEYWORDS[:3]):
    fitted = METHODS[method].fit(model, tiny.support(model, labels))
    return METHODS[method].encoder(model, fitted.adapters)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_onnx_runtime_agrees_with_torch(tmp_path, family, method):
    tiny.write_backbone(tmp_path, family)
    model = new_model(tmp_path)
    encoder, texts = encoder_of(model, method), model.backbone.tokenizer(TEXTS, 16, chunk=True)
    compiled = Engines(1).compile(model, encoder)
    assert compiled.engine.name == "onnx-fp32"
    assert_close(compiled(texts), encoder(texts), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("method", "changes", "engine"),
    [
        ("prototype", {}, "onnx-fp32"),
        ("prototype", {"encoder": {"pooling": "cls"}}, "onnx-fp32"),
        ("grad2task", {}, "torch"),
        ("leopard", {}, "torch"),
    ],
)
def test_what_the_graph_cannot_express_runs_in_torch(backbone, method, changes, engine):
    model = new_model(backbone, "published", **changes)
    encoder, texts = encoder_of(model, method), model.backbone.tokenizer(TEXTS, 16)
    compiled = Engines(1).compile(model, encoder)
    assert compiled.engine.name == engine
    assert_close(compiled(texts), encoder(texts), atol=1e-5, rtol=0)


@pytest.mark.parametrize("int8", [False, True])
def test_one_batch_mixes_classifiers_and_no_text_depends_on_the_rest(backbone, int8):
    model, engines = new_model(backbone), Engines(1, int8=int8)
    texts = model.backbone.tokenizer(TEXTS, 32)
    encoders = [encoder_of(model, x) for x in METHODS] + [
        encoder_of(model, "leopard", ["rain", "golf"])
    ]
    shares = {engines.compile(model, x): texts[index:] for index, x in enumerate(encoders)}
    [engine] = {compiled.engine for compiled in shares}
    alone = [engine.pool({compiled: [text]}) for compiled, own in shares.items() for text in own]
    assert_close(engine.pool(shares), torch.cat(alone), atol=1e-3, rtol=0)
    assert not torch.allclose(alone[-1], alone[-2], atol=0.01)


def test_threads_that_share_an_engine_keep_their_own_adapters(backbone):
    model, engines = new_model(backbone), Engines(1)
    encoders, texts = (
        [engines.compile(model, encoder_of(model, x)) for x in METHODS],
        tiny.texts(model),
    )
    expected = [compiled(texts) for compiled in encoders]
    with ThreadPoolExecutor(len(encoders)) as pool:
        found = pool.map(lambda compiled: compiled(texts), encoders * 100)
        assert all(x.equal(y) for x, y in zip(found, expected * 100, strict=True))


def test_int8_is_near_fp32_but_not_the_same(backbone):
    model = new_model(backbone)
    exact, rough = (Engines(1, int8=x).base(model)(tiny.texts(model)) for x in (False, True))
    assert 0.99 < F.cosine_similarity(exact, rough).min() < 1 - 1e-6


def test_prototype_classifiers_share_their_adapters_and_leopards_are_held_in_fp16(backbone):
    model, engines = new_model(backbone), Engines(1)
    assert engines.compile(model, encoder_of(model, "prototype")) is engines.base(model)
    assert engines.compile(model, encoder_of(model, "leopard")).adapters.dtype == torch.float16


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
    ],
)
def test_threads_respect_a_containers_limit(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 8)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(6), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores
