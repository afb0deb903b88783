"""What "auto" makes of a classifier's data."""

import pytest

from handful.core.classifier.evidence import Sample, automatic, balanced, from_samples
from handful.core.classifier.shares import resolved

FEW, MANY = {"a": 20, "b": 8}, {"a": 30, "b": 120}


def sample(sizes=None, **counts):
    return Sample(counts, sum(counts.values()), sizes or {})


def test_enough_random_texts_come_first_then_many_examples_then_a_few_texts():
    enough, few = [sample(a=30, b=6), sample(a=16)], [sample(a=6)]
    assert automatic(enough, MANY, False).weights == pytest.approx({"a": 48 / 56, "b": 8 / 56})
    assert automatic(few, MANY, False).weights == MANY
    assert automatic(few, FEW, False).weights == pytest.approx({"a": 0.8, "b": 0.2})
    bases = [automatic(*x, False).basis for x in ((enough, MANY), ([], MANY), ([sample()], FEW))]
    assert bases == ["random_samples", "examples", "assumed"]


@pytest.mark.parametrize(
    ("counts", "made_so"),
    [
        ([50, 50], True),
        ([34, 33, 33], True),
        ([50, 50, 50, 12, 3], True),
        ([53, 47], False),
        ([40, 40, 20], False),
        ([600], False),
    ],
)
def test_counts_that_someone_made_equal_are_recognised(counts, made_so):
    assert balanced(counts) is made_so


def test_a_label_is_measured_only_on_texts_that_could_have_been_given_it():
    old, recent = sample({"new": 0}, a=450, b=144), sample(a=60, b=16, new=18)
    assert from_samples([old], ["a", "b", "new"]).weights["new"] == pytest.approx(1 / 3)
    assert from_samples([old, recent], ["a", "b", "new"]).weights["new"] == pytest.approx(0.2)
    assert from_samples([sample(a=450, b=144)], ["a", "b", "rare"]).weights["rare"] < 0.01


def test_without_a_server_auto_becomes_a_setting_that_a_saved_classifier_can_hold():
    assert resolved("auto", MANY, {}, False) == "examples"
    assert resolved("auto", MANY, {"b": 40}, False) == {"a": 30, "b": 80}
    assert resolved("auto", MANY | {"named": 0}, {}, False) == MANY | {"named": 75}
    even = [(FEW, {}, False), (MANY, {"b": 60}, False), (MANY, {}, True)]
    assert [resolved("auto", *x) for x in even] == ["even"] * 3
    assert resolved("auto", {"a": 99, "b": 99}, {}, False) == "even"
