from dataclasses import replace

import numpy as np
import pytest

from handful.core.trust.drift import SKETCH_WIDTH, Seen, shifts


def traffic(random, count, shares=(0.15, 0.35, 0.5), version=1, offset=0):
    labels = random.choice(len(shares), count, p=shares)
    centres = np.random.default_rng(0).standard_normal((len(shares), SKETCH_WIDTH)) / 2
    points = centres[labels] + random.standard_normal((count, SKETCH_WIDTH)) + offset
    turned_away = random.random(count) < 0.03
    rows = zip(labels, turned_away, points.astype(np.float16), strict=True)
    return [Seen(version, [str(label)], bool(away), x) for label, away, x in rows]


def test_steady_traffic_rarely_raises_an_alert_and_a_doubled_label_nearly_always():
    random, steady, doubled = np.random.default_rng(1), 0, 0
    for _ in range(60):
        earlier = traffic(random, 1000)
        steady += any(shifts(traffic(random, 500), earlier))
        found = shifts(traffic(random, 500, (0.3, 0.29, 0.41)), earlier)
        doubled += any(x.label == "0" and x.after > x.before for x in found)
    assert steady <= 3
    assert doubled >= 57


@pytest.mark.parametrize(("version", "kinds"), [(1, ["texts"]), (2, [])])
def test_texts_are_compared_within_one_version(version, kinds):
    random = np.random.default_rng(2)
    recent = traffic(random, 500, version=version, offset=0.2)
    assert [x.kind for x in shifts(recent, traffic(random, 2000))] == kinds


def test_few_or_identical_predictions_raise_nothing():
    random = np.random.default_rng(3)
    assert list(shifts(traffic(random, 99, (1, 0, 0)), traffic(random, 2000))) == []
    assert list(shifts(same := traffic(random, 1) * 300, same)) == []


def test_empty_inputs_raise_their_own_alert_and_no_other():
    random = np.random.default_rng(4)
    blank = replace(traffic(random, 1, (1, 0, 0))[0], empty=True)
    [found] = shifts([blank] * 200 + traffic(random, 600), traffic(random, 2000))
    assert (found.kind, found.before, found.after) == ("empty", 0, 0.25)
    shifted = shifts([blank] * 9 + traffic(random, 600, (0.6, 0.2, 0.2)), traffic(random, 2000))
    assert min(next(x for x in shifted if x.kind == "label_mix").rows) >= 9
