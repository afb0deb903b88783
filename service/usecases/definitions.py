"""Create a classifier from a definition, or bring one into line with it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import exc
from sqlalchemy.orm import Session

from handful.core.data.ranking import made_up_id
from handful.core.data.tokens import Text, digest
from handful.core.errors import InputError
from handful.core.options import Options, check_options, token_limit
from handful.service.domain import limits
from handful.service.domain.commands import Definition, NewText
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import Changes, ClassifierRecord
from handful.service.domain.target import Target
from handful.service.errors import ChangedError, ConflictError, NotFoundError, UnavailableError
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models, NamedModel
from handful.service.serving.tokenising import tokenise
from handful.service.storage import checkpoints, removal, sent, shares, text_changes
from handful.service.storage.classifiers import check_match, describe, find, lock, revise
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.jobs import queue_build
from handful.service.storage.labelled_texts import Staged, staging, text_of
from handful.service.storage.replacement import Replacement
from handful.service.storage.tables import HIDDEN, Classifier, Job, Tenant, new_id
from handful.service.storage.text_additions import Addition
from handful.service.usecases.saved import check_sent

Taken = Literal["refuse", "replace", "prune"]
"""What to do if the name is taken. `prune` also removes what no definition gave."""


class OvertakenError(Exception):
    """Another request has taken the name, or freed it, since this one looked."""


@dataclass(frozen=True)
class Defined:
    record: ClassifierRecord
    new: bool
    changes: Changes


@dataclass(frozen=True, eq=False)
class Request:
    """A definition that has been checked."""

    target: Target
    definition: Definition
    taken: Taken
    model: NamedModel
    options: Options
    digest: str
    known: dict[int, Text] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "checkpoint": self.model.checkpoint.hash,
            "options": asdict(self.options),
            "request_digest": self.digest,
            "edited": False,
            "notes": list(self.definition.notes),
        }

    def repeats(self, classifier: Classifier) -> bool:
        """Whether the classifier is made from this request, but perhaps for its shares."""
        if self.taken == "refuse" and classifier.request_digest != self.digest:
            raise ConflictError(
                f"name: {classifier.name!r} is taken by a classifier made from another request. "
                f"Choose another name, or replace it with PUT /v1/classifiers/{classifier.name}."
            )
        alike = _but_shares(classifier.request_digest) == _but_shares(self.digest)
        in_doubt = classifier.edited or self.definition.thresholds or self.taken == "prune"
        return self.taken == "refuse" or (alike and not in_doubt)

    def plan(self, session: Session, classifier: Classifier, staged: Staged) -> Replacement:
        prune = self.taken == "prune"
        return Replacement.plan(
            session, classifier, self.definition, staged, self.known, prune=prune
        )

    def addition(self, session: Session, classifier: Classifier) -> Addition | None:
        """Stored texts stay, since a definition holds only a sample."""
        if not self.definition.texts:
            return None
        given = list(_with_ids(self.definition))
        return Addition.of(session, classifier, lambda: given)

    def changes(
        self, classifier: Classifier, plan: Replacement, addition: Addition | None
    ) -> Changes:
        before = asdict(Options(**classifier.options)) | {
            "model": classifier.model,
            "checkpoint": classifier.checkpoint,
        }
        after = asdict(self.options) | self.columns
        options = [name for name, value in before.items() if after[name] != value]
        return replace(
            plan.describe(), options=options, texts=len(addition.rows) if addition else 0
        )


@dataclass(frozen=True)
class Definitions:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def define(self, target: Target, definition: Definition, taken: Taken) -> Defined:
        """Repeating a request changes nothing."""
        request = self._check(target, definition, taken)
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
        request = self._check(target, definition, taken)
        with self.database.read() as session:
            existing = _existing(session, target)
            classifier = existing or Classifier(id=new_id(), text_count=0, **request.columns)
            if existing and request.repeats(existing):
                changes = _unchanged(definition)
            else:
                plan, addition = self._plan(session, request, classifier, Staged())
                changes = request.changes(classifier, plan, addition)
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
        return Defined(record, False, _unchanged(definition))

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

    def _check(self, target: Target, definition: Definition, taken: Taken) -> Request:
        if definition.name not in (None, target.name):
            raise InputError("name: it differs from the name in the path. Leave it out.")
        limits.check_definition(definition, self.settings)
        if definition.saved:
            named = check_sent(definition.saved, self.models, self.settings)
        else:
            named = self.models.named(definition.model)
        limit = token_limit(named.model, definition.options)
        options = replace(definition.options, max_tokens=limit)
        check_options(named.model, options)
        if options.long_text == "reject":
            tokenise("examples", definition.examples, named.model, options.for_build())
        return Request(target, definition, taken, named, options, _digest(definition, options))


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


def _with_ids(definition: Definition) -> Iterator[NewText]:
    """The same ids each time, so that the same definition adds no text twice."""
    copies, named = Counter[int](), {x.id for x in definition.texts}
    for text in definition.texts:
        public_id, key = text.id, digest(text_of(text))
        while not public_id or (not text.id and public_id in named):
            copies[key] += 1
            public_id = made_up_id(key, copies[key])
        yield replace(text, id=public_id)


def _unchanged(definition: Definition) -> Changes:
    return Changes(unchanged=len(definition.examples))


def _digest(definition: Definition, options: Options) -> str:
    """Stored digests must stay valid, so what a release adds counts only where it is used."""
    rows = sorted(
        (x.text, x.text_pair or "", x.labels, x.out_of_scope, x.id or "", *[True] * x.correction)
        + (False, True) * x.picked
        for x in definition.examples
    )
    used = {k: x for k, x in asdict(options).items() if x or k not in ("clean", "name_symbols")}
    content = [definition.model, used, definition.descriptions, rows]
    if definition.labels or definition.texts:
        content += [
            sorted(set(definition.labels)),
            sorted(_hash(asdict(x)) for x in definition.texts),
        ]
    if definition.thresholds:
        weights = hashlib.sha256(definition.saved.weights if definition.saved else b"").hexdigest()
        content += [definition.thresholds, weights]
    digest = _hash(content)
    given = definition.label_shares
    return digest if given in ("even", "auto") else f"{digest}.{_hash(given)}"


def _but_shares(digest: str) -> str:
    """Equal for requests that need the same build."""
    return digest.partition(".")[0]


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
