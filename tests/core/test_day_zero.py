"""Classifiers from names, from labels that lack examples, and from unlabelled texts."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import torch
from torch.testing import assert_close

from handful.core.classifier import codec
from handful.core.classifier.answers import TAG_THRESHOLD, Outputs, score
from handful.core.data.examples import Tagged
from handful.core.errors import InputError
from handful.core.learning.build import build
from handful.core.learning.joining import rate_shifts
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE
from handful.core.learning.plan import Plan
from handful.core.learning.pool import Pool
from handful.core.trust import tested as testing
from handful.core.trust.topics import distinctive_words, group
from tests import tiny

LABELS = sorted(tiny.KEYWORDS[:4])
TEST = tiny.examples(LABELS, 40, seed=1, noise=8)
TEXTS = Random(0).sample(tiny.examples(LABELS, 60, seed=2, noise=8), 240)

pytestmark = pytest.mark.usefixtures("tiny_world")


@pytest.fixture(scope="module")
def model(backbone):
    return tiny.shaken(tiny.new_model(backbone, precision=torch.float32), size=0.02)


def plan(method=BASE, **changes):
    return replace(Plan(METHODS[method], tiny.MAX_TOKENS, labels=LABELS), **changes)


def features(model, examples):
    with torch.no_grad():
        return model.encoder(BASE)(plan().tokenise(model, [x.input for x in examples]))


def scores(model, built, examples=TEST):
    classifier = codec.from_bytes(codec.to_bytes(built.classifier))
    encoder = METHODS[classifier.method].encoder(model, classifier.adapters)
    found = encoder(plan().tokenise(model, [x.input for x in examples]))
    return score(classifier, Outputs.of(classifier, found))


def recalls(model, built):
    given = scores(model, built).chances.argmax(1).view(len(LABELS), -1)
    return (given == torch.arange(len(LABELS))[:, None]).float().mean(1)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_names_alone_make_an_untested_classifier_that_turns_nothing_away(
    model, method, multi_label
):
    built = build(model, plan(method, multi_label=multi_label), [])
    assert built.classifier.labels == tuple(LABELS)
    assert (built.quality.tested, built.quality.accuracy) == (0, None)
    assert recalls(model, built).mean() > 0.55
    assert scores(model, built).in_scope.min() > 0.99


def test_one_name_is_refused(model):
    with pytest.raises(InputError, match="at least two labels"):
        build(model, plan(labels=LABELS[:1]), [])


@pytest.fixture(params=[(1, 0, 0, 0), (8, 0, 0, 0), (1, 1, 0, 0), (8, 8, 8, 0)], ids=str)
def first_examples(request):
    return [
        x for name, k in zip(LABELS, request.param, strict=True) for x in tiny.examples([name], k)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_first_examples_starve_no_label(model, method, first_examples):
    start, built = (build(model, plan(method), x) for x in ([], first_examples))
    assert recalls(model, built).min() > 0.2
    assert recalls(model, built).mean() > recalls(model, start).mean() - 0.1


@pytest.mark.parametrize("method", METHODS)
def test_every_tag_is_likelier_on_its_own_texts(model, method, first_examples):
    chances = scores(model, build(model, plan(method, multi_label=True), first_examples)).chances
    means = chances.view(len(LABELS), -1, len(LABELS)).mean(1)  # [the texts' label, tag]
    assert (means.diagonal() > means.mean(0) + 0.05).all()


def test_an_empty_label_keeps_what_the_steps_learned(model):
    examples = tiny.examples(LABELS[:3], 8)
    alone, beside = (build(model, plan("leopard", labels=x), examples) for x in ((), LABELS))
    assert_close(dict(beside.classifier.adapters.tuned), dict(alone.classifier.adapters.tuned))
    before, after = (scores(model, x, TEST[:120]).chances[:, :3].argmax(1) for x in (alone, beside))
    assert (before == after).float().mean() > 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shots", [0, 1])
def test_texts_raise_accuracy_and_are_never_counted_as_tested(model, method, shots):
    examples = tiny.examples(LABELS, shots, noise=8)
    plain = build(model, plan(method), examples)
    guessed = build(model, plan(method), examples, texts=features(model, TEXTS))
    assert recalls(model, guessed).mean() > recalls(model, plain).mean() + 0.02
    assert guessed.quality.tested == plain.quality.tested == 0
    adapters = guessed.classifier.adapters
    assert (dict(adapters.tuned), adapters.task_embedding) == ({}, None)


def with_two_tags(tags, count, seed):
    random = Random(seed)
    pairs = [sorted(random.sample(tags, 2)) for _ in range(count)]
    return [Tagged(" ".join(tiny.sentence(x, random) for x in own), tuple(own)) for own in pairs]


@pytest.mark.parametrize("shots", [0, 1, 2, 8])
def test_texts_do_many_tags_no_harm(model, shots):
    tags = sorted(tiny.KEYWORDS)
    test, pile = with_two_tags(tags, 200, seed=1), features(model, with_two_tags(tags, 300, seed=2))
    truth = torch.tensor([[tag in x.labels for tag in tags] for x in test])

    def given(texts):
        examples = [Tagged(x.text, x.labels) for x in tiny.examples(tags, shots)]
        built = build(model, plan(multi_label=True, labels=tags), examples, texts=texts)
        return scores(model, built, test).chances >= TAG_THRESHOLD

    plain, guessed = given(None), given(pile)
    before, after = (2 * (x & truth).sum() / (x.sum() + truth.sum()) for x in (plain, guessed))
    assert after > before - 0.01
    if not shots:
        assert after > 0.4
        assert guessed.sum() / len(test) == pytest.approx(2 * 12 / 15, abs=0.2)


def with_a_long_tail(tags, count, seed):
    random, rates = Random(seed), [rank**-2 for rank in range(1, len(tags) + 1)]
    sets = [sorted(set(random.choices(tags, rates, k=2))) for _ in range(count)]
    return [Tagged(" ".join(tiny.sentence(x, random) for x in own), tuple(own)) for own in sets]


@pytest.mark.parametrize("count", [20, 40])
def test_texts_do_not_make_rare_tags_common(model, count):
    tags = sorted(tiny.KEYWORDS)
    examples, test, pile = (with_a_long_tail(tags, n, seed=n) for n in (count, 200, 300))
    truth = torch.tensor([[tag in x.labels for tag in tags] for x in test])

    def given(texts):
        built = build(model, plan(multi_label=True, labels=tags), examples, texts=texts)
        return scores(model, built, test).chances >= TAG_THRESHOLD

    plain, guessed = given(None), given(features(model, pile))
    before, after = (2 * (x & truth).sum() / (x.sum() + truth.sum()) for x in (plain, guessed))
    assert after > before - 0.01
    assert guessed[:, 6:].sum() <= truth[:, 6:].sum()


@pytest.mark.parametrize(
    ("counts", "ratios"),
    [
        ([0, 0, 0], [1, 1, 1]),
        ([5, 0, 0], [1, 1, 1]),
        ([20, 2, 2], [1, 1, 1]),
        ([4, 4, 1, 1], [4 / 3.4, 4 / 3.4, 1 / 3.4, 1 / 3.4]),
        ([1, 1, 0], [44 / 41, 44 / 41, 33 / 41]),
    ],
)
def test_only_uneven_examples_make_a_tag_rare(counts, ratios):
    assert_close(rate_shifts(torch.tensor(counts).float()), 2.5 * torch.tensor(ratios).log())


@pytest.mark.parametrize(("shots", "texts"), [(3, TEXTS[:5]), (3, TEXTS[:1] * 50), (32, TEXTS)])
def test_too_few_texts_or_examples_enough_change_nothing(model, shots, texts):
    examples = tiny.examples(LABELS, shots)
    built = [build(model, plan(), examples, texts=x) for x in (None, features(model, texts))]
    assert codec.to_bytes(built[0].classifier) == codec.to_bytes(built[1].classifier)


def test_texts_that_clearly_spoil_held_out_answers_are_left_out(model):
    examples = tiny.examples(LABELS, 10)
    unlike = 50 * features(model, tiny.examples(tiny.KEYWORDS[6:], 30))
    built = [build(model, plan(), examples, texts=x) for x in (None, unlike)]
    assert codec.to_bytes(built[0].classifier) == codec.to_bytes(built[1].classifier)


def test_the_checked_accuracy_counts_only_examples_drawn_at_random(model):
    drawn = [Tagged(x.text, x.labels, checked=True) for x in tiny.examples(LABELS, 10, noise=1)]
    wrong = [Tagged(x.text, (LABELS[1],)) for x in tiny.examples(LABELS[:1], 4, seed=5)]
    assert build(model, plan(), wrong + tiny.examples(LABELS)).quality.checked_accuracy is None
    built = build(model, plan(), drawn + wrong)
    hits = (built.tested.chances.argmax(1) == built.tested.truth.argmax(1)).tolist()
    own = [
        hit for hit, row in zip(hits, built.fit.rows, strict=True) if built.examples[row].checked
    ]
    stored = testing.Tested.from_bytes(built.tested.to_bytes()).quality(LABELS)
    assert stored.checked_accuracy.value == pytest.approx(sum(own) / len(drawn))
    assert stored.checked_accuracy.value > sum(hits) / len(hits)


@pytest.mark.parametrize("multi_label", [False, True])
def test_suggestions_mix_the_first_rows_with_likely_and_doubtful_ones(model, multi_label):
    examples, rows = tiny.examples(LABELS[:3], 5), range(7, len(TEXTS))
    pool = Pool.of(model, plan(multi_label=multi_label), examples, {}, features(model, TEXTS))
    picks = pool.suggest(rows, 20)
    assert len({x.row for x in picks} & set(rows)) == 20
    assert [x.row for x in picks if x.reason == "random"] == list(rows[:8])
    likely = [x for x in picks if x.reason == "likely"]
    assert {x.label for x in likely} == {3}
    assert sum(TEXTS[x.row].label == LABELS[3] for x in likely) > 0.7 * len(likely)
    assert {TEXTS[x.row].label for x in pool.suggest(rows, 3, label=LABELS[0])} == {LABELS[0]}
    assert [len(pool.suggest(x, 10)) for x in ([], [3], [3, 4])] == [0, 1, 2]


def test_groups_are_pure_and_named_by_their_own_words(model):
    texts = tiny.examples(LABELS[:2], 30, noise=1) + tiny.examples(LABELS[2:3], 60, noise=1)
    found = group(features(model, texts), [x.text for x in texts], 3)
    assert sorted(row for x in found for row in x.rows) == list(range(120))
    assert found[0].words == [LABELS[2]]
    assert all(x.words[0] == texts[x.rows[0]].label for x in found)
    assert distinctive_words(["12", "the", "?"], [[0], [1, 2]]) == [[], []]
    with pytest.raises(InputError, match="4 different texts, and there are 1"):
        group(features(model, texts[:1]).repeat(9, 1), ["a"] * 9)


@pytest.mark.parametrize(
    ("own", "other", "word"),
    [
        ("配送太慢了", "价格很贵", "配送"),
        ("アプリがすぐ落ちます", "料金が高いです", "アプリ"),
        ("डिलीवरी देर से आई", "कीमत ज़्यादा है", "डिलीवरी"),
    ],
)
def test_topic_words_are_whole_in_any_script(own, other, word):
    assert word in distinctive_words([own, own, other, other], [[0, 1], [2, 3]])[0]


def test_large_missing_topics_each_show_once_and_whole(model):
    labels = tiny.KEYWORDS[:6]
    texts = tiny.examples(labels, 50, seed=3, noise=1)
    pool = Pool.of(model, plan(labels=()), tiny.examples(labels[3:], 8), {}, features(model, texts))
    groups = pool.unplaced([x.text for x in texts])[:3]
    found = [Counter(texts[row].label for row in x.rows).most_common(1)[0] for x in groups]
    assert {label for label, _ in found} == set(labels[:3])
    assert min(count for _, count in found) >= 40


def test_a_missing_label_is_the_first_group_that_fits_none(model):
    texts = tiny.examples(LABELS, 50, seed=3, noise=2)
    pool = Pool.of(model, plan(labels=()), tiny.examples(LABELS[1:], 8), {}, features(model, texts))
    assert {texts[row].label for row in pool.unplaced([x.text for x in texts])[0].rows} == {
        LABELS[0]
    }
