from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.backbones import encoder
from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, score
from handful.core.classifier.parts import tensors_of
from handful.core.data.examples import Example, Tagged
from handful.core.data.support import Support
from handful.core.data.tokens import Text
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.plan import Plan
from handful.core.trust import confidence
from handful.core.trust.correction import PART, Correction
from handful.core.trust.folds import folds
from handful.core.trust.quality import for_precision, measure, wilson
from handful.core.trust.suggestions import suggest
from tests import tiny


@pytest.fixture(scope="module")
def model(backbone):
    return tiny.shaken(tiny.new_model(backbone, precision=torch.float32), size=0.02)


def generator():
    return torch.Generator().manual_seed(0)


def drawn(count, labels=4):
    """Logits, and labels that really follow their probabilities."""
    logits = 2 * torch.randn(count, labels, generator=(random := generator()))
    chosen = torch.multinomial(logits.softmax(1), 1, generator=random)[:, 0]
    return logits, F.one_hot(chosen, labels).float()


def test_steps_do_not_narrow_the_scope(model):
    plans = (Plan(METHODS["leopard"].with_steps(steps), 32) for steps in (0, 10))
    none, many = (build(model, plan, tiny.examples()).classifier.scope.edge for plan in plans)
    assert many == none


def test_folds_hold_each_example_out_once_and_keep_copies_together(model):
    examples = [
        *tiny.examples(each=5),
        *[Example("rain w1", "crash")] * 3,
        Example("golf", "alone"),
    ]
    support = Support.of(examples, model.backbone.tokenizer, 32)
    parts = list(folds(support))
    assert len(sum((held for _, held in parts), [])) == len(examples) - 1  # noqa: RUF017
    for kept, held in parts:
        assert {support.targets[row] for row in kept} == {0, 1, 2, 3}
        assert not any(support.texts[a] == support.texts[b] for a in kept for b in held)


@pytest.mark.parametrize("exaggeration", [0.4, 3])
def test_the_scale_undoes_over_and_under_confidence_as_far_as_the_evidence_goes(exaggeration):
    logits, truth = drawn(2000)
    much, little = (
        confidence.held_out_scale(exaggeration * logits[:n], truth[:n], truth.sum(0))
        for n in (2000, 2)
    )
    assert much == pytest.approx(1 / exaggeration, rel=0.1)
    assert abs(little - 1) < abs(much - 1)


def test_a_rare_labels_few_rows_do_not_decide_the_scale():
    counts, random = torch.tensor([970.0, 27, 3]), generator()
    labels = torch.repeat_interleave(counts.long())
    truth = torch.eye(3)[labels]
    logits = 1.5 * (1.5 * truth + torch.randn(len(labels), 3, generator=random))
    logits[-3:] = torch.tensor([3.0, 0, -3])
    assert confidence.held_out_scale(logits, truth, counts) == pytest.approx(1, rel=0.25)


@pytest.mark.parametrize("scale", [0.1, 1])
def test_a_small_label_is_lifted_but_never_takes_the_clear_texts(scale):
    logits = torch.tensor([[1.3, -1.3], [1.0, -1.0], [0.1, -0.1], [-1.3, 1.3]])
    calibration = confidence.debiased(scale, logits, torch.tensor([93.0, 7]), bias=0.2)
    assert calibration(logits, multi_label=False).argmax(1).tolist() == [0, 0, 1, 1]


def test_multi_label_calibration_recovers_the_true_chances():
    logits = 2 * torch.randn(1500, 4, generator=(random := generator()))
    truth = torch.bernoulli(logits.sigmoid(), generator=random)
    fit = confidence.tag_calibration(5 * logits + 6, truth, truth.sum(0))
    assert_close(fit(5 * logits + 6, True), logits.sigmoid(), atol=0.04, rtol=0)


def test_figures_count_every_label_alike():
    truth = F.one_hot(torch.tensor([0] * 8 + [1] * 2), 3).float()
    chances = F.one_hot(torch.tensor([0] * 9 + [1]), 3) * 0.7 + 0.1
    found = measure("abc", chances, truth, multi_label=False)
    assert found.accuracy.value == pytest.approx(0.75)
    assert found.macro_f1.value == pytest.approx((16 / 17 + 2 / 3) / 2)
    assert [(x.tested, x.precision, x.recall) for x in found.labels] == [
        (8, 8 / 9, 1),
        (2, 1, 0.5),
        (0, None, None),
    ]
    assert [(x.label, x.predicted, x.count) for x in found.confusions] == [("b", "a", 1)]


def test_the_interval_is_wilsons():
    found = wilson(81 / 263, 263, z=1.96)  # Newcombe (1998), table II.
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_threshold_for_a_precision_holds_on_new_texts_and_few_examples_show_little():
    logits, truth = drawn(21_000)
    chances = logits.softmax(1)
    chosen = for_precision(measure("abcd", chances[:1000], truth[:1000], False).thresholds, 0.85)
    best, columns = chances[1000:].max(1)
    answered = best >= chosen.min_confidence
    assert truth[1000:].gather(1, columns[:, None])[answered].mean() >= 0.85
    assert float(answered.float().mean()) == pytest.approx(chosen.answered, abs=0.04)
    perfect = measure("abcd", truth[:10], truth[:10], False).thresholds
    assert for_precision(perfect, 0.95).precision_at_least < 0.9


