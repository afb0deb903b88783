"""A saved classifier that was sent, kept beside its build's job until that has made a version."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.saved.folder import Saved
from handful.core.saved.manifest import Manifest
from handful.service.classifiers import ClassifierRow
from handful.service.jobs import Job, WorkbookBlock, job_files

SENT_AT = "sent_at_revision"
"""In a job's details. An edit that comes later shares the job, but must be built."""
UNLEARNED = "unlearned"


def attach(
    session: Session,
    classifier: ClassifierRow,
    saved: Saved | None,
    unlearned: Collection[int] = (),
) -> None:
    """To the build that has just been queued, in place of any that it had.

    `unlearned` are the ids of examples that the classifier keeps, and that the weights never saw.
    """
    job = session.get_one(Job, classifier.job)
    if SENT_AT in job.details:
        job_files.erase(session, job.id)
    if saved is None:
        return
    job.details = {SENT_AT: classifier.content_revision, UNLEARNED: list(unlearned)}
    # Its texts are stored as examples and texts, where they can be erased.
    manifest = saved.changed(examples=[], texts=[], warnings=[], targets=None).manifest
    for number, part in enumerate(
        (manifest.model_dump_json().encode(), saved.weights, saved.held_out)
    ):
        session.add(WorkbookBlock(job_id=job.id, number=number, content=part))


def read(session: Session, classifier: ClassifierRow) -> Saved | None:
    job = session.get_one(Job, classifier.job)
    if job.details.get(SENT_AT) != classifier.content_revision:
        return None
    query = select(WorkbookBlock.content).filter_by(job_id=job.id).order_by(WorkbookBlock.number)
    if not (parts := session.scalars(query).all()):
        return None
    return Saved(Manifest.model_validate_json(parts[0]), parts[1], parts[2])


def unlearned(session: Session, classifier: ClassifierRow) -> set[int]:
    return set(session.get_one(Job, classifier.job).details.get(UNLEARNED, ()))
