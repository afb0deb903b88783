"""Stop a build that a newer one makes pointless."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import owner_of
from handful.service.jobs import Job, finish
from handful.service.platform.codes import ErrorCode

# A shorter time says too little about the rest.
MEASURED_SECONDS = 0.5
# A build this near its end just finishes.
SHORT_SECONDS, NEARLY_DONE = 5.0, 0.8


def should_supersede(share: float, seconds: float, lost_seconds: float) -> bool:
    """`lost_seconds` went on the builds that this one superseded. No more than one build's time
    is thrown away for a version, so a stream of edits cannot put it off for ever."""
    if seconds < MEASURED_SECONDS or not 0 < share < NEARLY_DONE:
        return False
    whole = seconds / share
    return whole - seconds > SHORT_SECONDS and lost_seconds + seconds < whole


def supersede_if_stale(session: Session, job: Job) -> None:
    """Whoever waits for the job then follows the classifier's newest build."""
    if (classifier := owner_of(session, job)).job == job.id:
        return
    newest = session.get_one(Job, classifier.job)
    earlier = (Job.classifier_id == classifier.id) & (Job.successor == job.id)
    lost = session.scalar(select(func.sum(Job.seconds)).where(earlier)) or 0
    if newest.status == "succeeded" or (
        newest.active and should_supersede(job.progress, job.seconds, lost)
    ):
        session.execute(update(Job).where(earlier).values(successor=newest.id))
        job.successor = newest.id
        finish(job, "cancelled", ErrorCode.build_superseded())
