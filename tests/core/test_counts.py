"""Estimates of the labels' shares, on simulated classifiers."""

import pytest
import torch
from torch.nn import functional as F

from handful.core.trust.counts import Census, Checks, estimate_segments, estimate_whole
from handful.core.trust.quality import wilson

TOTAL = 2000


def estimated(truth, chances, count, segments=None, multi_label=False):
    """[1 + S, C, 3]: each value, low and high, where the first `count` texts are checked."""
    truth, chances = truth.double(), chances.double()
    given = chances > 0.5 if multi_label else F.one_hot(chances.argmax(1), truth.shape[1])
    given = torch.cat([truth[:count], given[count:]])
    members = F.one_hot(segments).T.double() if segments is not None else truth.new_ones(1, TOTAL)
    texts, first = members.sum(1), members[:, :count]
    census = Census(texts, members @ given / texts[:, None], first.sum(1), first @ truth[:count])

    def checks(among):
        own, deviations = among[:count], chances[:count] - chances[among].mean(0)
        return Checks(truth[:count][own], 0 * deviations[own], deviations[own], int(among.sum()))

    whole = estimate_whole(checks(members.sum(0) > 0), census.together(), multi_label)
    parts = estimate_segments([checks(x > 0) for x in members], census, whole, multi_label)
    found = [*whole.estimates(census.together()), *parts.estimates(census)]
    return truth.new_tensor([[(x.value, x.low, x.high) for x in part] for part in found])


def drawn(shares, random):
    return F.one_hot(torch.multinomial(torch.tensor(shares), TOTAL, True, generator=random), 3)


def test_intervals_hold_their_share_and_narrow_with_a_good_classifier():
    random, count = torch.Generator().manual_seed(0), 100
    truth = (torch.rand(TOTAL, 3, generator=random) < torch.tensor([0.05, 0.3, 0.5])).float()
    # It overcounts every label, and knows nothing of the last.
    chances = (
        0.3 + truth * torch.tensor([0.6, 0.6, 0]) + 0.2 * torch.rand(TOTAL, 3, generator=random)
    )
    held, widths = torch.zeros(3), torch.zeros(3)
    for _ in range(400):
        rows = torch.randperm(TOTAL, generator=random)
        _, low, high = estimated(truth[rows], chances[rows], count, multi_label=True)[0].T
        own = truth[rows[:count]].mean(0).tolist()
        alone = [wilson(x, 1 / (1 / count - 1 / TOTAL)) for x in own]
        held += (low <= truth.mean(0)) & (truth.mean(0) <= high)
        widths += (high - low) / torch.tensor([x.high - x.low for x in alone])
    assert (held / 400).min() > 0.86
    assert widths[1] / 400 < 0.5
    assert widths[2] / 400 == pytest.approx(1, abs=0.02)


def test_five_checked_texts_do_not_spoil_a_good_count():
    labels = torch.tensor([0, 0, 1, 1, 1] + [0] * 458 + [1] * 1537)
    truth = F.one_hot(labels, 3)
    value, low, high = estimated(truth, 0.03 + 0.91 * truth, 5)[0, 0]
    assert value == pytest.approx(0.23, abs=0.01)  # The five alone say 0.4.
    assert low < 0.23 < high


def test_many_checked_texts_overrule_a_bad_count():
    truth = drawn([0.17, 0.49, 0.34], torch.Generator().manual_seed(0))
    chances = truth @ torch.tensor([[1, 0, 0], [0, 1, 0], [1, 0, 0]])  # It says 51%.
    assert estimated(truth, chances, 300)[0, :, 0].tolist() == pytest.approx(
        [0.17, 0.49, 0.34], abs=0.04
    )


@pytest.mark.parametrize("count", [5, 20, 200])
def test_segments_that_differ_are_covered_add_up_and_beat_their_own_checked_texts(count):
    random, held, errors = torch.Generator().manual_seed(0), [], []
    for _ in range(100):
        truth = drawn([0.2, 0.7, 0.1], random)
        anywhere = torch.randint(4, (TOTAL,), generator=random)
        sorted_ = torch.rand(TOTAL, generator=random) < 0.4
        segments = torch.where(sorted_, truth.argmax(1), anywhere)
        chances = (2 * truth + 1.4 * torch.randn(TOTAL, 3, generator=random)).softmax(1)
        value, low, high = estimated(truth, chances, count, segments).unbind(2)
        members = F.one_hot(segments).T.double()
        true, own = (F.normalize(members[:, :n], p=1) @ truth[:n].double() for n in (TOTAL, count))
        assert value.sum(1).tolist() == pytest.approx([1] * 5)
        assert (members.mean(1) @ value[1:]).tolist() == pytest.approx(value[0].tolist(), abs=1e-3)
        held.append(((low[1:] <= true) & (true <= high[1:])).double().mean())
        errors.append([(x - true).abs().mean() for x in (value[1:], own)])
    assert torch.tensor(held).mean() > 0.88
    ours, alone = torch.tensor(errors).mean(0)
    assert ours < alone


@pytest.mark.parametrize("multi_label", [False, True])
def test_what_people_have_said_is_exact(multi_label):
    truth = drawn([0.2, 0.7, 0.1], torch.Generator().manual_seed(0))
    segments = (torch.arange(TOTAL) >= 10).long()
    for count, part, rows in ((10, 1, slice(10)), (TOTAL, 0, slice(None))):
        found = estimated(truth, truth.flip(1), count, segments, multi_label)[part]
        assert torch.allclose(found, truth[rows].double().mean(0)[:, None])
