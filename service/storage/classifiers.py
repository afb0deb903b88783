"""Find classifiers and describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handful.service.errors import ChangedError, NotFoundError
from handful.service.replies import ClassifierReply, DescribedLabel, entity_tag
from handful.service.storage.tables import Classifier, ExampleLabel, Job, Label, Version


@dataclass(frozen=True)
class Target:
    """The classifier that a request names."""

    tenant: str
    name: str
    if_match: str | None = None

    def missing(self) -> NotFoundError:
        return NotFoundError(
            f"There is no classifier {self.name!r}. GET /v1/classifiers lists them."
        )


def find(session: Session, target: Target) -> Classifier:
    found = session.scalar(select(Classifier).filter_by(tenant=target.tenant, name=target.name))
    if found is None:
        raise target.missing()
    return found


def lock(session: Session, target: Target) -> Classifier:
    """Find it, and keep every other writer from it until the transaction ends."""
    query = select(Classifier).filter_by(tenant=target.tenant, name=target.name)
    if (found := session.scalar(query.with_for_update())) is None:
        raise target.missing()
    if target.if_match is not None:
        wanted = {tag.strip() for tag in target.if_match.split(",")}
        if not wanted & {"*", entity_tag(found.id, found.revision)}:
            raise ChangedError(
                "If-Match: the classifier has changed since that ETag. Read it again, and repeat "
                "the change if it still applies."
            )
    return found


def describe(session: Session, classifier: Classifier) -> ClassifierReply:
    return describe_all(session, [classifier])[0]


def describe_all(session: Session, classifiers: Sequence[Classifier]) -> list[ClassifierReply]:
    ids = [classifier.id for classifier in classifiers]
    labels: dict[str, list[DescribedLabel]] = {}
    counted = select(Label, func.count()).join(ExampleLabel).where(Label.classifier_id.in_(ids))
    for label, count in session.execute(counted.group_by(Label.id)):
        described = DescribedLabel(name=label.name, examples=count, description=label.description)
        labels.setdefault(label.classifier_id, []).append(described)
    newest = (
        select(Job, Version.warnings)
        .outerjoin(
            Version, (Version.classifier_id == Job.classifier_id) & (Version.number == Job.version)
        )
        .where(Job.id.in_([classifier.job for classifier in classifiers]))
    )
    builds = {job.classifier_id: (job, warnings) for job, warnings in session.execute(newest)}
    replies = []
    for classifier in classifiers:
        job, warnings = builds[classifier.id]
        replies.append(
            ClassifierReply(
                id=classifier.id,
                name=classifier.name,
                status="adapting" if job.active else "failed" if job.error else "ready",
                error=job.error,
                version=classifier.serving_version,
                pinned=classifier.pinned_version is not None,
                model=classifier.model,
                checkpoint=classifier.checkpoint,
                labels=sorted(labels[classifier.id], key=lambda label: label.name),
                warnings=warnings or [],
                job=job.id,
                created_at=classifier.created_at,
                updated_at=classifier.updated_at,
                revision=classifier.revision,
                **classifier.options,
            )
        )
    return replies
