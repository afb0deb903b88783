"""Create, replace, change, list and delete classifiers. Each use case is one transaction."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import delete
from sqlalchemy.orm import Session

from handful.core.classifier.shares import check_shares
from handful.core.errors import InputError
from handful.core.options import Options, check_options, token_limit
from handful.service.domain import limits
from handful.service.domain.commands import ClassifierChange, Definition
from handful.service.domain.jobs import Deliver
from handful.service.domain.records import ClassifierRecord, PageRecord
from handful.service.domain.target import Target
from handful.service.errors import ChangedError, ConflictError, NotFoundError
from handful.service.ops.settings import Settings
from handful.service.serving.mirror import Mirror
from handful.service.serving.models import Models, NamedModel
from handful.service.serving.tokenising import tokenise
from handful.service.serving.versions import LoadedVersions
from handful.service.storage import checkpoints, examples, log, promotion, sent, shares, texts
from handful.service.storage.classifiers import describe, find, lock, page, revise
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.jobs import find_job, queue_build
from handful.service.storage.tables import Classifier, Job, Tenant, Version, new_id
from handful.service.usecases.saved import check_sent


@dataclass(frozen=True)
class Classifiers:
    database: Database
    models: Models
    mirror: Mirror
    loaded: LoadedVersions
    settings: Settings
    deliver: Deliver

    def define(
        self, target: Target, definition: Definition, taken: Literal["refuse", "replace"]
    ) -> tuple[ClassifierRecord, bool]:
        """The classifier, and whether it is new. Repeating a request changes nothing."""
        named, options = self._check(target, definition)
        digest = _digest(definition, options)
        settled = {
            "model": named.name,
            "checkpoint": named.checkpoint.hash,
            "options": asdict(options),
            "request_digest": digest,
            "edited": False,
            "notes": list(definition.notes),
        }
        with self.database.change(erases=taken == "replace") as session:
            insert_if_absent(session, Tenant, name=target.tenant)
            checkpoints.keep(session, named.checkpoint)
            classifier, new = _insert_or_lock(session, target, settled)
            repeated = not new and classifier.request_digest == digest
            if not new and not repeated and taken == "refuse":
                raise ConflictError(
                    f"name: {target.name!r} is taken by a classifier made from another request. "
                    f"Choose another name, or replace it with PUT /v1/classifiers/{target.name}."
                )
            alike = not new and _but_shares(classifier.request_digest) == _but_shares(digest)
            if alike and (taken == "refuse" or not (classifier.edited or definition.thresholds)):
                if session.get_one(Job, classifier.job).error:
                    queue_build(session, classifier, self.settings)
                    if not classifier.edited:
                        sent.attach(session, classifier, definition.saved)
                classifier.request_digest = digest
                changed = taken == "replace" and shares.choose(
                    session, classifier, definition.label_shares
                )
                record = (revise if changed else describe)(session, classifier)
            else:
                for column, value in settled.items():
                    setattr(classifier, column, value)
                queue_build(session, classifier, self.settings)
                sent.attach(session, classifier, definition.saved)
                _set_thresholds(classifier, definition.thresholds)
                examples.remove_all(session, classifier.id)
                examples.add(session, classifier.id, definition.examples)
                examples.declare_labels(session, classifier.id, set(definition.labels))
                examples.drop_unused_labels(session, classifier.id)
                examples.describe_labels(session, classifier.id, definition.descriptions)
                if definition.texts:  # Those stored stay, since a definition holds only a sample.
                    texts.add(session, classifier, definition.texts, append=False)
                    limits.check_text_total(texts.count(session, classifier.id), self.settings)
                shares.choose(session, classifier, definition.label_shares)
                record = revise(session, classifier)
        return self._start_build(record), new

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
            _set_thresholds(classifier, change.thresholds)
            reshared = change.label_shares is not None and shares.choose(
                session, classifier, change.label_shares
            )
            if "target_precision" in change.thresholds and not reshared:
                shares.update_all_thresholds(session, classifier)
            record = revise(session, classifier)
        return self._start_build(record)

    def show(self, target: Target) -> ClassifierRecord:
        with self.database.read() as session:
            record = describe(session, find(session, target))
        self.mirror.poll()  # Whoever is told of a version can predict with it here at once.
        return record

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
        with self.database.change(erases=True, urgent=True) as session:
            classifier_id = lock(session, target).id
            session.execute(delete(Classifier).filter_by(id=classifier_id))
        self.loaded.forget(classifier_id)

    def _start_build(self, record: ClassifierRecord) -> ClassifierRecord:
        if record.status == "adapting":
            self.deliver(record.job)
        return record

    def _check(self, target: Target, definition: Definition) -> tuple[NamedModel, Options]:
        if definition.name not in (None, target.name):
            raise InputError("name: it differs from the name in the path. Leave it out.")
        limits.check_examples(definition.examples, definition.options, self.settings)
        limits.check_new_texts(definition.texts, self.settings)
        for row, name in enumerate(definition.labels):
            limits.check_characters(f"labels[{row}]", name, self.settings.max_label_characters)
        taught = {name for example in definition.examples for name in example.labels}
        labels = taught | set(definition.labels)
        limits.check_totals(len(definition.examples), len(labels), self.settings)
        labellings = {x.labels for x in definition.examples if not x.out_of_scope}
        if taught == labels and len(labellings) < 2:
            raise InputError("examples: all have the same labels. Add some that lack each label.")
        for label, description in definition.descriptions.items():
            field = f"descriptions[{label[:60]!r}]"
            if label not in labels:
                raise InputError(f"{field}: no example has this label. Add one, or remove it.")
            limits.check_characters(field, description, self.settings.max_text_characters)
        check_shares(definition.label_shares, labels, texts=True)
        if definition.saved:
            named = check_sent(definition.saved, self.models, self.settings)
        else:
            named = self.models.named(definition.model)
        limit = token_limit(named.model, definition.options)
        options = replace(definition.options, max_tokens=limit)
        check_options(named.model, options)
        if options.long_text == "reject":
            tokenise("examples", definition.examples, named.model, options.for_build())
        return named, options


def _set_thresholds(classifier: Classifier, given: Mapping[str, float | None]) -> None:
    if given.get("min_confidence") is not None or given.get("target_precision") is not None:
        classifier.min_confidence = classifier.target_precision = None  # Each replaces the other.
    for name, value in given.items():
        setattr(classifier, name, value)


def _insert_or_lock(
    session: Session, target: Target, values: dict[str, object]
) -> tuple[Classifier, bool]:
    while True:
        identity = {"id": new_id(), "tenant": target.tenant, "name": target.name}
        if insert_if_absent(session, Classifier, **identity, **values):
            if target.if_match is not None:
                raise ChangedError("If-Match: the classifier no longer exists.")
            return find(session, target), True
        try:
            return lock(session, target), False
        except NotFoundError:
            continue  # Deleted between the two statements, so the name is free again.


def _digest(definition: Definition, options: Options) -> str:
    """Stored digests must stay valid, so what a release adds counts only where it is used."""
    rows = sorted(
        (x.text, x.text_pair or "", x.labels, x.out_of_scope, x.id or "", *[True] * x.correction)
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
    return digest if given == "even" else f"{digest}.{_hash(given)}"


def _but_shares(digest: str) -> str:
    """Equal for requests that need the same build."""
    return digest.partition(".")[0]


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
