"""The stored examples nearest to a text."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.service.classifiers import ClassifierRow, ServingRecord, Version
from handful.service.examples import embeddings, example_fields, examples_by_id
from handful.service.platform.cache import Cache
from handful.service.platform.database.transactions import Database
from handful.service.predictions.schemas import Similar

SHOWN = 3


@dataclass(frozen=True, eq=False)
class Index:
    version: int
    revision: int
    ids: list[int]
    directions: Tensor  # [n, D], of unit length

    @property
    def size(self) -> int:
        return self.directions.nbytes


class Explainer:
    def __init__(self, database: Database, cache: Cache) -> None:
        self._database, self._cache = database, cache

    def similar(self, serving: ServingRecord, number: int, features: Tensor) -> list[list[Similar]]:
        """For each row of first-stage features [B, D]. Texts are read afresh, so none that has
        been removed is shown."""
        if (index := self._index(serving, number)) is None:
            return [[] for _ in features]
        cosines = F.normalize(features) @ index.directions.T
        values, columns = cosines.topk(min(SHOWN, len(index.ids)))
        nearest = [[index.ids[column] for column in row] for row in columns.tolist()]
        with self._database.read() as session:
            classifier = session.get(ClassifierRow, serving.classifier_id)
            wanted = {x for row in nearest for x in row}
            found = examples_by_id(session, classifier, wanted) if classifier else {}
        return [
            [
                Similar(**example_fields(found[x]), similarity=cosine)
                for x, cosine in zip(ids, row, strict=True)
                if x in found
            ]
            for ids, row in zip(nearest, values.tolist(), strict=True)
        ]

    def _index(self, serving: ServingRecord, number: int) -> Index | None:
        # One entry a classifier, so that edits pile nothing up and leave no removed embedding.
        index: Index | None = self._cache.get(serving.classifier_id, "index")
        if index is None or (index.version, index.revision) != (number, serving.content_revision):
            index = self._load(serving, number)
            self._cache.put(serving.classifier_id, "index", index)
        return index

    def _load(self, serving: ServingRecord, number: int) -> Index | None:
        with self._database.read() as session:
            if (version := session.get(Version, (serving.classifier_id, number))) is None:
                return None
            stored = embeddings.read(session, serving.classifier_id, version.embedding_key)
            ids = [x for x, labels in version.members if labels is not None and x in stored]
        if not ids:
            return None
        directions = F.normalize(torch.stack([stored[x] for x in ids]).float())
        return Index(number, serving.content_revision, ids, directions)
