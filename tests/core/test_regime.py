"""A build records what it did, and a part of its examples can be made to do the same."""

import json
from dataclasses import asdict, replace

import pytest
import torch

from handful.core.classifier import codec
from handful.core.data.examples import Example
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS, tuning
from handful.core.learning.model import BASE
from handful.core.learning.plan import Plan
from handful.core.learning.regime import Regime
from tests import tiny

PLAN = Plan(METHODS["leopard"], 32)
WORDS = tiny.KEYWORDS[:2]


@pytest.fixture(scope="module")
def model(backbone):
    leopard = {"initial_rate": 0.3, "steps": 2, "hard_steps": 5}
    return tiny.new_model(backbone, precision=torch.float32, leopard=leopard)


def sized(*counts):
    return [
        x for word, n in zip(WORDS, counts, strict=True) for x in tiny.examples([word], n, 0, 9)
    ]


def meaningless(*counts):
    texts = tiny.examples(WORDS[:1], sum(counts), noise=9)
    return [Example(x.text, "ab"[row < counts[0]]) for row, x in enumerate(texts)]


def texts_for(model):
    unlabelled = [x.input for x in tiny.examples(WORDS, 30, seed=2, noise=9)]
    with torch.no_grad():
        return model.encoder(BASE)(PLAN.tokenise(model, unlabelled))


@pytest.mark.parametrize(
    ("make", "whole", "part", "has_texts", "expected"),
    [
        (meaningless, (16, 16), (13, 13), False, Regime(steps=5)),
        (sized, (8, 30), (6, 24), False, Regime(steps=2)),
        (sized, (5, 16), (4, 12), False, Regime(steps=2, sitting_out=(WORDS[0],))),
        (sized, (20, 85), (16, 68), False, Regime(tuned=True)),
        (sized, (60, 260), (48, 208), False, Regime(tuned=True, reserve=True)),
        (sized, (4, 4), (3, 3), True, Regime(steps=2, texts=True)),
        (sized, (32, 32), (26, 26), True, Regime(steps=2)),
    ],
)
def test_a_part_follows_the_whole_where_alone_it_would_choose_otherwise(
    model, make, whole, part, has_texts, expected
):
    texts = texts_for(model) if has_texts else None
    built = build(model, PLAN, make(*whole), texts=texts)
    assert built.regime == expected
    stored = Regime(**json.loads(json.dumps(asdict(built.regime))))
    assert build(model, PLAN, make(*part), texts=texts).regime != expected
    followed = build(model, PLAN.following(stored), make(*part), texts=texts).regime
    assert replace(followed, sitting_out=tuple(followed.sitting_out)) == expected
    again = build(model, PLAN.following(stored), make(*whole), texts=texts)
    assert codec.to_bytes(again.classifier) == codec.to_bytes(built.classifier)


def test_steps_that_were_dropped_stay_dropped_and_those_that_were_kept_stay(model, monkeypatch):
    monkeypatch.setattr(tuning, "RATE_FACTOR", 3000)
    examples, kept = sized(210, 210), Regime(tuned=True, reserve=True)
    dropped = build(model, PLAN, examples).regime
    assert dropped == Regime(steps=0)
    assert build(model, PLAN.following(dropped), sized(20, 85)).regime == dropped
    assert build(model, PLAN.following(kept), examples).regime == kept
