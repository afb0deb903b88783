"""Change, list and delete classifiers."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from handful.core.errors import InputError
from handful.core.options import Options, check_options
from handful.service.domain.commands import ClassifierChange
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import ClassifierRecord, PageRecord
from handful.service.domain.target import Target
from handful.service.errors import NotFoundError, UnavailableError
from handful.service.ops.settings import Settings
from handful.service.serving.mirror import Mirror
from handful.service.serving.models import Models
from handful.service.serving.versions import LoadedVersions
from handful.service.storage import checkpoints, log, promotion, removal, shares
from handful.service.storage.classifiers import describe, find, lock, page, revise
from handful.service.storage.database import Database
from handful.service.storage.jobs import find_job, queue_build
from handful.service.storage.tables import Version


@dataclass(frozen=True)
class Classifiers:
    database: Database
    models: Models
    mirror: Mirror
    loaded: LoadedVersions
    settings: Settings
    deliver: Deliver

    def change(self, target: Target, change: ClassifierChange) -> ClassifierRecord:
        if change.model is not None:
            with suppress(InputError):  # Loading it takes seconds, so not under the lock.
                self.models.named(change.model)
        with self.database.change() as session:
            classifier = lock(session, target)
            if change.version == "latest":
                classifier.pinned_version = None
            elif change.version is not None:
                if session.get(Version, (classifier.id, change.version)) is None:
                    raise InputError(
                        f"version: there is no version {change.version}. "
                        f"GET /v1/classifiers/{target.name}/versions lists them."
                    )
                classifier.pinned_version = change.version
            if change.promote:
                promotion.choose_policy(session, classifier, change.promote)
            if change.clean not in (None, Options(**classifier.options).clean):
                classifier.options = {**classifier.options, "clean": change.clean}
                classifier.edited = True
                queue_build(session, classifier, self.settings)
            if change.model is not None:
                named = self.models.named(change.model)
                check_options(named.model, Options(**classifier.options))
                checkpoints.keep(session, named.checkpoint)
                classifier.model, classifier.checkpoint = named.name, named.checkpoint.hash
                classifier.edited = True
                queue_build(session, classifier, self.settings)
            if change.log:
                log.choose(classifier, None if change.log == "off" else change.log)
            shares.change(session, classifier, change.label_shares, change.thresholds)
            record = revise(session, classifier)
        return self._start_build(record)

    def show(self, target: Target) -> ClassifierRecord:
        with self.database.read() as session:
            record = describe(session, find(session, target))
        self.mirror.poll()  # Whoever is told of a version can predict with it here at once.
        return record

    def read_columns(self, target: Target) -> dict[str, Any] | None:
        with self.database.read() as session:
            return find(session, target).read_columns

    def show_if_built(self, target: Target, job_id: str) -> ClassifierRecord | None:
        """None while that build is unfinished."""
        try:
            with self.database.read() as session:
                job, _ = find_job(session, target.tenant, job_id)
        except NotFoundError:
            raise NotFoundError(f"{target.name!r} was deleted while it was adapting.") from None
        return None if job.finished_at is None else self.show(target)

    def page(self, tenant: str, cursor: str | None, limit: int) -> PageRecord[ClassifierRecord]:
        with self.database.read() as session:
            return page(session, tenant, cursor, limit)

    def delete(self, target: Target) -> None:
        """Its examples, versions and jobs go too, so no build can publish."""
        with self.database.change(urgent=True) as session:
            removal.hide(session, classifier := lock(session, target))
        self.loaded.forget(classifier.id)
        with suppress(UnavailableError):  # A worker's sweep will finish it.
            sum(removal.purge_classifier(self.database, classifier))

    def _start_build(self, record: ClassifierRecord) -> ClassifierRecord:
        if record.status == "adapting":
            self.deliver(record.job)
        return record
