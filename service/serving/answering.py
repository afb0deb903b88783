"""Answer many texts a few at a time, since every score becomes a Python object."""

from collections.abc import Iterator

from handful.core.classifier.answers import Prediction, Rules
from handful.service.serving.predictor import Encoded

SCORES_AT_ONCE = 2**14


def each_answer(encoded: Encoded, rules: Rules) -> Iterator[Prediction]:
    step = max(1, SCORES_AT_ONCE // len(encoded.loaded.classifier.labels))
    for start in range(0, len(encoded.texts), step):
        rows = slice(start, start + step)
        yield from Encoded(encoded.loaded, encoded.texts[rows], encoded.features[rows]).answers(
            rules
        )
