"""Examples' first-stage features, kept for explanations and to make edits quick."""

from collections.abc import Mapping

import torch
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session
from torch import Tensor

from handful.core.options import Options
from handful.service.storage.tables import Classifier, Embedding, StoredExample, Version


def key_of(checkpoint: str, options: Options) -> str:
    marks = "/clean" * options.clean + "/names" * options.name_symbols
    return f"{checkpoint}/{options.max_tokens}/{options.long_text}{marks}"


def build_key(classifier: Classifier) -> str:
    """That of its next build."""
    return key_of(classifier.checkpoint, Options(**classifier.options).for_build())


def read(session: Session, classifier_id: str, key: str) -> dict[int, Tensor]:
    """By example id, in fp16."""
    query = select(Embedding.example_id, Embedding.vector).filter_by(key=key)
    rows = session.execute(query.join(StoredExample).filter_by(classifier_id=classifier_id))
    return {row: torch.frombuffer(bytearray(vector), dtype=torch.float16) for row, vector in rows}


def keep(session: Session, classifier_id: str, key: str, vectors: Mapping[int, Tensor]) -> None:
    """Store those whose examples are still there, and drop those whose key no version uses."""
    owned = select(StoredExample.id).filter_by(classifier_id=classifier_id)
    stored = select(Embedding.example_id).filter_by(example_id=StoredExample.id, key=key)
    rows = [
        {
            "example_id": row,
            "key": key,
            "vector": vectors[row].half().cpu().numpy().tobytes(),
        }
        for row in session.scalars(owned.where(~stored.exists()))
        if row in vectors
    ]
    if rows:
        session.execute(insert(Embedding), rows)
    used = select(Version.embedding_key).filter_by(classifier_id=classifier_id)
    unused = Embedding.example_id.in_(owned) & Embedding.key.not_in(used)
    session.execute(delete(Embedding).where(unused).execution_options(synchronize_session=False))
