"""Checkpoints in use, kept for other processes and for after an upgrade."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.learning.checkpoint import Checkpoint
from handful.service.models.tables import StoredCheckpoint
from handful.service.platform.database.transactions import insert_if_absent


def is_kept(session: Session, checkpoint: str) -> bool:
    return bool(session.scalar(select(StoredCheckpoint.hash).filter_by(hash=checkpoint)))


def keep(session: Session, checkpoint: Checkpoint) -> None:
    if not is_kept(session, checkpoint.hash):
        files = {"manifest": checkpoint.manifest, "weights": checkpoint.weights}
        insert_if_absent(session, StoredCheckpoint, hash=checkpoint.hash, **files)


def read(session: Session, checkpoint: str) -> Checkpoint:
    row = session.get_one(StoredCheckpoint, checkpoint)
    return Checkpoint(row.manifest, row.weights)
