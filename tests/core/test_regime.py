"""A build records what it did, and a part of its examples can be made to do the same."""

from dataclasses import replace
from unittest.mock import patch

import pytest
import torch

from handful.core.classifier import codec
from handful.core.data.examples import Tagged
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS, tuning
from handful.core.learning.methods.leopard import Leopard
from handful.core.learning.model import BASE
from handful.core.learning.plan import Plan
from handful.core.learning.regime import LEAST_BATCH, Regime, choose_regime
from tests import tiny

PLAN = Plan(METHODS["leopard"], 32)
WORDS = tiny.KEYWORDS[:2]


@pytest.fixture(scope="module")
def model(backbone):
    leopard = {"initial_rate": 0.3, "steps": 2}
    return tiny.new_model(backbone, precision=torch.float32, leopard=leopard)


def sized(*counts):
    return [
        x for word, n in zip(WORDS, counts, strict=True) for x in tiny.examples([word], n, 0, 9)
    ]


def texts_for(model):
    unlabelled = [x.input for x in tiny.examples(WORDS, 30, seed=2, noise=9)]
    with torch.no_grad():
        return model.encoder(BASE)(PLAN.tokenise(model, unlabelled))


def chosen(model, examples, texts=0, plan=PLAN):
    return choose_regime(model, plan.method, plan.support(model, examples), texts)


@pytest.mark.parametrize(
    ("whole", "part", "has_texts", "expected"),
    [
        ((8, 30), (6, 24), False, Regime(steps=2)),
        ((5, 16), (4, 12), False, Regime(steps=0, rare_labels=(WORDS[0],))),
        ((20, 85), (16, 68), False, Regime(tuned=True)),
        ((60, 260), (48, 208), False, Regime(tuned=True, reserve=True)),
        ((4, 4), (3, 3), True, Regime(steps=2, texts=True)),
        ((32, 32), (26, 26), True, Regime(steps=2)),
    ],
)
def test_a_part_follows_the_whole_where_alone_it_would_choose_otherwise(
    model, whole, part, has_texts, expected
):
    texts = texts_for(model) if has_texts else None
    built = build(model, PLAN, sized(*whole), texts=texts)
    assert built.regime == expected
    following = replace(PLAN, regime=Regime.model_validate_json(built.regime.model_dump_json()))
    assert chosen(model, sized(*part), 60 * has_texts) != expected
    assert build(model, following, sized(*part), texts=texts).regime == expected
    again = build(model, following, sized(*whole), texts=texts)
    assert codec.to_bytes(again.classifier) == codec.to_bytes(built.classifier)


def test_steps_that_were_dropped_stay_dropped_and_those_that_were_kept_stay(model, monkeypatch):
    monkeypatch.setattr(tuning, "RATE_FACTOR", 3000)
    examples, kept = sized(210, 210), Regime(tuned=True, reserve=True)
    dropped = build(model, PLAN, examples).regime
    assert dropped == Regime(steps=0)
    assert not build(model, replace(PLAN, regime=dropped), sized(20, 85)).fit.adapted.majority_bias
    assert build(model, replace(PLAN, regime=kept), examples).basis == "held_out_examples"


@pytest.mark.parametrize("counts", [(3, 3), (5, 16), (8, 8), (20, 85)])
@pytest.mark.parametrize("texts", [0, 60])
def test_copies_count_once_in_every_size(model, counts, texts):
    examples = sized(*counts)
    copied = [*examples, *examples[: counts[0]] * 200]
    assert chosen(model, copied, texts) == chosen(model, examples, texts)
    once, often = (tuning.step_count(PLAN.support(model, x)) for x in (examples, copied))
    assert once == often


@pytest.mark.parametrize(
    ("counts", "steps", "size"),
    [
        ((8, 8), None, LEAST_BATCH),
        ((45, 45), None, 15),
        ((20, 45), None, 15),  # Batches are even, and the larger label's examples need turns too.
        ((45, 45), 3, 30),
        ((45, 45), 50, 15),
        ((99, 99), None, None),
        ((8, 8), 0, None),
    ],
)
def test_steps_are_just_large_enough_for_every_example(backbone, counts, steps, size):
    leopard = {"steps": 6, "batch_size": 32}
    model = tiny.new_model(backbone, precision=torch.float32, leopard=leopard)
    examples, plan = sized(*counts), replace(PLAN, method=Leopard(steps))
    with patch.object(Leopard, "gradient", autospec=True, side_effect=Leopard.gradient) as gradient:
        built = build(model, plan, [*examples, *examples[:1] * 100])
    batches = [call.args[4].texts for call in gradient.call_args_list]
    assert built.regime.batch_size == size
    if steps != 0:
        assert {len(x) for x in batches} == {size or 32}
    if size:
        assert {tuple(x.ids) for y in batches for x in y} == {
            tuple(x.ids) for x in built.support.texts
        }


def test_copies_do_not_make_a_tag_common(model):
    def tunes(rare):
        examples = [Tagged(x.text, x.labels) for x in (*sized(250, 250), *rare)]
        return chosen(model, examples, plan=replace(PLAN, multi_label=True)).tuned

    rare = tiny.examples(["golf"], 8, noise=9)
    assert (tunes(rare), tunes(rare[:2] * 4)) == (True, False)


@pytest.mark.parametrize(
    ("regime", "words"),
    [
        (Regime(steps=6), "It adapted the model to the examples in 6 steps."),
        (Regime(steps=1, rare_labels=["a"]), "in 1 step, leaving out the rarest labels."),
        (Regime(tuned=True, reserve=True), "tuned on the examples, apart from some kept to test"),
        (Regime(steps=0), "without adapting the model."),
        (Regime(adapts=False, texts=True), "model, and also learned from unlabelled texts."),
        (Regime(), "It adapted the model to the examples."),
    ],
)
def test_a_regime_is_told_in_one_sentence(regime, words):
    assert words in regime.summary
