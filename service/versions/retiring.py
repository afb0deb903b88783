"""Delete the versions that an erasure has marked. Writers hold the classifier's lock."""

from collections.abc import Collection

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Version, revise
from handful.service.jobs import Job, shared_jobs
from handful.service.platform.settings import Settings
from handful.service.versions import promotion
from handful.service.versions.shares import refreshing, sample_scores
from handful.service.versions.shares.samples import RandomSamples
from handful.service.versions.shares.settings import follow_evidence


def awaited_job(session: Session, classifier: ClassifierRow, marked: Collection[int]) -> str | None:
    """The build that is to succeed them, or else a job that still reads one of them."""
    in_use = {classifier.serving_version, classifier.latest_version} & {*marked}
    if in_use and session.get_one(Job, classifier.job).active:
        return classifier.job
    active = Job.finished_at.is_(None)
    shared = [key for key, x in shared_jobs(session, classifier, active).items() if x in marked]
    own = select(Job.id).filter_by(classifier_id=classifier.id).where(Job.version.in_(marked))
    return next(iter([*session.scalars(own.where(active)), *shared]), None)


def delete_oldest(
    session: Session, classifier: ClassifierRow, marked: Collection[int], settings: Settings
) -> None:
    """If one of them still serves, the newest other takes over, or else none does."""
    others = select(Version).filter_by(classifier_id=classifier.id, retiring=False)
    left = session.scalars(others.order_by(Version.number.desc())).all()
    classifier.highest_version = max(classifier.highest_version, *marked)
    with promotion.announcing(session, classifier, settings):
        serving = classifier.serving_version
        if serving in marked:
            successor = next(iter([*(x for x in left if not x.held), *left]), None)
            serving = successor.number if successor else None
            if successor:
                successor.held = None
        promotion.hand_over(classifier, marked, serving)
        classifier.latest_version = left[0].number if left else None
    session.execute(delete(Version).filter_by(classifier_id=classifier.id, number=min(marked)))
    if len(marked) == 1:
        refreshing.catch_up(RandomSamples(session, classifier))
    revise(session, classifier)


def forget_reviews(session: Session, classifier: ClassifierRow) -> None:
    """After logged predictions were erased, whose scores a version may have kept."""
    sample_scores.drop_undrawn(RandomSamples(session, classifier))
    follow_evidence(session, classifier)
