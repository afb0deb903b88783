"""Suggest which stored texts to label next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.core.learning.late_labels import Answered, offer_again
from handful.core.trust.suggestions import Pick
from handful.service.classifiers import (
    Target,
    find,
    find_label,
    find_version,
    lock,
    no_version,
    rules_of,
)
from handful.service.examples import Reservations, check_passed_over, edits
from handful.service.models import Models
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.database.transactions import Database
from handful.service.serving import SCORES_SHOWN, LoadedVersions, predict_here, renamed
from handful.service.suggestions.schemas import Suggest, Suggestion, Suggestions
from handful.service.texts import (
    PoolInputs,
    Sampled,
    count_texts,
    draw,
    non_answers,
    still_reading,
    taught_non_answers,
    texts_by_id,
    todays_names,
)


@dataclass(frozen=True)
class StoredSuggester:
    database: Database
    models: Models
    versions: LoadedVersions

    def suggest(self, target: Target, caller: Caller, asked: Suggest) -> Suggestions:
        """Texts are chosen by today's examples, even those whose build has not ended."""
        check_passed_over(caller, asked.exclude)
        while (found := self._suggest(target, caller, asked)) is None:
            pass
        return found

    def _suggest(self, target: Target, caller: Caller, asked: Suggest) -> Suggestions | None:
        """None if another replica has given one of the chosen texts to someone else meanwhile."""
        with self.database.read() as session:
            classifier = find(session, target)
            version = find_version(session, classifier, asked.version)
            rules = replace(rules_of(classifier, version), top_k=SCORES_SHOWN)
            names = todays_names(session, version)
            if asked.label is not None:
                find_label(session, classifier, asked.label)
            if not count_texts(session, classifier.id):
                raise InputError(ErrorCode.inputs_required(field="inputs", classifier=target.name))
            held = PoolInputs.read(session, self.models, classifier)
            rows = [*held.sample, *held.spare]
            silent = non_answers(session, [x.id for x in rows])
            reservations = Reservations(classifier, caller, "texts")
            theirs = reservations.of_others(session)
        if not held.ready:
            raise still_reading(target.name)
        if (loaded := self.versions.get(classifier.id, version.number)) is None:
            raise no_version(target.name, version.number)
        silent = set() if taught_non_answers(loaded.classifier) else silent
        in_hand = set(asked.exclude)
        closed = silent | {x.digest for x in rows if x.public_id in in_hand or str(x.id) in theirs}
        free, older = _open_rows(rows, held.labelled, closed)
        picks: list[Pick] = []
        if free or older:
            pool = held.pool(self.models, rows)
            again = offer_again(pool, older, {x for x in older if rows[x].drawn}, asked.label)
            # They take half of a round, so that new texts keep coming.
            picks = again[: max((asked.count + 1) // 2, asked.count - len(free))]
            picks += pool.suggest(free, asked.count - len(picks), held.shares, asked.label)
        if not picks:
            if not held.whole:
                raise still_reading(target.name)
            return Suggestions(
                classifier=target.name,
                version=version.number,
                suggestions=[],
                warnings=[WarningCode.nothing_to_suggest()],
            )
        picked = [rows[x.row].digest for x in picks if x.reason != "random"]
        with self.database.write() as session:
            if lock(session, target).id != classifier.id:
                return None
            offered = {str(rows[x.row].id) for x in picks}
            if offered & reservations.of_others(session):
                return None
            reservations.take(session, offered, [str(x.id) for x in rows if x.public_id in in_hand])
            edits.note_suggested(session, classifier.id, picked)
            if drawn := [rows[x.row].rank for x in picks if x.reason == "random"]:
                draw(session, classifier.id, max(drawn))

        by_id = {rows[pick.row].id: pick for pick in picks}
        with self.database.read() as session:
            chosen = texts_by_id(session, list(by_id))
        inputs = [Text(x.text, x.text_pair) for x in chosen]
        predictions = (
            [renamed(x, names) for x in predict_here(loaded, inputs, rules)] if inputs else []
        )
        found = [
            Suggestion(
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
        return Suggestions(classifier=target.name, version=version.number, suggestions=found)


def _open_rows(
    rows: Sequence[Sampled], labelled: Mapping[int, Answered], closed: set[int]
) -> tuple[list[int], dict[int, Answered]]:
    """The first copy of each text that nobody has seen to, and of each whose answer is older than
    a label. `closed` are the digests of non-answers, and of texts that someone has in hand."""
    closed = closed | {x.digest for x in rows if x.skipped}
    first: dict[int, int] = {}
    for row, text in enumerate(rows):
        if text.digest not in closed:
            first.setdefault(text.digest, row)
    older = {row: x for key, row in first.items() if (x := labelled.get(key)) and x.later}
    return [row for key, row in first.items() if key not in labelled], older
