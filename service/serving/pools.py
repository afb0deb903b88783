"""A classifier's examples as they are now, beside a random sample of its stored texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import torch
from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.classifier.answers import Outputs, Prediction, Rules, answer
from handful.core.classifier.shares import Shares
from handful.core.data.examples import Tagged
from handful.core.data.tokens import Text, digest
from handful.core.devices import memory_errors
from handful.core.learning.pool import Pool
from handful.core.options import Options, plan_for
from handful.service.errors import NotReadyError
from handful.service.serving.models import Models
from handful.service.serving.versions import LoadedVersion
from handful.service.storage import embeddings, examples, samples, shares
from handful.service.storage.example_tables import Label
from handful.service.storage.labels import labels_of
from handful.service.storage.samples import Sampled
from handful.service.storage.tables import Classifier

# Examples that a request may embed for itself, before their build has.
MAX_UNEMBEDDED = 300


@dataclass(frozen=True, eq=False)
class Holdings:
    classifier: Classifier
    labels: Sequence[Label]
    examples: Sequence[Tagged]
    embeddings: Mapping[Text, Tensor]
    labelled: Mapping[int, Tagged]
    """The latest example of each digest."""
    sample: Sequence[Sampled]
    """In rank order, as far as they are embedded."""
    spare: Sequence[Sampled]
    vectors: Mapping[int, Tensor]
    whole: bool
    """Whether all that belong to the pool are embedded."""

    @classmethod
    def read(cls, session: Session, models: Models, classifier: Classifier) -> "Holdings":
        key, records = embeddings.build_key(classifier), examples.read(session, classifier)
        stored = embeddings.read(session, classifier.id, key)
        sample, spare = samples.pool(session, classifier.id, key)
        # Beyond a gap the texts are no random sample, but counts need every checked one.
        ready = list(takewhile(lambda x: x.embedded, sample))
        whole = len(ready) == len(sample) and all(x.embedded for x in spare)
        ready += [x for x in sample[len(ready) :] if x.drawn and x.embedded]
        spare = [x for x in spare if x.embedded]
        width = models.by_hash(classifier.checkpoint).feature_width
        by_age = sorted((x.example for x in records), key=lambda x: x.revision)
        return cls(
            classifier,
            labels_of(session, classifier.id),
            [x for x in by_age if not x.out_of_scope],
            {x.example.input: stored[x.id] for x in records if x.id in stored},
            {digest(x.input): x for x in by_age},
            ready,
            spare,
            samples.vectors(session, [x.id for x in (*ready, *spare)], key, width),
            whole,
        )

    @property
    def shares(self) -> Shares | None:
        """For today's labels, which a version may not have yet."""
        counts = dict.fromkeys((label.name for label in self.labels), 0)
        for example in self.examples:
            for label in example.labels:
                counts[label] += 1
        given = shares.in_force(self.classifier, self.labels)
        return Shares.chosen(given, counts, self.classifier.options["multi_label"])

    def check_embedded(self) -> None:
        unembedded = sum(x.input not in self.embeddings for x in self.examples)
        if not self.sample or unembedded > MAX_UNEMBEDDED:
            raise still_reading(self.classifier.name)

    def pool(self, models: Models, rows: Sequence[Sampled]) -> Pool:
        return self.pool_of(models, [self.vectors[x.id] for x in rows])

    def pool_of(self, models: Models, vectors: list[Tensor]) -> Pool:
        model = models.by_hash(self.classifier.checkpoint)
        descriptions = {x.name: x.description for x in self.labels if x.description}
        plan = plan_for(model, Options(**self.classifier.options).for_build(), descriptions)
        plan = replace(plan, labels=[label.name for label in self.labels])
        features = torch.stack(vectors)
        with memory_errors():
            return Pool.of(
                model, plan, self.examples, self.embeddings, features, models.exact(model)
            )


def still_reading(name: str) -> NotReadyError:
    return NotReadyError(
        f"The texts are still being read. GET /v1/classifiers/{name} shows whether its build is "
        "under way or has failed."
    )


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
