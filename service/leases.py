"""A worker's side of a job: claim it, keep it, and publish its result.

Each step locks the classifier and then reads the job, so steps on one job never interleave. The
attempt number is the fence: a worker whose job was taken over or cancelled changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from handful.core.examples import Example
from handful.service.requests import Options
from handful.service.settings import Settings
from handful.service.storage import examples
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier, Job, Version, now
from handful.service.usecases.jobs import finish


@dataclass(frozen=True)
class LabelSnapshot:
    id: int
    name: str
    description: str | None


@dataclass(frozen=True, eq=False)
class Claim:
    """One attempt at a build, and the classifier as it was when the attempt began."""

    job_id: str
    attempt: int
    classifier_id: str
    content_revision: int
    model: str
    checkpoint: str
    options: Options
    examples: Sequence[Example]
    labels: Sequence[LabelSnapshot]
    members: Sequence[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Built:
    weights: bytes
    labels: list[dict[str, object]]
    warnings: list[str]


@dataclass(frozen=True)
class Leases:
    database: Database
    settings: Settings

    def next_due(self) -> str | None:
        """The oldest job that is queued, or whose worker has gone quiet."""
        with self.database.read() as session:
            return session.scalar(select(Job.id).where(_due()).order_by(Job.created_at).limit(1))

    def claim(self, job_id: str) -> Claim | None:
        """None if the job is not due, so delivering it twice does no harm."""
        with self.database.write() as session:
            classifier = _lock_owner(session, job_id)
            job = session.scalar(select(Job).where(Job.id == job_id, _due()))
            if classifier is None or job is None:
                return None
            if job.status == "running":
                job.lost_attempts += 1
            if job.lost_attempts >= self.settings.max_attempts:
                reason = (
                    f"The build was started {job.lost_attempts} times, and each time its worker "
                    "stopped answering. The worker may be short of memory; its log will say."
                )
                finish(job, "failed", reason)
                return None
            job.status, job.attempt, job.lease_expires_at = (
                "running",
                job.attempt + 1,
                self._expiry(),
            )
            return _snapshot(session, classifier, job)

    def renew(self, claim: Claim) -> bool:
        """Whether the job is still this attempt's."""
        with self.database.write() as session:
            if held := _held(session, claim):
                held[1].lease_expires_at = self._expiry()
            return held is not None

    def hand_back(self, claim: Claim) -> None:
        with self.database.write() as session:
            if held := _held(session, claim):
                held[1].status, held[1].lease_expires_at = "queued", None

    def fail(self, claim: Claim, reason: str) -> None:
        with self.database.write() as session:
            if held := _held(session, claim):
                finish(held[1], "failed", reason)

    def publish(self, claim: Claim, built: Built) -> bool:
        """Whether the job was still this attempt's to finish."""
        with self.database.change() as session:
            if (held := _held(session, claim)) is None:
                return False
            classifier, job = held
            latest = session.get(Version, (classifier.id, classifier.latest_version or 0))
            # Another worker may have built these examples, or newer ones, in the meantime.
            if latest is None or latest.content_revision < claim.content_revision:
                self._add_version(session, classifier, claim, built)
            job.version = classifier.latest_version
            finish(job, "succeeded")
            return True

    def _add_version(
        self, session: Session, classifier: Classifier, claim: Claim, built: Built
    ) -> None:
        classifier.latest_version = number = (classifier.latest_version or 0) + 1
        session.add(
            Version(
                classifier_id=classifier.id,
                number=number,
                content_revision=claim.content_revision,
                model=claim.model,
                checkpoint=claim.checkpoint,
                options=claim.options.model_dump(),
                labels=built.labels,
                warnings=built.warnings,
                members=list(claim.members),
                weights=built.weights,
            )
        )
        old = Version.number <= number - self.settings.keep_versions
        unserved = Version.number != classifier.serving_version
        session.execute(delete(Version).filter_by(classifier_id=classifier.id).where(old, unserved))

    def _expiry(self) -> datetime:
        return now() + timedelta(seconds=self.settings.lease_seconds)


def _due() -> ColumnElement[bool]:
    return (Job.status == "queued") | ((Job.status == "running") & (Job.lease_expires_at < now()))


def _lock_owner(session: Session, job_id: str) -> Classifier | None:
    owner = select(Job.classifier_id).filter_by(id=job_id).scalar_subquery()
    return session.scalar(select(Classifier).filter_by(id=owner).with_for_update())


def _held(session: Session, claim: Claim) -> tuple[Classifier, Job] | None:
    classifier, job = _lock_owner(session, claim.job_id), session.get(Job, claim.job_id)
    if classifier and job and job.status == "running" and job.attempt == claim.attempt:
        return classifier, job
    return None


def _snapshot(session: Session, classifier: Classifier, job: Job) -> Claim:
    rows = session.execute(examples.labelled(classifier.id)).all()
    labels = sorted({label for _, label in rows}, key=lambda label: label.name)
    return Claim(
        job_id=job.id,
        attempt=job.attempt,
        classifier_id=classifier.id,
        content_revision=classifier.content_revision,
        model=classifier.model,
        checkpoint=classifier.checkpoint,
        options=Options(**classifier.options),
        examples=[Example(example.text, label.name, example.text_pair) for example, label in rows],
        labels=[LabelSnapshot(label.id, label.name, label.description) for label in labels],
        members=[(example.id, label.id) for example, label in rows],
    )
