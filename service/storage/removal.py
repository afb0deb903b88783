"""Delete what may be large: it is hidden in one short transaction, and then deleted in many.

The request that hides something also deletes it. `sweep` finishes what a dead process left.
"""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import delete, literal, select
from sqlalchemy.orm import Session

from handful.service.errors import UnavailableError
from handful.service.ops.settings import Settings
from handful.service.storage import (
    bulk,
    example_edits,
    job_files,
    jobs,
    labelled_texts,
    log_erasing,
    test_sets,
    text_changes,
)
from handful.service.storage.database import Database
from handful.service.storage.example_tables import UndoStep
from handful.service.storage.labelled_texts import EMBEDDING_BYTES
from handful.service.storage.log_tables import LoggedPrediction
from handful.service.storage.tables import HIDDEN, Classifier, Job, Version
from handful.service.storage.text_tables import Skip, StoredText


def hide(session: Session, classifier: Classifier) -> None:
    """Its name is free at once, and no build or upload that is under way can publish."""
    classifier.name, classifier.log_share = HIDDEN + classifier.id, None
    classifier.text_writer = classifier.text_lease_expires_at = None
    job_files.disown(session, Job.classifier_id == classifier.id)


def purge_classifier(database: Database, classifier: Classifier) -> Iterator[int]:
    """One that is hidden, with all that it had."""
    with database.step(urgent=True) as session:
        locked = session.get(Classifier, classifier.id, with_for_update=True)
        if locked is None or not locked.name.startswith(HIDDEN):
            return
        example_edits.remove(session, classifier)
        test_sets.discard_texts(session, classifier)
    for key, size in (
        (StoredText.id, text_changes.SIZE + EMBEDDING_BYTES),
        (LoggedPrediction.id, log_erasing.SIZE),
        (Version.number, bulk.size_of(Version.weights, Version.tested, Version.trial)),
        (UndoStep.id, literal(0)),
        (Skip.digest, literal(0)),
    ):
        own = key.class_.classifier_id == classifier.id
        yield from bulk.delete_in_steps(database, key, size, own)
    yield from labelled_texts.purge(database, classifier.tenant)
    yield from job_files.purge(database, classifier.tenant)
    with database.step(urgent=True) as session:
        session.execute(delete(Classifier).filter_by(id=classifier.id))
    database.empty_journal()


def purge(database: Database, tenant: str) -> None:
    """Delete the texts and files that an edit has just left unused."""
    with suppress(UnavailableError):  # A worker's sweep will do it.
        sum(labelled_texts.purge(database, tenant))
        sum(job_files.purge(database, tenant))


def sweep(database: Database, settings: Settings) -> Iterator[int]:
    """Delete all that has expired or was left hidden, a little at each step."""
    with database.write(urgent=True) as session:
        jobs.disown_old_jobs(session, settings)
        hidden = select(Classifier).where(Classifier.name.startswith(HIDDEN))
        abandoned = session.scalars(hidden.where(text_changes.lease_is_free())).all()
    yield from log_erasing.expire(database)
    for classifier in abandoned:
        yield from purge_classifier(database, classifier)
    yield from job_files.purge(database)
    yield from labelled_texts.purge(database)
    yield from text_changes.finish_abandoned(database)
