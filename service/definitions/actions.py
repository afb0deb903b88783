"""Create a classifier from a definition, or bring one into line with it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import exc
from sqlalchemy.orm import Session

from handful.service.access import TenantRow
from handful.service.builds import sent
from handful.service.classifiers import (
    ClassifierReply,
    ClassifierRow,
    Target,
    check_match,
    find,
    lock,
    queue_build,
    set_question,
)
from handful.service.definitions import removal
from handful.service.definitions.applying import apply_settings, conclude, shares_change
from handful.service.definitions.checked import CheckedDefinition, Taken
from handful.service.definitions.dry_runs import Changes
from handful.service.definitions.exports import definition_of
from handful.service.definitions.parsed import ParsedDefinition
from handful.service.definitions.replacement import Replacement
from handful.service.definitions.schemas import StoredDefinition
from handful.service.definitions.settings import (
    differences,
    settings_set,
)
from handful.service.examples import (
    Staged,
    labelled_texts,
    staging,
)
from handful.service.jobs import Deliver, Job
from handful.service.models import Models, checkpoints
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import HIDDEN, new_id
from handful.service.platform.database.transactions import Database, insert_if_absent
from handful.service.platform.errors import ChangedError, NotFoundError, UnavailableError
from handful.service.platform.limits import check_text_total
from handful.service.platform.settings import Settings
from handful.service.texts import Addition, text_changes

BLANK = {"text_count": 0, "label_shares": "auto", "promote": "always"}
"""The columns of a classifier on which nothing has been set."""


class NameChangedError(Exception):
    """Another request has taken the name, or freed it, since this one looked."""


@dataclass(frozen=True)
class Defined:
    record: ClassifierReply
    new: bool
    changes: Changes


@dataclass(frozen=True)
class Definitions:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def define(self, target: Target, definition: ParsedDefinition, taken: Taken) -> Defined:
        """Repeating a request changes nothing."""
        request = CheckedDefinition.checked(target, definition, taken, self.models, self.settings)
        while True:
            with suppress(NameChangedError):
                defined = self._define(request)
                if defined.record.status == "adapting":
                    self.deliver(defined.record.job)
                return defined

    def rehearse(
        self, target: Target, definition: ParsedDefinition, taken: Taken
    ) -> tuple[bool, Changes]:
        """Whether `define` would create the classifier, and what it would change."""
        request = CheckedDefinition.checked(target, definition, taken, self.models, self.settings)
        with self.database.read() as session:
            existing = _existing(session, target)
            classifier = existing or ClassifierRow(id=new_id(), **BLANK, **request.columns)
            plan, addition = self._plan(session, request, classifier, Staged())
            changes = request.changes(classifier, plan, addition)
            if existing and request.repeats(existing):  # Then it keeps its checkpoint too.
                changes = replace(changes, options=())
            before = settings_set(session, classifier)
            shares = shares_change(session, classifier, definition.label_shares)
        settings = differences(before, request.settings(classifier, before)) | shares
        if not changes.need_a_build:  # The scale differs only by the levels that people added.
            settings.pop("labels", None)
        return not existing, replace(
            changes, settings=settings, label_shares=bool(existing and shares)
        )

    def show(self, target: Target) -> StoredDefinition:
        with self.database.read() as session:
            return definition_of(session, find(session, target))

    def _define(self, request: CheckedDefinition) -> Defined:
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
                if (owner := session.get(ClassifierRow, planned_for.id)) is None or (
                    owner.name != planned_for.name
                ):
                    raise NameChangedError
                plan, addition = self._plan(session, request, owner, staged)
            stack.enter_context(staging(database, target.tenant, plan.added, staged))
            if addition and change:
                addition.stage(change)
            with database.change() as session:
                classifier = _lock(session, target, owner)
                checkpoints.keep(session, request.model.checkpoint)
                if _revisions(classifier) != _revisions(owner):
                    plan = request.plan(session, classifier, staged)
                    plan.check(request.options, self.settings)
                changes = request.changes(classifier, plan, addition)
                before, job = settings_set(session, classifier), classifier.job
                plan.apply(session, classifier, staged)
                if addition and change:
                    addition.publish(session, classifier, change)
                self._settle(session, request, classifier, plan, changes.need_a_build)
                reply = conclude(session, classifier, before, changes, job)
                defined = Defined(reply, existing is None, changes)
        labelled_texts.purge_unused(database, target.tenant)
        return defined

    def _plan(
        self,
        session: Session,
        request: CheckedDefinition,
        classifier: ClassifierRow,
        staged: Staged,
    ) -> tuple[Replacement, Addition | None]:
        plan, addition = (
            request.plan(session, classifier, staged),
            request.addition(session, classifier),
        )
        plan.check(request.options, self.settings)
        if addition:
            check_text_total(classifier.text_count + addition.growth, self.settings)
        return plan, addition

    def _settle(
        self,
        session: Session,
        request: CheckedDefinition,
        classifier: ClassifierRow,
        plan: Replacement,
        changed: bool,
    ) -> None:
        definition = request.definition
        kept = {} if changed or definition.saved else {"checkpoint": classifier.checkpoint}
        for column, value in (request.columns | kept).items():
            setattr(classifier, column, value)
        if definition.question:
            set_question(session, classifier, definition.question)
        failed = classifier.job and session.get_one(Job, classifier.job).error
        if builds := bool(changed or failed or definition.thresholds):
            queue_build(session, classifier, self.settings)
            sent.attach(session, classifier, definition.saved, [x.answer.id for x in plan.kept])
        apply_settings(session, request, classifier, self.settings, builds=builds)

    def _repeat(self, request: CheckedDefinition) -> Defined:
        with self.database.change() as session:
            try:
                classifier = lock(session, request.target)
            except NotFoundError:
                raise NameChangedError from None
            if not request.repeats(classifier):
                raise NameChangedError
            before, job = settings_set(session, classifier), classifier.job
            if session.get_one(Job, classifier.job).error:
                queue_build(session, classifier, self.settings)
                if not classifier.edited:
                    sent.attach(session, classifier, request.definition.saved)
            classifier.request_digest = request.digest
            if request.taken != "refuse":
                apply_settings(session, request, classifier, self.settings, builds=False)
            return Defined(conclude(session, classifier, before, Changes(), job), False, Changes())

    @contextmanager
    def _draft(self, request: CheckedDefinition) -> Iterator[text_changes.TextChange]:
        """A hidden classifier, which is deleted after the block unless that has named it."""
        key, tenant = new_id(), request.target.tenant
        draft = ClassifierRow(id=key, tenant=tenant, name=HIDDEN + key, **BLANK)
        for column, value in (request.columns | text_changes.new_lease()).items():
            setattr(draft, column, value)
        with self.database.write() as session:
            insert_if_absent(session, TenantRow, name=tenant)
            checkpoints.keep(session, request.model.checkpoint)
            session.add(draft)
        try:
            with text_changes.holding(self.database, draft) as change:
                yield change
        except BaseException:
            with suppress(UnavailableError):  # A worker's sweep will do it.
                sum(removal.purge_classifier(self.database, draft))
            raise


def _revisions(classifier: ClassifierRow) -> tuple[int, int]:
    """A teacher's answers change only the second."""
    return classifier.revision, classifier.example_revision


def _existing(session: Session, target: Target) -> ClassifierRow | None:
    try:
        return check_match(find(session, target), target)
    except NotFoundError:
        if target.if_match is not None:
            raise ChangedError(ErrorCode.etag_gone(field="If-Match")) from None
        return None


def _lock(session: Session, target: Target, owner: ClassifierRow) -> ClassifierRow:
    """The classifier that was planned for. A draft gets its name."""
    locked = session.get(ClassifierRow, owner.id, with_for_update=True)
    if locked is None or locked.name != owner.name:
        raise NameChangedError
    locked.name = target.name
    try:
        session.flush()
    except exc.IntegrityError as error:
        raise NameChangedError from error
    return check_match(locked, target)
