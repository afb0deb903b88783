"""Create a classifier from a definition, or bring one into line with it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import exc
from sqlalchemy.orm import Session

from handful.service.domain import limits
from handful.service.domain.commands import Definition
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import Changes, ClassifierRecord
from handful.service.domain.target import Target
from handful.service.errors import ChangedError, NotFoundError, UnavailableError
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models
from handful.service.storage import checkpoints, removal, sent, shares, text_changes
from handful.service.storage.classifiers import check_match, describe, find, lock, revise
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.jobs import queue_build
from handful.service.storage.labelled_texts import Staged, staging
from handful.service.storage.replacement import Replacement
from handful.service.storage.tables import HIDDEN, Classifier, Job, Tenant, new_id
from handful.service.storage.text_additions import Addition
from handful.service.usecases.definition_requests import Request, Taken


class OvertakenError(Exception):
    """Another request has taken the name, or freed it, since this one looked."""


@dataclass(frozen=True)
class Defined:
    record: ClassifierRecord
    new: bool
    changes: Changes


@dataclass(frozen=True)
class Definitions:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def define(self, target: Target, definition: Definition, taken: Taken) -> Defined:
        """Repeating a request changes nothing."""
        request = Request.checked(target, definition, taken, self.models, self.settings)
        while True:
            with suppress(OvertakenError):
                defined = self._define(request)
                if defined.record.status == "adapting":
                    self.deliver(defined.record.job)
                return defined

    def rehearse(
        self, target: Target, definition: Definition, taken: Taken
    ) -> tuple[bool, Changes]:
        """Whether `define` would create the classifier, and what it would change."""
        request = Request.checked(target, definition, taken, self.models, self.settings)
        with self.database.read() as session:
            existing = _existing(session, target)
            classifier = existing or Classifier(id=new_id(), text_count=0, **request.columns)
            plan, addition = self._plan(session, request, classifier, Staged())
            changes = request.changes(classifier, plan, addition)
            if existing and request.repeats(existing):  # Then it keeps its checkpoint too.
                changes = replace(changes, options=())
            differ = bool(existing and shares.differ(session, existing, definition.label_shares))
        return not existing, replace(changes, label_shares=differ)

    def _define(self, request: Request) -> Defined:
        """All that is large is written first, where nobody sees it."""
        target, database = request.target, self.database
        with database.read() as session:
            existing = _existing(session, target)
        if existing and request.repeats(existing):
            return self._repeat(request)
        with ExitStack() as stack:
            change = None
            if existing is None:
                change = stack.enter_context(self._draft(request))
            elif request.definition.texts:
                change = stack.enter_context(text_changes.changing_texts(database, existing))
            planned_for, staged = change.classifier if change else existing, Staged()
            assert planned_for
            with database.read() as session:
                if (owner := session.get(Classifier, planned_for.id)) is None or (
                    owner.name != planned_for.name
                ):
                    raise OvertakenError
                plan, addition = self._plan(session, request, owner, staged)
            stack.enter_context(staging(database, target.tenant, plan.added, staged))
            if addition and change:
                addition.stage(change)
            with database.change() as session:
                classifier = _lock(session, target, owner)
                checkpoints.keep(session, request.model.checkpoint)
                if classifier.revision != owner.revision:
                    plan = request.plan(session, classifier, staged)
                    plan.check(request.options, self.settings)
                changes = request.changes(classifier, plan, addition)
                plan.apply(session, classifier, staged)
                if addition and change:
                    addition.publish(session, classifier, change)
                self._settle(session, request, classifier, plan, changes.need_a_build)
                defined = Defined(revise(session, classifier), existing is None, changes)
        removal.purge(database, target.tenant)
        return defined

    def _plan(
        self, session: Session, request: Request, classifier: Classifier, staged: Staged
    ) -> tuple[Replacement, Addition | None]:
        plan, addition = (
            request.plan(session, classifier, staged),
            request.addition(session, classifier),
        )
        plan.check(request.options, self.settings)
        if addition:
            limits.check_text_total(classifier.text_count + addition.growth, self.settings)
        return plan, addition

    def _settle(
        self,
        session: Session,
        request: Request,
        classifier: Classifier,
        plan: Replacement,
        changed: bool,
    ) -> None:
        definition = request.definition
        for column, value in request.columns.items():
            setattr(classifier, column, value)
        if definition.read_columns:
            classifier.read_columns = dict(definition.read_columns)
        failed = classifier.job and session.get_one(Job, classifier.job).error
        if changed or failed or definition.thresholds:
            queue_build(session, classifier, self.settings)
            sent.attach(session, classifier, definition.saved, [x.answer.id for x in plan.kept])
            shares.define(session, classifier, definition.label_shares, definition.thresholds)
        else:
            shares.choose(session, classifier, definition.label_shares)

    def _repeat(self, request: Request) -> Defined:
        definition = request.definition
        with self.database.change() as session:
            try:
                classifier = lock(session, request.target)
            except NotFoundError:
                raise OvertakenError from None
            if not request.repeats(classifier):
                raise OvertakenError
            if session.get_one(Job, classifier.job).error:
                queue_build(session, classifier, self.settings)
                if not classifier.edited:
                    sent.attach(session, classifier, definition.saved)
            classifier.request_digest = request.digest
            changed = request.taken != "refuse" and shares.choose(
                session, classifier, definition.label_shares
            )
            record = (revise if changed else describe)(session, classifier)
        return Defined(record, False, Changes())

    @contextmanager
    def _draft(self, request: Request) -> Iterator[text_changes.TextChange]:
        """A hidden classifier, which is deleted after the block unless that has named it."""
        key, tenant = new_id(), request.target.tenant
        draft = Classifier(id=key, tenant=tenant, name=HIDDEN + key)
        for column, value in (request.columns | text_changes.new_lease()).items():
            setattr(draft, column, value)
        with self.database.write() as session:
            insert_if_absent(session, Tenant, name=tenant)
            checkpoints.keep(session, request.model.checkpoint)
            session.add(draft)
        try:
            with text_changes.holding(self.database, draft) as change:
                yield change
        except BaseException:
            with suppress(UnavailableError):  # A worker's sweep will do it.
                sum(removal.purge_classifier(self.database, draft))
            raise


def _existing(session: Session, target: Target) -> Classifier | None:
    try:
        return check_match(find(session, target), target)
    except NotFoundError:
        if target.if_match is not None:
            raise ChangedError("If-Match: the classifier no longer exists.") from None
        return None


def _lock(session: Session, target: Target, owner: Classifier) -> Classifier:
    """The classifier that was planned for. A draft gets its name."""
    locked = session.get(Classifier, owner.id, with_for_update=True)
    if locked is None or locked.name != owner.name:
        raise OvertakenError
    locked.name = target.name
    try:
        session.flush()
    except exc.IntegrityError as error:
        raise OvertakenError from error
    return check_match(locked, target)
