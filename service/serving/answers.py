"""Turn a version's outputs into predictions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from torch import Tensor

from handful.core.classifier.answers import Outputs, Prediction, Rules, answer
from handful.core.classifier.passage_answers import detailed
from handful.core.data.tokens import Text
from handful.service.serving.predictor import Encoded
from handful.service.serving.versions import LoadedVersion

# Every score becomes a Python object, so many texts are answered a few at a time.
SCORES_AT_ONCE = 2**14


SCORES_SHOWN = 5


def each_answer(
    encoded: Encoded, rules: Rules, *, passages: bool = False, evidence: bool = False
) -> Iterator[Prediction]:
    classifier = encoded.loaded.classifier
    step = 1 if passages else max(1, SCORES_AT_ONCE // len(classifier.labels))
    say = (
        partial(detailed, passages=passages, evidence=evidence) if passages or evidence else answer
    )
    for start in range(0, len(encoded.texts), step):
        rows = slice(start, start + step)
        outputs = encoded.outputs.take(rows) if step < len(encoded.texts) else encoded.outputs
        yield from say(classifier, encoded.texts[rows], outputs, rules)


def predict_here(
    loaded: LoadedVersion, texts: Sequence[Text], rules: Rules, features: Tensor | None = None
) -> list[Prediction]:
    """On the caller's thread, and from `features` [len(texts), D] if they are the version's own."""
    tokens = loaded.tokenise(texts)
    if features is None or loaded.classifier.fields or any(x.passages for x in tokens):
        outputs = loaded.outputs(tokens)
    else:
        outputs = Outputs.of(loaded.classifier, features.float().cpu())
    return answer(loaded.classifier, list(zip(texts, tokens, strict=True)), outputs, rules)


def renamed(found: Prediction, names: Mapping[str, str]) -> Prediction:
    """With today's `names` for its version's. Labels that were merged share their chances."""
    scores: dict[str, float] = {}
    for name, score in found.scores.items():
        earlier = scores.get(names[name], 0)
        scores[names[name]] = earlier + score if found.labels is None else max(earlier, score)
    labels = found.labels and list(dict.fromkeys(names[x] for x in found.labels))
    scores = dict(sorted(scores.items(), key=lambda x: -x[1]))
    path = found.path and [x.model_copy(update={"label": names[x.label]}) for x in found.path]
    return found.model_copy(
        update={"label": names[found.label], "labels": labels, "scores": scores, "path": path}
    )
