"""Answer many texts a few at a time, since every score becomes a Python object."""

from collections.abc import Iterator

from handful.core.classifier.answers import Prediction, Rules, answer
from handful.service.serving.predictor import Encoded

SCORES_AT_ONCE = 2**14


def each_answer(encoded: Encoded, rules: Rules) -> Iterator[Prediction]:
    classifier = encoded.loaded.classifier
    step = max(1, SCORES_AT_ONCE // len(classifier.labels))
    for start in range(0, len(encoded.texts), step):
        rows = slice(start, start + step)
        yield from answer(classifier, encoded.texts[rows], encoded.outputs.take(rows), rules)
