"""Predictions for stored texts, which do not go through the batcher."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from handful.core.classifier.answers import Outputs, Prediction, Rules, answer
from handful.core.data.tokens import Text
from handful.core.devices import memory_errors
from handful.core.options import plan_for
from handful.service.domain.texts import Answer
from handful.service.serving.versions import LoadedVersion


def predict_here(
    loaded: LoadedVersion, texts: Sequence[Text], rules: Rules, features: Tensor | None = None
) -> list[Prediction]:
    """On the caller's thread, and from `features` [len(texts), D] if they are the version's own."""
    tokens = plan_for(loaded.model, loaded.options, {}).tokenise(loaded.model, texts)
    if features is None:
        with memory_errors():
            features = loaded.encoder(tokens)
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
    return found.model_copy(
        update={"label": names[found.label], "labels": labels, "scores": scores}
    )


def brief(loaded: LoadedVersion, found: Prediction) -> Answer:
    if found.truncated and loaded.options.long_text == "reject":
        return Answer(None, None, None, "too_long")
    return Answer(found.label, found.labels, found.confidence, found.abstain)
