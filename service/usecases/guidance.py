"""Suggest which stored texts to label next."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.service.domain.commands import SuggestStored
from handful.service.domain.records import SuggestionRecord, SuggestionsRecord
from handful.service.domain.target import Target, no_version
from handful.service.serving.models import Models
from handful.service.serving.pools import Holdings, predict_here, still_reading
from handful.service.serving.versions import LoadedVersions
from handful.service.storage import example_edits, texts
from handful.service.storage.classifiers import find, find_version, lock, rules_of
from handful.service.storage.database import Database
from handful.service.storage.labels import find_label
from handful.service.storage.samples import Sampled
from handful.service.usecases.assessments import SCORES_SHOWN

NONE_LEFT = "Every stored text is labelled, skipped or in hand."


@dataclass(frozen=True)
class Guidance:
    database: Database
    models: Models
    versions: LoadedVersions

    def suggest(self, target: Target, command: SuggestStored) -> SuggestionsRecord:
        """Texts are chosen by today's examples, even those whose build has not ended."""
        with self.database.read() as session:
            classifier = find(session, target)
            version = find_version(session, classifier, command.version)
            rules = replace(rules_of(classifier, version), top_k=SCORES_SHOWN)
            if command.label is not None:
                find_label(session, classifier, command.label)
            if not texts.count(session, classifier.id):
                raise InputError(
                    "inputs: required, since the classifier has no stored texts. Send some, or "
                    f"store them with POST /v1/classifiers/{target.name}/texts."
                )
            held = Holdings.read(session, self.models, classifier)
        held.check_embedded()
        rows = [*held.sample, *held.spare]
        if not (free := _open_rows(rows, held.labelled, set(command.exclude))):
            if not held.whole:
                raise still_reading(target.name)
            return SuggestionsRecord(version.number, [], [NONE_LEFT])
        pool = held.pool(self.models, rows)
        picks = pool.suggest(free, command.count, held.shares, command.label)
        picked = [rows[x.row].digest for x in picks if x.reason != "random"]
        with self.database.write() as session:
            lock(session, target)
            example_edits.note_suggested(session, classifier.id, picked)
            if drawn := [rows[x.row].rank for x in picks if x.reason == "random"]:
                texts.draw(session, classifier.id, max(drawn))

        by_id = {rows[pick.row].id: pick for pick in picks}
        with self.database.read() as session:
            chosen = texts.by_id(session, list(by_id))
        if (loaded := self.versions.get(classifier.id, version.number)) is None:
            raise no_version(target.name, version.number)
        inputs = [Text(x.text, x.text_pair) for x in chosen]
        predictions = predict_here(loaded, inputs, rules) if inputs else []
        found = [
            SuggestionRecord(
                index=index,
                text=text.text,
                text_pair=text.text_pair,
                prediction=prediction,
                id=text.public_id,
                reason=(pick := by_id[text.id]).reason,
                suggested=prediction.label if pick.label is None else pool.labels[pick.label],
            )
            for index, (text, prediction) in enumerate(zip(chosen, predictions, strict=True))
        ]
        return SuggestionsRecord(version.number, found, [])


def _open_rows(
    rows: Sequence[Sampled], labelled: Collection[int], in_hand: Collection[str]
) -> list[int]:
    """The first copy of each text that nobody has seen to."""
    closed = {*labelled, *(x.digest for x in rows if x.skipped or x.public_id in in_hand)}
    first: dict[int, int] = {}
    for row, text in enumerate(rows):
        if text.digest not in closed:
            first.setdefault(text.digest, row)
    return list(first.values())
