"""Encoders that run through transformers, and sentence-transformers' conventions."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.backbones.batch import Batch
from handful.core.backbones.hooked import Hooked
from handful.core.backbones.loading import load_backbone
from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, Rules, score
from handful.core.data.tokens import Text
from handful.core.errors import BackboneError, InputError
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.runtime.engines import Engines
from handful.core.runtime.export.bundle import write_bundle
from handful.core.specs import BackboneSpec
from handful.core.weights import under
from tests import tiny
from tests.derivatives import assert_gradient_is_right

TEXTS = [Text("crash w1 w2 w3"), Text("rain"), Text("w4 refund w5", "refund w5")]
SITES = {
    "distilbert": ["transformer.layer.0.attention.out_lin", "transformer.layer.0.ffn.lin2"],
    "modernbert": ["layers.0.attn.Wo", "layers.0.mlp.Wo"],
    "mpnet": ["encoder.layer.0.attention.attn.o", "encoder.layer.0.output.dense"],
    "albert": [
        f"encoder.albert_layer_groups.0.albert_layers.0.{x}"
        for x in ("attention.dense", "ffn_output")
    ],
}


@pytest.fixture(scope="module", params=list(SITES))
def family(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return request.param, folder, tiny.write_backbone(folder, request.param)


@pytest.fixture
def hooked(family):
    return tiny.shaken(tiny.new_model(family[1], precision=torch.float32), size=0.02)


def test_adapters_follow_attention_and_the_feed_forward_block(family):
    name, folder, _ = family
    loaded = load_backbone(BackboneSpec(name=str(folder)))
    assert isinstance(loaded, Hooked)
    assert [loaded.sites[x][0] for x in SITES[name]] == ["layer.0.adapter.0", "layer.0.adapter.1"]
    assert loaded.tokenizer.max_tokens == tiny.MAX_TOKENS


def test_a_padded_batch_gives_what_the_network_gives_each_text(family):
    name, folder, theirs = family
    model = tiny.new_model(folder, precision=torch.float32)
    tokens = model.backbone.tokenizer(TEXTS, 32)
    batch = Batch.of(tokens, model.device)
    states = model.encoder(BASE).states(batch)
    assert len(states) == 4
    for row, text in enumerate(tokens):
        types = batch.second[batch.rows == row].long()[None]
        segments = {"token_type_ids": types} if name == "albert" else {}
        expected = theirs(torch.tensor([text.ids]), **segments).last_hidden_state[0]
        assert_close(states[-1][batch.rows == row], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_is_stored_and_runs_on_the_torch_engine(hooked, method):
    built = build(hooked, Plan(METHODS[method], 32), tiny.examples(each=8))
    stored = codec.from_bytes(codec.to_bytes(built.classifier))
    model, test = Model.load(hooked.checkpoint()), tiny.examples(each=10, seed=7)
    encoder = Engines(1).compile(model, METHODS[method].encoder(model, stored.adapters))
    features = encoder(model.backbone.tokenizer([x.input for x in test], 32))
    found = [
        stored.labels[i] for i in score(stored, Outputs.of(stored, features)).chances.argmax(1)
    ]
    assert encoder.engine.name == "torch"
    assert sum(a == b.label for a, b in zip(found, test, strict=True)) >= 25


def test_gradients_reach_the_adapters_through_the_hooks(tmp_path):
    tiny.write_backbone(tmp_path, "distilbert")
    model = tiny.shaken(tiny.new_model(tmp_path))
    weights, texts = model.parts[BASE], tiny.texts(model)

    def loss(changed):
        return model.encoder(BASE).overlaid(changed)(texts)[:, :5].sum()

    assert_gradient_is_right(loss, weights, list(under(weights, "layer.")))


def test_threads_keep_their_own_adapters(hooked):
    encoders = [tiny.shaken(hooked, seed).encoder(BASE) for seed in range(3)]
    texts = tiny.texts(hooked)
    expected = [encoder(texts) for encoder in encoders]
    assert not torch.allclose(expected[0], expected[1])
    with ThreadPoolExecutor(3) as pool:
        assert_close(list(pool.map(lambda x: x(texts), encoders * 20)), expected * 20)


def test_what_such_a_backbone_cannot_do_is_refused_with_the_reason(family, hooked):
    classifier = build(hooked, Plan(METHODS[BASE], 32), tiny.examples()).classifier
    with pytest.raises(InputError, match="exported: its backbone runs through transformers"):
        write_bundle(io.BytesIO(), hooked, classifier, Rules(), {})
    with pytest.raises(BackboneError, match="moves only adapters"):
        tiny.new_model(family[1], "published", encoder={"pooling": "cls"})
    with pytest.raises(BackboneError, match="Pool by cls or means"):
        tiny.new_model(family[1], "published")


def test_a_bert_does_not_import_transformers(checkpoint):
    program = (
        "import sys, handful.service.wiring; from handful.core.local import LocalClassifier;"
        "LocalClassifier([('rain', 'a'), ('golf', 'b')], checkpoint=sys.argv[1]).predict('rain');"
        "sys.exit('transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, checkpoint], check=False).returncode == 0


def test_a_model_that_needs_its_own_code_is_refused(backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "encoder")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "novel", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(BackboneError, match="custom code"):
        load_backbone(BackboneSpec(name=str(folder)))


def test_a_repository_that_lacks_a_file_is_told_so():
    # A real repository, whose weights are ONNX alone.
    with pytest.raises(BackboneError, match=r"has no model\.safetensors"):
        load_backbone(BackboneSpec(name="Xenova/all-MiniLM-L6-v2"))


def make_sentence_transformer(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    prompts = {"prompts": {"query": "w1 ", "passage": "w2 "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))


@pytest.mark.parametrize("name", ["bert", "distilbert"])
def test_a_sentence_transformers_pooling_and_prompt_are_used_unless_settled(tmp_path, name):
    theirs = tiny.write_backbone(tmp_path, name)
    earlier = tiny.new_model(tmp_path).checkpoint()
    make_sentence_transformer(tmp_path)
    model = tiny.new_model(tmp_path, precision=torch.float32)
    [tokens] = model.backbone.tokenizer([Text("rain")], 32)
    assert [tiny.VOCABULARY[i] for i in tokens.ids] == ["[CLS]", "w1", "rain", "[SEP]"]
    first = F.normalize(theirs(torch.tensor([tokens.ids])).last_hidden_state[:, 0])
    assert_close(Engines(1).base(model)([tokens])[:, :16], first, atol=1e-5, rtol=0)

    assert Model.load(model.checkpoint()).spec == model.spec
    assert Model.load(earlier).checkpoint().hash == earlier.hash
    chosen = tiny.new_model(tmp_path, encoder={"pooling": "means"})
    assert chosen.spec.encoder.pooling == "means"
    assert load_backbone(BackboneSpec(name=str(tmp_path), prefix="")).spec.prefix == ""


def test_a_bert_that_pools_by_cls_is_exported(tmp_path):
    tiny.write_backbone(tmp_path)
    make_sentence_transformer(tmp_path)
    model, content = tiny.new_model(tmp_path, precision=torch.float32), io.BytesIO()
    classifier = build(model, Plan(METHODS[BASE], 32), tiny.examples()).classifier
    write_bundle(content, model, classifier, Rules(), {"max_tokens": 32, "long_text": "truncate"})
    ZipFile(content).extractall(tmp_path / "bundle")
    command = [sys.executable, tmp_path / "bundle" / "classify.py", "crash w1"]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    features = model.encoder(BASE)(model.backbone.tokenizer([Text("crash w1")], 32))
    best = float(score(classifier, Outputs.of(classifier, features)).chances.max())
    assert found["confidence"] == pytest.approx(best, abs=1e-4)
