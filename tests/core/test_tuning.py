"""LEOPARD's default on many examples, and the scope that every size gets."""

from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest
import torch

from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, score
from handful.core.data.examples import Example, Tagged
from handful.core.data.tokens import Text, readable
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS, tuning
from handful.core.learning.plan import Plan
from handful.core.learning.regime import Regime, choose_regime
from handful.core.trust.folds import reserved
from handful.core.trust.quality import balanced_means
from handful.core.trust.scope import Closeness
from tests import tiny

LEOPARD = METHODS["leopard"]
PLAN = Plan(LEOPARD, 32)
WORDS = tiny.KEYWORDS[:4]


@pytest.fixture(scope="module")
def model(backbone):
    return tiny.new_model(backbone, precision=torch.float32, leopard={"initial_rate": 0.3})


def crossed(count, seed):
    """The label is whether two words agree, which no linear head on a mean of words can tell."""
    random, found = Random(seed), []
    for _ in range(count):
        first, second = random.randrange(2), random.randrange(2)
        words = [WORDS[first], WORDS[2 + second], *random.choices(tiny.FILLER, k=2)]
        found.append(Example(" ".join(words), "ab"[first == second]))
    return found


def scores(model, built, examples):
    encoder = LEOPARD.encoder(model, built.classifier.adapters)
    features = encoder(PLAN.tokenise(model, [x.input for x in examples]))
    return score(built.classifier, Outputs.of(built.classifier, features))


def accuracy(model, built, examples):
    truth = torch.tensor([[x.label == y for y in built.classifier.labels] for x in examples])
    return balanced_means(scores(model, built, examples).chances, truth.float())[0]


@pytest.fixture(scope="module")
def tuned(model):
    shares = []
    return build(model, PLAN, crossed(700, 0), report=shares.append), shares


def test_many_examples_teach_what_a_few_steps_cannot_and_the_report_knows(model, tuned):
    built, test = tuned[0], crossed(400, 1)
    short = build(model, Plan(LEOPARD.with_steps(3), 32), crossed(700, 0))
    assert accuracy(model, built, test) > accuracy(model, short, test) + 0.1
    assert (built.basis, short.basis) == ("held_out_examples", "held_out_heads")
    assert built.quality.accuracy.value == pytest.approx(accuracy(model, built, test), abs=0.06)
    assert (scores(model, built, test).in_scope >= 0.5).float().mean() > 0.93


def test_the_report_is_of_the_stored_classifier(model, tuned):
    built = tuned[0]
    held = [built.examples[row] for row in built.support.distinct(reserved(built.support))]
    torch.testing.assert_close(
        scores(model, built, held).chances, built.tested.chances, atol=2e-3, rtol=0
    )


def test_progress_rises_evenly_to_the_end(tuned):
    steps = [b - a for a, b in pairwise(tuned[1])]
    assert min(steps) >= 0
    assert max(steps) < 0.1
    assert tuned[1][-1] > 0.95
    assert sum(share == 1 for share in tuned[1]) < 10


def test_every_example_but_the_reserve_gives_a_gradient(model, monkeypatch):
    seen, gradient = set(), tuning.gradient

    def watched(model, moving, head, losses, batch, shares, run):
        seen.update(tuple(text.ids) for text in batch.texts)
        return gradient(model, moving, head, losses, batch, shares, run)

    monkeypatch.setattr(tuning, "gradient", watched)
    support = build(model, PLAN, crossed(420, 0)).support
    held = {tuple(support.texts[row].ids) for row in reserved(support)}
    assert len(held) > 50
    assert seen == {tuple(text.ids) for text in support.texts} - held


def test_any_order_gives_the_same_bytes(model, tuned):
    again = build(model, PLAN, crossed(700, 0)[::-1])
    assert codec.to_bytes(again.classifier) == codec.to_bytes(tuned[0].classifier)


@pytest.mark.parametrize(
    ("counts", "tunes", "reserves"),
    [
        ([8] * 7, False, False),
        ([32] * 10, False, False),
        ([3, 60], False, False),
        ([3, 40, 80], True, False),
        ([230, 230], True, True),
        ([10, 330], True, True),
    ],
)
def test_the_effort_follows_the_examples(model, counts, tunes, reserves):
    sized = zip(tiny.KEYWORDS, counts, strict=False)
    support = PLAN.support(
        model, [x for word, n in sized for x in tiny.examples([word], n, noise=9)]
    )
    regime = choose_regime(model, LEOPARD, support, texts=0)
    assert (regime.tuned, regime.reserve) == (tunes, reserves)
    assert not choose_regime(model, LEOPARD.with_steps(6), support, texts=0).tuned


def test_steps_that_do_harm_are_dropped(model, monkeypatch):
    monkeypatch.setattr(tuning, "RATE_FACTOR", 3000)
    examples = tiny.examples(each=140, noise=6)
    built, none = (build(model, Plan(x, 32), examples) for x in (LEOPARD, LEOPARD.with_steps(0)))
    assert built.basis == "held_out_heads"
    assert built.classifier.head.output.weight.equal(none.classifier.head.output.weight)


