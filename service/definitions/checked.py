"""Check a definition, and compare it with the classifier that it is for."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sqlalchemy.orm import Session

from handful.core.checks import checked_options
from handful.core.data.ranking import made_up_id
from handful.core.data.tokens import Text, digest
from handful.core.errors import CheckpointError, InputError
from handful.core.options import Options, check_options
from handful.core.saved.checks import open_held_out, open_weights
from handful.core.saved.folder import Saved
from handful.service.classifiers import (
    ClassifierRow,
    OptionFields,
    Target,
    check_question_free,
    check_teacher,
)
from handful.service.definitions.dry_runs import Changes
from handful.service.definitions.parsed import ParsedDefinition, check_definition
from handful.service.definitions.replacement import Replacement
from handful.service.definitions.settings import column_names, with_effects
from handful.service.examples import Staged, text_of
from handful.service.models import Models, NamedModel, tokenise
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import ConflictError
from handful.service.platform.settings import Settings
from handful.service.texts import Addition, NewText

Taken = Literal["refuse", "replace", "prune"]
"""What to do if the name is taken. `prune` also removes what no definition gave."""


@dataclass(frozen=True, eq=False)
class CheckedDefinition:
    """A definition that has been checked."""

    target: Target
    definition: ParsedDefinition
    taken: Taken
    model: NamedModel
    options: Options
    digest: str
    known: dict[int, Text] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        target: Target,
        definition: ParsedDefinition,
        taken: Taken,
        models: Models,
        settings: Settings,
    ) -> "CheckedDefinition":
        if definition.name not in (None, target.name):
            raise InputError(ErrorCode.name_mismatch(field="name"))
        check_definition(definition, settings)
        check_teacher(definition.teacher, target.tenant, settings)
        if definition.saved:
            named = check_sent(definition.saved, models, settings)
        else:
            named = models.named(definition.model)
        options = checked_options(named.outline, definition.options)
        if options.long_text == "reject":
            tokenise("examples", definition.examples, named.model, options)
        return cls(target, definition, taken, named, options, _digest(definition, options))

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "checkpoint": self.model.checkpoint.hash,
            "options": asdict(self.options),
            "request_digest": self.digest,
            "edited": False,
            "reader": self.definition.reader,
            "notes": list(self.definition.notes),
        }

    def repeats(self, classifier: ClassifierRow) -> bool:
        """Whether the classifier is made from this request, but perhaps for its settings."""
        if self.taken == "refuse" and classifier.request_digest not in self._digests():
            raise ConflictError(ErrorCode.name_taken(field="name", classifier=classifier.name))
        alike = _but_settings(classifier.request_digest) == _but_settings(self.digest)
        in_doubt = classifier.edited or self.definition.thresholds or self.taken == "prune"
        return self.taken == "refuse" or (alike and not in_doubt)

    def _digests(self) -> Iterator[str]:
        """A classifier may have been stored from this very request under another default."""
        yield self.digest
        if self.definition.reads_by_default:
            yield _digest(self.definition, replace(self.options, long_text="truncate"))

    def plan(self, session: Session, classifier: ClassifierRow, staged: Staged) -> Replacement:
        prune = self.taken == "prune"
        if asked := self.definition.question:
            check_question_free(session, self.target.tenant, self.target.name, asked.question)
        elif (
            classifier.question
            and self.options.multi_label
            and "question" not in self.definition.settings
        ):
            raise InputError(ErrorCode.question_multi_label(field="multi_label"))
        return Replacement.plan(
            session, classifier, self.definition, staged, self.known, prune=prune
        )

    def settings(self, classifier: ClassifierRow, before: Mapping[str, Any]) -> dict[str, Any]:
        """Those that it gives, in the form of `before`, which is what `settings_set` found."""
        definition, options = self.definition, asdict(self.options)
        given = {name: options[name] for name in OptionFields.model_fields}
        given |= {"model": self.model.name, "reader": definition.reader}
        given["labels"] = list(definition.scale)
        if definition.read_columns:
            given["read_columns"] = column_names(definition.read_columns)
        if asked := definition.question:
            given |= {"question": asked.question.stored, "question_labels": dict(asked.labels)}
        return with_effects(classifier, before, given | dict(definition.settings))

    def addition(self, session: Session, classifier: ClassifierRow) -> Addition | None:
        """Stored texts stay, since a definition holds only a sample."""
        if not self.definition.texts:
            return None
        return Addition.of(session, classifier, list(_with_ids(self.definition)))

    def changes(
        self, classifier: ClassifierRow, plan: Replacement, addition: Addition | None
    ) -> Changes:
        before = asdict(Options(**classifier.options)) | {
            "model": classifier.model,
            "checkpoint": classifier.checkpoint,
            "reader": classifier.reader,
        }
        after = asdict(self.options) | self.columns
        options = [name for name, value in before.items() if after[name] != value]
        if "ordered" not in options and plan.reorders(classifier):
            options.append("labels")
        if (
            asked := self.definition.question
        ) and asked.question.digest != classifier.question_digest:
            options.append("question")
        changes = replace(plan.describe(), texts=len(addition.rows) if addition else 0)
        if options == ["checkpoint"] and not (changes.need_a_build or self.definition.saved):
            return changes  # A newer checkpoint under the model's name is no difference in itself.
        return replace(changes, options=options)


def _with_ids(definition: ParsedDefinition) -> Iterator[NewText]:
    """The same ids each time, so that the same definition adds no text twice."""
    copies, named = Counter[int](), {x.id for x in definition.texts}
    for text in definition.texts:
        public_id, key = text.id, digest(text_of(text))
        while not public_id or (not text.id and public_id in named):
            copies[key] += 1
            public_id = made_up_id(key, copies[key])
        yield text.model_copy(update={"id": public_id})


def _digest(definition: ParsedDefinition, options: Options) -> str:
    """Stored digests must stay valid, so what a release adds counts only where it is used."""
    rows = sorted(
        (x.text, x.text_pair or "", x.labels, x.out_of_scope, x.id or "", *[True] * x.correction)
        + (False, True) * x.picked
        + (False, False, True) * (x.source == "teacher")
        for x in definition.examples
    )
    used = {
        k: x
        for k, x in asdict(options).items()
        if k != "name_symbols" and (x or not ("clean" in k or k == "fields"))
    }
    if used.pop("ordered"):
        used["ordered"] = definition.scale
    content = [definition.model, used, definition.descriptions, rows]
    if definition.labels or definition.texts:
        content += [
            sorted(set(definition.labels)),
            sorted(_hash(x.model_dump()) for x in definition.texts),
        ]
    if definition.thresholds:
        weights = hashlib.sha256(definition.saved.weights if definition.saved else b"").hexdigest()
        content += [definition.thresholds, weights]
    if asked := definition.question:
        content += [asked.question.digest, asked.labels]
    content += ["no reader"] * (not definition.reader)
    content += [definition.teacher.model_dump()] if definition.teacher else []
    digest = _hash(content)
    given = definition.label_shares
    digest += "" if given in ("even", "auto") else f".{_hash(given)}"
    settings = {k: x for k, x in definition.settings.items() if x is not None and k != "teacher"}
    return f"{digest}.{_hash(settings)}" if settings else digest


def _but_settings(digest: str) -> str:
    """Equal for requests that need the same build."""
    return digest.partition(".")[0]


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def check_sent(saved: Saved, models: Models, settings: Settings) -> NamedModel:
    """Its model. No checkpoint is taken from a request, since one names a backbone to download."""
    manifest = saved.manifest
    if (named := models.holding(manifest.checkpoint, manifest.model)) is None:
        raise ConflictError(ErrorCode.checkpoint_unknown(checkpoint=manifest.checkpoint[:12]))
    check_options(named.model, manifest.options)
    try:
        open_weights(saved, named.model)
        open_held_out(saved, settings.max_examples)
    except CheckpointError as error:
        raise InputError(ErrorCode.saved_invalid(field="file", cause=error.message)) from error
    return named
