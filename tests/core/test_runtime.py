from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.data.tokens import Text
from handful.core.devices import usable_cores
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.priority import low_priority
from handful.core.runtime.engines import Engines
from handful.core.runtime.onnx_engine import dealt
from handful.core.runtime.sessions import Sessions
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


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("rough", [False, True])
def test_one_batch_mixes_classifiers_and_no_text_depends_on_the_rest(backbone, rough, threads):
    model, engines = new_model(backbone), Engines(threads, int8=rough)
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
    model, engines = new_model(backbone), Engines(2)
    encoders, texts = (
        [engines.compile(model, encoder_of(model, x)) for x in METHODS],
        tiny.texts(model),
    )
    expected = [compiled(texts) for compiled in encoders]
    with ThreadPoolExecutor(len(encoders)) as pool:
        found = pool.map(lambda compiled: compiled(texts), encoders * 100)
        assert all(x.equal(y) for x, y in zip(found, expected * 100, strict=True))


@given(st.lists(st.integers(2, 512), min_size=1, max_size=40), st.integers(1, 16))
def test_lanes_take_every_row_once_and_about_as_many_tokens(lengths, most):
    lanes = dealt(lengths, most)
    assert sorted(row for lane in lanes for row in lane) == list(range(len(lengths)))
    assert len(lanes) <= most
    fullest = max(sum(lengths[x] for x in lane) for lane in lanes)
    assert fullest <= sum(lengths) / most + max(lengths)


@pytest.mark.parametrize(
    ("count", "makes_way", "lanes"),
    [(1, False, []), (8, False, [4]), (8, True, [2]), (2, True, [2])],
)
def test_a_batch_takes_every_lane_unless_it_makes_way(backbone, count, makes_way, lanes):
    model = new_model(backbone)
    base, texts = Engines(4).base(model), model.backbone.tokenizer(TEXTS[:1] * count, 16)
    spy = patch.object(Sessions, "side_by_side", autospec=True, side_effect=Sessions.side_by_side)
    with spy as side_by_side, low_priority(lambda: makes_way):
        assert_close(base(texts), model.encoder("prototype")(texts), atol=1e-5, rtol=0)
    assert [call.args[2] for call in side_by_side.call_args_list] == lanes


@pytest.mark.parametrize("rough", [False, True])
@pytest.mark.parametrize("pooling", ["means", "cls_and_means", "cls"])
@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_every_layout_gives_a_text_the_same_features(tmp_path, family, pooling, rough):
    tiny.write_backbone(tmp_path, family)
    model = new_model(tmp_path, encoder={"adapter_width": 4, "pooling": pooling})
    texts, base = model.backbone.tokenizer(TEXTS, 32), Engines(2, int8=rough).base(model)
    with patch.object(Sessions, "run", autospec=True, side_effect=Sessions.run) as run:
        single = torch.cat([base.engine.pool({base: [x]}) for x in texts])
        with low_priority(lambda: True):
            shared = base.engine.pool({base: texts})
            mixed = base.engine.pool({replace(base): [x] for x in texts})
    layouts = [call.args[1].layout for call in run.call_args_list]
    assert layouts == [*["single"] * len(texts), "shared", "mixed"]
    assert_close(shared, single, atol=1e-4, rtol=0)
    assert_close(mixed, single, atol=1e-4, rtol=0)


def test_a_lane_that_fails_leaves_the_engine_working(backbone):
    model = new_model(backbone)
    base, texts = Engines(2).base(model), model.backbone.tokenizer(TEXTS[:1] * 2, 16)
    unknown = replace(texts[0], ids=[10**6] * len(texts[0]))
    for batch in ([unknown, texts[0]], [texts[0], unknown]):
        with pytest.raises(Exception, match="out of data bounds"):
            base(batch)
        assert_close(base(texts), model.encoder("prototype")(texts), atol=1e-5, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_int8_is_near_fp32_but_not_the_same(backbone, method):
    encoder = encoder_of(model := new_model(backbone), method)
    rough = Engines(1, int8=True).compile(model, encoder)(texts := tiny.texts(model))
    assert 0.99 < F.cosine_similarity(encoder(texts), rough).min() < 1 - 1e-6


def test_int8_keeps_the_shipped_model_near_fp32_on_texts_unlike_its_probes():
    model = Model.load(Checkpoint.load())
    texts = [
        Text("I was charged twice for March, please refund one"),
        Text("the app crashes on start " * 30),
        Text("Não consigo entrar na minha conta 😀"),
        Text("ERR_4012 at http://host/a?b=1 $$$ ----"),
        Text("Book a table in Lyon", "Lyon"),
    ]
    exact = model.encoder("prototype")(tokens := model.backbone.tokenizer(texts, 256))
    errors = (Engines(1, int8=True).base(model)(tokens) - exact).norm(dim=1)
    assert errors.max() < 0.15 * (exact - exact.mean(0)).norm(dim=1).mean()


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


def test_one_core_takes_a_batch_in_one_run(backbone):
    model = new_model(backbone)
    encoder, texts = Engines(1).base(model), model.backbone.tokenizer(TEXTS[:3], 16)
    with patch.object(Sessions, "run", autospec=True, side_effect=Sessions.run) as run:
        assert len(encoder(texts)) == 3
    assert run.call_count == 1