@pytest.mark.parametrize("method", METHODS)
def test_labels_that_mean_nothing_are_reported_as_chance_though_the_head_fits_them(model, method):
    examples = [
        replace(x, label="ab"[i % 2]) for i, x in enumerate(tiny.examples(each=20, noise=8))
    ]
    quality = build(model, Plan(METHODS[method], 32), examples).quality
    assert quality.accuracy.low < 0.5 < quality.accuracy.high
    assert (
        build(model, Plan(METHODS[method], 32), tiny.examples(each=20)).quality.accuracy.low > 0.7
    )


def scores(model, built, examples):
    method, texts = METHODS[built.classifier.method], [x.input for x in examples]
    features = method.encoder(model, built.classifier.adapters)(model.backbone.tokenizer(texts, 32))
    return score(built.classifier, Outputs.of(built.classifier, features))


@pytest.mark.parametrize("method", METHODS)
def test_other_topics_are_less_in_scope_and_negatives_push_them_further_out(
    model, method, tiny_world
):
    model = replace(model)  # One that has not yet read text in general.
    plan, examples = Plan(METHODS[method], 32), tiny.examples(each=12, noise=2)
    good, other = (tiny.examples(x, 30, seed=5, noise=2) for x in (tiny.KEYWORDS[:3], ["golf"]))
    negatives = [Tagged(x.text, out_of_scope=True) for x in tiny.examples(["golf"], 4)]
    plain, warned = build(model, plan, examples), build(model, plan, [*examples, *negatives])
    for built in (plain, warned):
        assert (scores(model, built, good).in_scope >= 0.5).float().mean() > 0.85
    before, after = (scores(model, built, other).in_scope.mean() for built in (plain, warned))
    assert after < before < scores(model, plain, good).in_scope.mean() - 0.2
    assert warned.classifier.labels == plain.classifier.labels


def test_a_learned_correction_changes_confidence_and_never_the_label(model):
    corrected = model.with_parts(
        {PART: Correction(log_scale=-2, prior_examples=99, gain=0.5).weights("leopard")}
    )
    examples, plan = tiny.examples(noise=30), Plan(METHODS["leopard"], 32)
    built = [build(x, plan, examples) for x in (model, corrected)]
    sure, unsure = (scores(model, x, examples).chances.max(1) for x in built)
    assert sure.indices.equal(unsure.indices)
    assert (unsure.values < sure.values).all()
    errors = [1 - x.quality.accuracy.value for x in built]
    assert errors[1] / errors[0] == pytest.approx(0.5, abs=0.04)


def test_known_embeddings_are_not_encoded_again_and_change_nothing(model, monkeypatch):
    plan, examples = Plan(METHODS["prototype"], 32), tiny.examples(each=6)
    first = build(model, plan, examples[1:])
    known = dict(zip((x.input for x in first.examples), first.embeddings.half(), strict=True))
    counts, pool = [], encoder.Encoder.pool
    monkeypatch.setattr(
        encoder.Encoder, "pool", lambda self, x: counts.append(len(x)) or pool(self, x)
    )
    fresh, edited = build(model, plan, examples), build(model, plan, examples, known)
    assert counts[0] - counts[1] == len(known)
    assert_close(tensors_of(edited.classifier), tensors_of(fresh.classifier), atol=0.02, rtol=0.01)


def test_chunks_cover_a_long_text_evenly_and_each_has_the_second_segment(model):
    tokenizer, words = model.backbone.tokenizer, tiny.FILLER[:30]
    [tokens] = tokenizer([Text(" ".join(words), "rain")], 16, chunk=True)
    read = [[tiny.VOCABULARY[i] for i in chunk.ids] for chunk in tokens.chunks]
    assert [word for chunk in read for word in chunk[1:-3]] == words
    assert [(len(chunk), chunk[-2]) for chunk in read] == [(14, "rain")] * 3
    assert not tokens.truncated
    assert tokenizer([Text("rain")], 16, chunk=True) == tokenizer([Text("rain")], 16)


def test_leopards_gradient_is_the_same_taken_a_few_texts_at_a_time(backbone, monkeypatch):
    model = tiny.shaken(tiny.new_model(backbone))
    whole = METHODS["leopard"].fit(model, tiny.support(model))
    monkeypatch.setitem(encoder.TOKEN_BUDGETS, "cpu", 12)
    assert_close(tensors_of(METHODS["leopard"].fit(model, tiny.support(model))), tensors_of(whole))


def test_suggestions_are_doubtful_and_varied():
    clusters = torch.eye(3).repeat_interleave(10, dim=0)
    features = clusters + 0.01 * torch.randn(30, 3, generator=generator())
    doubts = torch.tensor([0.9] * 5 + [0.0] * 5 + [0.8] * 5 + [0.0] * 15)
    assert [row // 5 for row in suggest(features, doubts, 2)] == [0, 2]
    assert sorted(suggest(features, doubts, 99)) == list(range(30))


@pytest.mark.parametrize(("hard", "each"), [(False, 12), (True, 12), (True, 8)])
def test_leopard_takes_its_own_steps_on_easy_and_hard_examples(backbone, hard, each):
    model = tiny.new_model(backbone, leopard={"steps": 3, "hard_steps": 5})
    examples = tiny.examples(each=each)
    if hard:
        examples = [Example(x.text, "ab"[row % 2]) for row, x in enumerate(examples)]

    def stored(method):
        return codec.to_bytes(build(model, Plan(method, 32), examples).classifier)

    chosen = stored(METHODS["leopard"])
    assert [n for n in (3, 5) if stored(METHODS["leopard"].with_steps(n)) == chosen] == [3]
