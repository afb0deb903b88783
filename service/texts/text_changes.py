"""Add and remove any number of stored texts in short transactions, and show the result at once.

A change holds a lease on its classifier's texts. Its new rows have ids above `last_text`, and the
rows that it removes are marked with the next `text_generation`, so `texts.own` sees neither.
Publishing raises those two numbers. Whatever is hidden after that is deleted.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Text, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from handful.service.classifiers import ClassifierRow, StoredText
from handful.service.examples import EMBEDDING_BYTES, SuggestedText
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import new_id, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, NotReadyError, UnavailableError
from handful.service.texts.tables import Skip, TextVector, UndoStep

LEASE = timedelta(seconds=60)
PATIENCE_SECONDS, LOOK_SECONDS = 120, 0.05
SIZE = bulk.size_of(StoredText.text, StoredText.text_pair, StoredText.cells.cast(Text))


@dataclass(eq=False)
class TextChange:
    database: Database
    classifier: ClassifierRow
    """As it was when the lease began. Its texts stay so until the change is published."""
    added: int = 0
    removed: int = 0

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for step in bulk.in_steps(rows, lambda row: sum(len(str(x)) for x in row.values())):
            with self._step() as session:
                bulk.insert_all(session, StoredText, step, classifier_id=self.classifier.id)
            self.added += len(step)

    def remove(self, ids: Collection[int]) -> None:
        following = self.classifier.text_generation + 1
        for chunk in bulk.in_chunks(sorted(ids), bulk.STEP_ROWS):
            for step in bulk.steps_of(self.database, StoredText.id, SIZE, StoredText.id.in_(chunk)):
                with self._step(urgent=True) as session:
                    marking = update(StoredText).where(bulk.among(session, StoredText.id, step))
                    session.connection().execute(marking.values(removed_in=following))
                self.removed += len(step)

    def keep_vectors(self, ids: Collection[int]) -> None:
        """Of removed texts that were added again with only other columns."""
        old, new = aliased(StoredText), aliased(StoredText)
        same = (new.classifier_id == old.classifier_id) & (new.public_id == old.public_id)
        vectors = select(new.id, TextVector.key, TextVector.vector).select_from(TextVector)
        vectors = vectors.join(old, old.id == TextVector.text_id).join(new, same)
        for chunk in bulk.in_chunks(ids):
            with self._step() as session:
                copies = vectors.where(old.id.in_(chunk), new.id > old.id)
                session.execute(
                    insert(TextVector).from_select(["text_id", "key", "vector"], copies)
                )

    def publish(self, session: Session, locked: ClassifierRow) -> None:
        self._check(locked)
        newest = select(func.max(StoredText.id)).filter_by(classifier_id=locked.id)
        locked.last_text = max(locked.last_text, session.scalar(newest) or 0)
        locked.text_generation += 1
        locked.text_count += self.added - self.removed
        if not locked.text_count:
            locked.text_columns = None

    def clean_up(self) -> Iterator[int]:
        """Delete the rows that are hidden, and unmark those of a change that was given up."""
        with self.database.read() as session:
            if (current := session.get(ClassifierRow, self.classifier.id)) is None:
                return
        own, marked = StoredText.classifier_id == current.id, StoredText.removed_in.is_not(None)
        yield from self._delete(own & (StoredText.id > current.last_text))
        yield from self._delete(own & marked & (StoredText.removed_in <= current.text_generation))
        for step in bulk.steps_of(self.database, StoredText.id, SIZE, own & marked):
            with self._step(urgent=True) as session:
                unmarking = update(StoredText).where(bulk.among(session, StoredText.id, step))
                session.connection().execute(unmarking.values(removed_in=None))
            yield len(step)

    def _delete(self, condition: ColumnElement[bool]) -> Iterator[int]:
        step: list[int] = []
        for step in bulk.steps_of(self.database, StoredText.id, SIZE + EMBEDDING_BYTES, condition):
            with self._step(urgent=True) as session:
                chosen = bulk.among(session, StoredText.id, step)
                rows = bulk.fetch_all(session, select(StoredText.digest).where(chosen))
                session.connection().execute(delete(StoredText).where(chosen))
                self._forget(session, {digest for (digest,) in rows})
            yield len(step)
        if step:
            self.database.empty_journal()

    def _forget(self, session: Session, digests: Collection[int]) -> None:
        """What was noted of these texts, unless a copy is left."""
        for table in (Skip, UndoStep, SuggestedText):
            copy = exists().where(
                StoredText.classifier_id == table.classifier_id, StoredText.digest == table.digest
            )
            own = delete(table).where(table.classifier_id == self.classifier.id, ~copy)
            session.connection().execute(own.where(bulk.among(session, table.digest, digests)))

    @contextmanager
    def _step(self, *, urgent: bool = False) -> Iterator[Session]:
        with self.database.step(urgent=urgent) as session:
            locked = session.get(ClassifierRow, self.classifier.id, with_for_update=True)
            self._check(locked).text_lease_expires_at = now() + LEASE
            yield session

    def _check(self, locked: ClassifierRow | None) -> ClassifierRow:
        if locked is None or locked.text_writer != self.classifier.text_writer:
            raise ConflictError(ErrorCode.texts_change_superseded())
        return locked


def new_lease() -> dict[str, Any]:
    return {"text_writer": new_id(), "text_lease_expires_at": now() + LEASE}


def lease_is_free() -> ColumnElement[bool]:
    return ClassifierRow.text_writer.is_(None) | (ClassifierRow.text_lease_expires_at < now())


@contextmanager
def changing_texts(database: Database, classifier: ClassifierRow) -> Iterator[TextChange]:
    """Changes to one classifier's texts take turns. One that is not published leaves no trace."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (leased := _lease(database, classifier.id)) is None:
        if time.monotonic() > deadline:
            raise NotReadyError(ErrorCode.texts_busy(), 10)
        time.sleep(LOOK_SECONDS)
    with holding(database, leased) as change:
        sum(change.clean_up())  # After a process that died.
        yield change


@contextmanager
def holding(database: Database, leased: ClassifierRow) -> Iterator[TextChange]:
    change = TextChange(database, leased)
    try:
        yield change
    finally:
        # If this fails, the lease runs out, and a worker's sweep does the same.
        with suppress(UnavailableError, ConflictError):
            sum(change.clean_up())
            _release(database, leased)


def finish_abandoned(database: Database) -> Iterator[int]:
    """Clean up after the changes whose leases have run out."""
    with database.read() as session:
        stale = select(ClassifierRow.id).where(ClassifierRow.text_lease_expires_at < now())
        ids = session.scalars(stale).all()
    for classifier_id in ids:
        with suppress(ConflictError):
            if leased := _lease(database, classifier_id):
                yield from TextChange(database, leased).clean_up()
                _release(database, leased)


def _lease(database: Database, classifier_id: str) -> ClassifierRow | None:
    """None while another change holds it."""
    with database.read() as session:
        free = session.scalar(select(lease_is_free()).where(ClassifierRow.id == classifier_id))
    if free is None:
        raise ConflictError(ErrorCode.texts_change_superseded())
    if not free:
        return None
    with database.write(urgent=True) as session:
        taking = update(ClassifierRow).filter_by(id=classifier_id).where(lease_is_free())
        return session.scalar(taking.values(new_lease()).returning(ClassifierRow))


def _release(database: Database, leased: ClassifierRow) -> None:
    with database.write(urgent=True) as session:
        held = update(ClassifierRow).filter_by(id=leased.id, text_writer=leased.text_writer)
        session.execute(held.values(text_writer=None, text_lease_expires_at=None))