def test_a_rare_label_keeps_its_recall(model):
    examples = [*tiny.examples(WORDS[:2], 150, noise=8), *tiny.examples(WORDS[2:3], 4, noise=8)]
    built = build(model, PLAN, examples)
    assert accuracy(model, built, tiny.examples(WORDS[2:3], 60, seed=3, noise=8)) > 0.7


@pytest.mark.parametrize(
    ("steps", "sizes", "lifted"),
    [(None, (90, 20), True), (3, (24, 12), True), (0, (24, 12), False), (3, (12, 12), False)],
)
def test_calibration_lifts_a_small_label_only_after_steps(model, steps, sizes, lifted):
    random = Random(0)
    examples = [
        Example(" ".join([word, *random.choices(tiny.FILLER, k=6)]), label)
        for word, label, size in zip(WORDS, "ab", sizes, strict=False)
        for _ in range(size)
    ]
    method = LEOPARD if steps is None else LEOPARD.with_steps(steps)
    large, small = build(model, Plan(method, 32), examples).classifier.calibration.shift
    assert (large, bool(small > 0)) == (0, lifted)


def test_labels_too_small_for_the_reserve_still_count_in_the_report(model):
    rare = [Example(f"w{n} w{n + 9}", label) for n in range(6) for label in "xy"]
    built = build(model, PLAN, [*tiny.examples(WORDS[:1], 330, noise=8), *rare])
    assert built.basis == "held_out_examples"
    assert [x.tested for x in built.quality.labels if x.name in "xy"] == [6, 6]
    assert built.quality.accuracy.value < 0.7


def test_copies_do_not_make_a_set_large_and_a_regime_holds_whatever_the_size(model):
    part, whole = (tiny.examples(each=n, noise=9) for n in (110, 150))
    for examples in (tiny.examples(each=12) * 20, part):
        assert not choose_regime(model, LEOPARD, PLAN.support(model, examples), texts=0).tuned
    short, long = Regime(), Regime(tuned=True, reserve=True)
    assert build(model, replace(PLAN, regime=short), whole).basis == "held_out_heads"
    assert build(model, replace(PLAN, regime=long), part).basis == "held_out_examples"


def test_a_multi_label_set_is_tuned_only_with_a_reserve_and_no_rare_tag(model):
    def tagged(word, count, seed=0):
        return [Tagged(x.text, x.labels) for x in tiny.examples([word], count, seed, noise=14)]

    plan = Plan(LEOPARD, 32, multi_label=True)
    crash, refund = tagged("crash", 250), tagged("refund", 250)
    sets = [*crash, *refund], [*crash, *refund[:20]], [*crash, *refund, *tagged("golf", 6)]
    regimes = [choose_regime(model, LEOPARD, plan.support(model, x), texts=0) for x in sets]
    assert [x.tuned for x in regimes] == [True, False, False]


def test_scripts_are_those_of_both_segments_and_not_of_markup(model):
    pairs = [Example(word, word, "возврат денег за подписку") for word in WORDS]
    assert "CYRILLIC" in build(model, PLAN, pairs).classifier.scope.scripts
    mail = f"<style>{'p {margin: 0} ' * 60}</style><p class='body'>возврат</p>"
    assert [readable(Text(x), {"LATIN"}) for x in (mail, "\uff52\uff45\uff44")] == [False, True]


def test_multi_label_classifiers_are_tuned_and_tested(model):
    def tagged(count, seed):
        return [
            Tagged(x.text, (WORDS[0],) * (WORDS[0] in x.text) + ("same",) * (x.label == "b"))
            for x in crossed(count, seed)
        ]

    def hits(method):
        built, test = (
            build(model, Plan(method, 32, multi_label=True), tagged(700, 0)),
            tagged(300, 1),
        )
        truth = torch.tensor([[y in x.labels for y in built.classifier.labels] for x in test])
        return built.basis, ((scores(model, built, test).chances > 0.5) == truth).float().mean()

    (basis, long), (_, short) = hits(LEOPARD), hits(LEOPARD.with_steps(3))
    assert basis == "held_out_examples"
    assert long > short + 0.05


def test_steps_in_bf16_learn_as_well_and_leave_fp32_weights(model, monkeypatch):
    def built_in(precision):
        monkeypatch.setattr("handful.core.learning.model.choose_precision", lambda *_: precision)
        return build(model, PLAN, crossed(700, 0))

    half, full, test = built_in(torch.bfloat16), built_in(torch.float32), crossed(400, 1)
    assert codec.to_bytes(half.classifier) != codec.to_bytes(full.classifier)
    assert {x.dtype for x in half.classifier.adapters.tuned.values()} == {torch.float32}
    assert accuracy(model, half, test) > accuracy(model, full, test) - 0.05


@pytest.mark.parametrize(("general", "edge"), [(0.7, 0.6), (0.6, 0.6), (0.3, 0.42), (-0.5, 0.35)])
def test_a_gap_above_text_in_general_lowers_the_edge(general, edge):
    assert Closeness(mean=0.8, deviation=0.1, others=general).edge(2) == pytest.approx(edge)
