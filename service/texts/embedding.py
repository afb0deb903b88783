"""Embed stored texts with the first stage. Each chunk is committed, so little is ever lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from handful.core.data.tokens import Text
from handful.core.options import Options
from handful.service.classifiers import ClassifierRow, StoredText
from handful.service.examples import embeddings
from handful.service.jobs import Attempt
from handful.service.models import Models
from handful.service.platform.database.transactions import Database
from handful.service.texts import samples
from handful.service.texts.store import texts_by_id

TEXTS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Embedder:
    """It reads texts as the classifier's next build would."""

    database: Database
    models: Models
    attempt: Attempt
    classifier: ClassifierRow

    @property
    def key(self) -> str:
        return embeddings.build_key(self.classifier)

    def embed(self, rows: Sequence[StoredText]) -> Tensor:
        """Store their features, and return them: [len(rows), D], in fp16."""
        features = self.models.embed(
            self.models.by_hash(self.classifier.checkpoint),
            Options(**self.classifier.options),
            [Text(x.text, x.text_pair) for x in rows],
            self.attempt.interrupt,
        )
        ids = [x.id for x in rows]
        self.attempt.save(lambda session, _: samples.keep(session, ids, self.key, features))
        return features

    def each_chunk(self, ids: Sequence[int]) -> Iterator[float]:
        """Yields the share that is done before each chunk."""
        for start in range(0, len(ids), TEXTS_AT_ONCE):
            yield start / len(ids)
            with self.database.read() as session:
                rows = texts_by_id(session, ids[start : start + TEXTS_AT_ONCE])
            if rows:
                self.embed(rows)
