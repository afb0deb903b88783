"""Check a definition, and compare it with the classifier that it is for."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sqlalchemy.orm import Session

from handful.core.data.ranking import made_up_id
from handful.core.data.tokens import Text, digest
from handful.core.errors import InputError
from handful.core.options import Options, check_options, token_limit
from handful.service.domain import limits
from handful.service.domain.commands import Definition, NewText
from handful.service.domain.records import Changes
from handful.service.domain.target import Target
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models, NamedModel
from handful.service.serving.tokenising import tokenise
from handful.service.storage.labelled_texts import Staged, text_of
from handful.service.storage.replacement import Replacement
from handful.service.storage.tables import Classifier
from handful.service.storage.text_additions import Addition
from handful.service.usecases.saved import check_sent

Taken = Literal["refuse", "replace", "prune"]
"""What to do if the name is taken. `prune` also removes what no definition gave."""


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

    @classmethod
    def checked(
        cls,
        target: Target,
        definition: Definition,
        taken: Taken,
        models: Models,
        settings: Settings,
    ) -> "Request":
        if definition.name not in (None, target.name):
            raise InputError("name: it differs from the name in the path. Leave it out.")
        limits.check_definition(definition, settings)
        if definition.saved:
            named = check_sent(definition.saved, models, settings)
        else:
            named = models.named(definition.model)
        limit = token_limit(named.model, definition.options)
        options = replace(definition.options, max_tokens=limit)
        check_options(named.model, options)
        if options.long_text == "reject":
            tokenise("examples", definition.examples, named.model, options.for_build())
        return cls(target, definition, taken, named, options, _digest(definition, options))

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


def _with_ids(definition: Definition) -> Iterator[NewText]:
    """The same ids each time, so that the same definition adds no text twice."""
    copies, named = Counter[int](), {x.id for x in definition.texts}
    for text in definition.texts:
        public_id, key = text.id, digest(text_of(text))
        while not public_id or (not text.id and public_id in named):
            copies[key] += 1
            public_id = made_up_id(key, copies[key])
        yield replace(text, id=public_id)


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
