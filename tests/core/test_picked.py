"""Examples that were picked for being hard teach, and measure nothing."""

from dataclasses import replace
from random import Random

import pytest
import torch

from handful.core.data.examples import Tagged
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.plan import Plan
from handful.core.trust.folds import reserved
from tests import tiny

WORDS = tiny.KEYWORDS[:3]


@pytest.fixture(scope="module")
def model(backbone):
    return tiny.new_model(backbone, precision=torch.float32)


def ordinary(each):
    return [Tagged(x.text, x.labels) for x in tiny.examples(WORDS, each, noise=6)]


def hard(count, picked=True):
    """No word says what their labels are."""
    random = Random(0)
    texts = (" ".join(random.choices(tiny.FILLER, k=7)) for _ in range(count))
    return [Tagged(text, (WORDS[row % 3],), picked=picked) for row, text in enumerate(texts)]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_they_teach_but_set_neither_the_estimate_nor_the_calibration(model, method, multi_label):
    plan = Plan(METHODS[method], 32, multi_label=multi_label)
    built, counted = (build(model, plan, ordinary(12) + hard(45, x)) for x in (True, False))
    assert (built.quality.tested, counted.quality.tested) == (36, 81)
    assert not {built.examples[row].picked for row in built.fit.rows} - {False}
    assert built.quality.accuracy.value > counted.quality.accuracy.value + 0.15
    assert (built.held_out.calibration.scale > counted.held_out.calibration.scale).all()
    assert built.classifier.head.output.weight.equal(counted.classifier.head.output.weight)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("labels", [(), ("named",)])
def test_where_all_were_picked_it_answers_and_has_no_figures(model, multi_label, labels):
    plan = Plan(METHODS["leopard"], 32, multi_label=multi_label, labels=labels)
    built = build(model, plan, [replace(x, picked=True) for x in ordinary(12)])
    assert (built.quality.tested, built.quality.accuracy, built.quality.thresholds) == (0, None, [])
    assert built.classifier.calibration.scale.isfinite().all()
    assert built.held_out.truth.gather(1, built.chances.argmax(1, keepdim=True)).mean() > 0.7


def test_neither_they_nor_their_copies_are_kept_in_reserve(model):
    examples = [*ordinary(28), *hard(90), *hard(90, picked=False)]
    support = Plan(METHODS["leopard"], 32).support(model, examples)
    picked = [support.texts[row].ids for row in support.picked]
    assert len(reserved(support)) == 12
    assert not any(support.texts[row].ids in picked for row in reserved(support))
