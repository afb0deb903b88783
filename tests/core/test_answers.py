"""What decides an answer beside the head: examples, scripts, choices and shares."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from zipfile import ZipFile

import pytest
import torch

from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, Rules, answer
from handful.core.classifier.memory import NO_LABEL, OUT_OF_SCOPE, Memory
from handful.core.classifier.shares import Shares
from handful.core.data.examples import Tagged
from handful.core.data.tokens import Text
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.plan import Plan
from handful.core.runtime.export.bundle import write_bundle
from tests import tiny
from tests.deployments import assert_alike

CORRECTED, DISPUTED, UNWANTED = "crash crash w1", "crash crash w2", "crash crash w3"
FOREIGN, TAUGHT = "возврат денег crash", "не работает"
EXAMPLES = [
    *(Tagged(x.text, x.labels) for x in tiny.examples(each=8)),
    Tagged(CORRECTED, ("crash",)),
    Tagged(CORRECTED, ("refund",), revision=1),
    Tagged(DISPUTED, ("invoice",)),
    Tagged(DISPUTED, ("refund",)),
    Tagged(UNWANTED, ("crash",)),
    Tagged(UNWANTED, out_of_scope=True, revision=1),
    Tagged(TAUGHT, ("crash",)),
]


class Trial:
    def __init__(self, backbone, multi_label):
        self.model = tiny.new_model(backbone, precision=torch.float32)
        self.plan = Plan(METHODS["prototype"], 32, multi_label=multi_label)
        built = build(self.model, self.plan, EXAMPLES + [Tagged("w4 w5")] * multi_label)
        self.classifier = codec.from_bytes(codec.to_bytes(built.classifier))

    @torch.no_grad()
    def __call__(self, text, classifier=None, **rules):
        [tokens] = self.plan.tokenise(self.model, [Text(text)])
        features = self.plan.method.encoder(self.model, self.classifier.adapters)([tokens])
        pairs = [(Text(text), tokens)]
        classifier = classifier or self.classifier
        return answer(classifier, pairs, Outputs.of(classifier, features), Rules(**rules))[0]


@pytest.fixture(scope="module")
def single(backbone):
    return Trial(backbone, multi_label=False)


@pytest.fixture(scope="module")
def multi(backbone):
    return Trial(backbone, multi_label=True)


def test_memory_knows_the_latest_examples_of_a_text_whatever_its_spacing():
    examples = [*EXAMPLES, Tagged("é", (), "pair")]
    memory = Memory.of(examples, ["crash", "invoice", "refund"])
    assert memory.recall(Text(" crash\ncrash  w1")) == {2}
    assert memory.recall(Text(DISPUTED)) == {1, 2}
    assert memory.recall(Text(UNWANTED)) == {OUT_OF_SCOPE}
    assert memory.recall(Text("e\u0301", "pair")) == {NO_LABEL}
    assert memory.recall(Text("é")) == memory.recall(Text(CORRECTED.upper())) == set()


def test_an_example_gets_its_answer_whatever_the_shares_and_thresholds(single):
    against = Shares.of([1, 1, 0], [1, 1, 1], False)
    found = single(CORRECTED, shares=against, min_confidence=1, min_in_scope=1)
    assert (found.label, found.confidence, found.in_scope, found.abstain) == ("refund", 1, 1, None)
    assert (single(UNWANTED).abstain, single(UNWANTED).in_scope) == ("out_of_scope", 0)


def test_the_head_chooses_among_examples_that_disagree(single):
    alone = single(DISPUTED, replace(single.classifier, memory=None), choices=[1, 2])
    assert single(DISPUTED).scores == pytest.approx(alone.scores | {"crash": 0})


def test_a_callers_choices_outrank_an_example(single, multi):
    found = single(CORRECTED, choices=[0, 1])
    assert (found.label, sum(found.scores.values())) == ("crash", pytest.approx(1))
    assert single(DISPUTED, choices=[0, 1]).scores == {"invoice": 1, "crash": 0}
    assert multi(DISPUTED, choices=[0, 1]).labels == ["invoice"]


def test_a_multi_label_example_gets_exactly_its_labels(multi):
    assert multi(CORRECTED).scores == {"refund": 1, "crash": 0, "invoice": 0}
    assert multi(DISPUTED).labels == ["invoice", "refund"]
    assert (multi("w4 w5").labels, multi("w4 w5").abstain) == ([], None)
    assert multi(UNWANTED).abstain == "out_of_scope"


def test_an_unreadable_script_abstains_unless_it_is_an_example(single):
    assert (single(FOREIGN).abstain, single(FOREIGN).in_scope) == ("out_of_scope", 0)
    assert (single(TAUGHT).label, single(TAUGHT).abstain) == ("crash", None)
    assert single("crash crash да").in_scope > 0


def test_shares_follow_bayes_rule(single, multi):
    weights, text = {"crash": 1, "invoice": 6, "refund": 3}, "w6 w7"
    products = {x: p * weights[x] for x, p in single(text).scores.items()}
    found = single(text, shares=Shares.of(list(weights.values()), [1, 1, 1], False))
    expected = {x: p / sum(products.values()) for x, p in products.items()}
    assert found.scores == pytest.approx(expected, abs=1e-5)

    found = multi(text, shares=Shares.of(list(weights.values()), [1, 1, 1], True))
    odds = {x: p / (1 - p) * weights[x] * 0.3 for x, p in multi(text).scores.items()}
    assert found.scores == pytest.approx({x: o / (1 + o) for x, o in odds.items()}, abs=1e-5)


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_a_bundle_gives_all_the_same_answers(request, kind, tmp_path):
    trial, content = request.getfixturevalue(kind), io.BytesIO()
    shares = Shares.of([1, 6, 3], [1, 1, 1], kind == "multi")
    about = {"max_tokens": 32, "long_text": "truncate"}
    write_bundle(content, trial.model, trial.classifier, Rules(shares=shares), about)
    ZipFile(content).extractall(tmp_path)
    texts = [CORRECTED, DISPUTED, UNWANTED, FOREIGN, TAUGHT, "w4 w5", "w6 w7"]
    lines = subprocess.check_output([sys.executable, tmp_path / "classify.py", *texts]).splitlines()
    assert_alike(map(json.loads, lines), [trial(x, shares=shares).model_dump() for x in texts])
