"""Delete what may be large: it is hidden in one short transaction, and then deleted in many.

The request that hides something also deletes it. `sweep` finishes what a dead process left.
"""

from collections.abc import Iterator

from sqlalchemy import Select, delete, literal, select
from sqlalchemy.orm import Session

from handful.service.audit import expire_audit, forget_names
from handful.service.classifiers import ClassifierRow, StoredText, Version
from handful.service.examples import EMBEDDING_BYTES, edits, labelled_texts
from handful.service.jobs import Job, disown_old_jobs, job_files, shared_jobs
from handful.service.monitoring import LoggedPrediction, erasing
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import HIDDEN
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.texts import Skip, UndoStep, text_changes
from handful.service.versions import test_sets


def hide(session: Session, classifier: ClassifierRow) -> None:
    """Its name is free at once, and no build or upload that is under way can publish."""
    classifier.name, classifier.log_share = HIDDEN + classifier.id, None
    classifier.question = classifier.question_digest = classifier.teacher = None
    classifier.text_writer = classifier.text_lease_expires_at = None
    shared = Job.id.in_(shared_jobs(session, classifier))
    job_files.disown(session, (Job.classifier_id == classifier.id) | shared)


def purge_classifier(database: Database, classifier: ClassifierRow) -> Iterator[int]:
    """One that is hidden, with all that it had."""
    with database.step(urgent=True) as session:
        locked = session.get(ClassifierRow, classifier.id, with_for_update=True)
        if locked is None or not locked.name.startswith(HIDDEN):
            return
        edits.remove(session, classifier)
        test_sets.discard_texts(session, classifier)
    for key, size in (
        (StoredText.id, text_changes.SIZE + EMBEDDING_BYTES),
        (LoggedPrediction.id, erasing.SIZE),
        (Version.number, bulk.size_of(Version.weights, Version.tested, Version.trial)),
        (UndoStep.id, literal(0)),
        (Skip.digest, literal(0)),
    ):
        own = key.class_.classifier_id == classifier.id
        yield from bulk.delete_in_steps(database, key, size, own)
    yield from forget_names(database, classifier.id)
    yield from labelled_texts.purge(database, classifier.tenant)
    yield from job_files.purge(database, classifier.tenant)
    with database.step(urgent=True) as session:
        session.execute(delete(ClassifierRow).filter_by(id=classifier.id))
    database.empty_journal()


def purge_tenant(database: Database, tenant: str) -> Iterator[int]:
    """Delete now what a sweep would of its hidden classifiers, files and labelled texts."""
    with database.read() as session:
        abandoned = session.scalars(_hidden().filter_by(tenant=tenant)).all()
    for classifier in abandoned:
        yield from purge_classifier(database, classifier)
    yield from job_files.purge(database, tenant)
    yield from labelled_texts.purge(database, tenant)


def _hidden() -> Select[ClassifierRow]:
    """Without those that a request is still making."""
    return select(ClassifierRow).where(
        ClassifierRow.name.startswith(HIDDEN), text_changes.lease_is_free()
    )


def sweep(database: Database, settings: Settings) -> Iterator[int]:
    """Delete all that has expired or was left hidden, a little at each step."""
    with database.write(urgent=True) as session:
        disown_old_jobs(session, settings)
        abandoned = session.scalars(_hidden()).all()
    yield from erasing.expire(database)
    for classifier in abandoned:
        yield from purge_classifier(database, classifier)
    yield from job_files.purge(database)
    yield from labelled_texts.purge(database)
    yield from text_changes.finish_abandoned(database)
    yield from expire_audit(database, settings)
