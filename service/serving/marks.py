"""Choose the examples that a build learns from."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from handful.core.data.tokens import Text
from handful.service.domain.records import ExampleRecord
from handful.service.serving.models import Models
from handful.service.storage.example_tables import Label
from handful.service.storage.tables import Classifier


def still_holding(
    models: Models,
    classifier: Classifier,
    labels: Sequence[Label],
    records: Sequence[ExampleRecord],
    embeddings: Mapping[Text, Tensor],
) -> Sequence[ExampleRecord]:
    """Without a person's marks of "no label fits" that are older than a label."""
    newest = max(label.since for label in labels)
    return [
        x
        for x in records
        if not (x.example.out_of_scope and x.source == "person" and x.example.revision < newest)
    ]
