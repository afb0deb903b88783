"""Change a classifier's options and settings, or delete it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.core.options import Options, check_options
from handful.service.classifiers import (
    BoundQuestion,
    ClassifierReply,
    ClassifierRow,
    Labels,
    Target,
    Version,
    check_teacher,
    find,
    lock,
    question_of,
    queue_build,
    revise,
    set_question,
    wording_for,
)
from handful.service.definitions import removal
from handful.service.definitions.ordering import reorder
from handful.service.definitions.schemas import ClassifierChange
from handful.service.definitions.settings import (
    differences,
    record,
    set_plain,
    settings_set,
    with_effects,
)
from handful.service.examples import count_examples_and_labels, read_examples
from handful.service.jobs import Deliver
from handful.service.models import Models, checkpoints, tokenise
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import UnavailableError
from handful.service.platform.settings import Settings
from handful.service.serving import LoadedVersions
from handful.service.versions import change_answering, promotion


@dataclass(frozen=True)
class ClassifierChanges:
    database: Database
    models: Models
    loaded: LoadedVersions
    settings: Settings
    deliver: Deliver

    def change(self, target: Target, change: ClassifierChange) -> ClassifierReply:
        check_teacher(change.teacher, target.tenant, self.settings)
        # Loading a model and reading the examples take seconds, so not under the lock.
        with self.database.read() as session:
            before = find(session, target)
            records = read_examples(session, before) if change.long_text == "reject" else []
        named = None if change.model is None else self.models.named(change.model)
        if named or change.options:
            checkpoint = named.checkpoint.hash if named else before.checkpoint
            options = _changed_options(before, change)
            check_options(self.models.outline(checkpoint), options)
            if examples := [x.example for x in records]:
                tokenise("examples", examples, self.models.by_hash(checkpoint), options)

        given = change.model_fields_set
        with self.database.change() as session:
            classifier = lock(session, target)
            standing = _standing(session, classifier)
            with promotion.announcing(session, classifier, self.settings):
                if change.version:
                    _pin(session, classifier, change.version)
                if change.promote:
                    promotion.choose_policy(session, classifier, change.promote)
            if named:
                checkpoints.keep(session, named.checkpoint)
                classifier.model, classifier.checkpoint = named.name, named.checkpoint.hash
            options = _changed_options(classifier, change)
            reordered = reorder(session, classifier, options.ordered, change.labels, self.settings)
            taught_anew = _change_question(session, classifier, change)
            if change.reader not in (None, classifier.reader):
                classifier.reader, classifier.edited = bool(change.reader), True
                taught_anew = True
            taught_anew = taught_anew and classifier.text_count > 0
            if named or reordered or taught_anew or options != Options(**classifier.options):
                classifier.options, classifier.edited = asdict(options), True
                queue_build(session, classifier, self.settings)
            set_plain(
                classifier,
                with_effects(classifier, settings_set(session, classifier), change.settings),
            )
            classifier.edited |= "teacher" in given
            shares = (change.label_shares or "auto") if "label_shares" in given else None
            serving = session.get(Version, (classifier.id, classifier.serving_version or 0))
            overrides = serving and given & (serving.settings or {}).keys()
            change_answering(session, classifier, shares, change.thresholds)
            changed: dict[str, Any] = differences(standing, _standing(session, classifier))
            if changed or named or overrides:
                record(
                    session,
                    classifier,
                    "classifier.changed",
                    changed | ({"rebuilt": True} if named else {}),
                )
            else:
                audit.unchanged()
            reply = revise(session, classifier)
        if reply.status == "adapting":
            self.deliver(reply.job)
        return reply

    def delete(self, target: Target) -> None:
        """Its examples, versions and jobs go too, so no build can publish."""
        with self.database.change(urgent=True) as session:
            classifier = lock(session, target)
            examples, _ = count_examples_and_labels(session, classifier.id)
            audit.record(
                session,
                classifier,
                "classifier.deleted",
                examples=examples,
                texts=classifier.text_count,
            )
            removal.hide(session, classifier)
        self.loaded.forget(classifier.id)
        with suppress(UnavailableError):  # A worker's sweep will finish it.
            sum(removal.purge_classifier(self.database, classifier))


def _standing(session: Session, classifier: ClassifierRow) -> dict[str, Any]:
    return settings_set(session, classifier) | {"version": classifier.pinned_version or "latest"}


def _changed_options(classifier: ClassifierRow, change: ClassifierChange) -> Options:
    stored = Options(**classifier.options)
    changed = replace(stored, **change.options)
    return changed if changed.method == stored.method else replace(changed, steps=None)


def _change_question(session: Session, classifier: ClassifierRow, change: ClassifierChange) -> bool:
    """Returns whether the reader would now judge other statements."""
    given = change.model_fields_set & {"question", "question_labels"}
    if not given:
        return False
    labels = Labels.read(session, classifier.id)
    before, wording = question_of(classifier, labels), wording_for(classifier, labels)
    question = change.question if "question" in given else before and before.question
    if question is None and change.question_labels:
        raise InputError(ErrorCode.question_required(field="question_labels"))
    if question and classifier.options["multi_label"]:
        raise InputError(ErrorCode.question_multi_label(field="question"))
    named = change.question_labels
    if named is None and before and question and question.digest == before.question.digest:
        named = dict(before.labels)
    bound = BoundQuestion.of(question, named, labels.ids, adds=False) if question else None
    set_question(session, classifier, bound)
    classifier.edited = True
    return wording_for(classifier, labels) != wording


def _pin(session: Session, classifier: ClassifierRow, version: int | Literal["latest"]) -> None:
    if version != "latest" and session.get(Version, (classifier.id, version)) is None:
        raise InputError(
            ErrorCode.version_not_found(
                field="version", version=version, classifier=classifier.name
            )
        )
    classifier.pinned_version = None if version == "latest" else version
