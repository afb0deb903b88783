"""Choose the examples that a build learns from."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from handful.core.data.tokens import Text
from handful.core.learning.late_labels import outdated
from handful.core.options import Options
from handful.service.classifiers import ClassifierRow, Label
from handful.service.examples import ExampleRecord
from handful.service.models import Models
from handful.service.texts import answered, new_pool


def still_holding(
    models: Models,
    classifier: ClassifierRow,
    labels: Sequence[Label],
    records: Sequence[ExampleRecord],
    embeddings: Mapping[Text, Tensor],
    texts: Tensor | None,
    interrupt: Callable[[], None],
) -> Sequence[ExampleRecord]:
    """Without the answers that would teach a label's own texts to be turned away, or left without
    the label, only because they are older than it. A mark on junk goes on teaching.

    `texts` [m, D] are the stored texts that the build learns from.
    """
    options = Options(**classifier.options)
    suspects = {
        x.id: answer
        for x in records
        if (x.example.out_of_scope or options.multi_label) and (answer := answered(x, labels)).later
    }
    if not suspects:
        return records
    model, inputs = (
        models.by_hash(classifier.checkpoint),
        [x.example.input for x in suspects.values()],
    )
    known = dict(embeddings)
    if missing := [x for x in inputs if x not in known]:
        known |= zip(missing, models.embed(model, options, missing, interrupt), strict=True)
    features = torch.stack([known[x] for x in inputs])
    examples = [x.example for x in records if not x.example.out_of_scope]
    pool = new_pool(
        models, classifier, labels, examples, known, features[:0] if texts is None else texts
    )
    found = zip(suspects, outdated(pool, list(suspects.values()), features), strict=True)
    left_out = {key for key, gone in found if gone}
    kept = [x for x in records if x.id not in left_out]
    if len({x.example.labels for x in kept if not x.example.out_of_scope}) == 1:
        # Examples that all have the same labels can teach nothing, so only marks are left out.
        return [x for x in records if x.id not in left_out or not x.example.out_of_scope]
    return kept
