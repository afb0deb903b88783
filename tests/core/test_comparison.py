import numpy as np
import pytest

from handful.core.trust.comparison import compare, score

A, B, WRONG = frozenset("a"), frozenset("b"), frozenset("z")
RUNS = 400


def simulated(random, sizes, flips):
    """`flips` are each label's chances that a row is fixed and that it is broken."""
    truth, first, second = [], [], []
    for label, size, (fixed, broken) in zip((A, B), sizes, flips, strict=True):
        kinds = random.choice(3, size, p=[fixed, broken, 1 - fixed - broken])
        truth += [label] * size
        first += [WRONG if kind == 0 else label for kind in kinds]
        second += [WRONG if kind == 1 else label for kind in kinds]
    return compare(truth, first, second)


@pytest.mark.parametrize("sizes", [(15, 15), (100, 100), (190, 10)])
@pytest.mark.parametrize(
    "flips",
    [[(0.05, 0.05)] * 2, [(0.01, 0.04)] * 2, [(0.1, 0.02), (0.02, 0.4)]],
    ids=["equal", "slightly worse", "one label harmed"],
)
def test_the_intervals_cover_the_true_difference(sizes, flips):
    random, gains = np.random.default_rng(0), [fixed - broken for fixed, broken in flips]
    found = [simulated(random, sizes, flips) for _ in range(RUNS)]
    for name, weights in [("plain_accuracy", sizes), ("accuracy", None)]:
        true, seen = (
            np.average(gains, weights=weights),
            [getattr(x, name).difference for x in found],
        )
        assert np.mean([x.low <= true <= x.high for x in seen]) >= 0.86
        reach = np.mean([x.high - x.low for x in seen]) / 2
        assert reach < 2 * 1.645 * np.std([x.value for x in seen])  # Nor are they idly wide.
    if not any(gains):
        assert np.mean([x.verdict == "worse" for x in found]) <= 0.1


@pytest.mark.parametrize(("broken", "verdict"), [(0, "unclear"), (3, "unclear"), (4, "worse")])
def test_a_few_flips_prove_nothing(broken, verdict):
    assert compare([A] * 100, [A] * 100, [B] * broken + [A] * (100 - broken)).verdict == verdict


def test_losing_a_rare_label_is_worse_whatever_the_common_one_gains():
    truth = [A] * 190 + [B] * 10
    found = compare(truth, [B] * 30 + [A] * 160 + [B] * 10, [A] * 200)
    assert (found.plain_accuracy.difference.low > 0, found.verdict) == (True, "worse")


def test_a_row_counts_for_its_f1_and_having_no_label_is_not_being_out_of_scope():
    found = score([A | B, A, frozenset(), None], [A, A, None, None])
    assert found.plain_accuracy.value == pytest.approx((2 / 3 + 1 + 0 + 1) / 4)
    assert found.accuracy.value == pytest.approx((5 / 6 + 2 / 3 + 0 + 1) / 4)
