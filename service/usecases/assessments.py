"""Try a classifier on other texts than its own: score labelled ones, suggest unlabelled ones."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

from torch.nn import functional as F

from handful.core.classifier.answers import Rules, score
from handful.core.data.examples import respelled
from handful.core.data.tokens import MIN_TOKENS, Text, digest
from handful.core.trust.quality import measure
from handful.core.trust.suggestions import doubt, suggest
from handful.service.domain import limits
from handful.service.domain.commands import Evaluate, NewExample, Suggest
from handful.service.domain.records import EvaluationRecord, SuggestionRecord, SuggestionsRecord
from handful.service.domain.target import Target
from handful.service.errors import UnavailableError
from handful.service.ops.settings import Settings
from handful.service.serving.answering import each_answer
from handful.service.serving.fairness import in_thread
from handful.service.serving.predictor import Abandoned, Encoded, Predictor
from handful.service.serving.versions import LoadedVersion
from handful.service.storage import example_edits
from handful.service.storage.classifiers import lock
from handful.service.storage.database import Database
from handful.service.storage.examples import spelling_of, spellings
from handful.service.storage.labels import Labels

SCORES_SHOWN = 5
Key = tuple[str, str]


@dataclass(frozen=True)
class Assessments:
    database: Database
    predictor: Predictor
    settings: Settings

    async def evaluate(
        self, target: Target, command: Evaluate, abandoned: Abandoned
    ) -> EvaluationRecord:
        predictor, settings, examples = self.predictor, self.settings, command.examples
        async with predictor.admitted(target.tenant, examples):
            serving, loaded = await predictor.find(target, command.version)
            await in_thread(limits.check_examples, examples, loaded.options, settings)
            names = {name for example in examples for name in example.labels}
            limits.check_count("labels", len(names), settings.max_labels, "Check the labels.")
            encoded = await predictor.encode(target.tenant, "examples", examples, loaded, abandoned)
            stored = await in_thread(self._stored, serving.classifier_id)
            rules = replace(serving.rules[loaded.version], top_k=SCORES_SHOWN)
            named = await in_thread(self._in_its_names, serving.classifier_id, loaded, examples)
            return await in_thread(
                _evaluation, replace(command, examples=named), encoded, rules, stored
            )

    async def suggest(
        self, target: Target, command: Suggest, abandoned: Abandoned
    ) -> SuggestionsRecord:
        predictor, inputs = self.predictor, command.inputs
        limits.check_count("inputs", len(inputs), self.settings.max_examples, "Send a sample.")
        async with predictor.admitted(target.tenant, inputs):
            serving, loaded = await predictor.find(target, command.version)
            if command.sampled:
                limit = min(
                    loaded.options.max_tokens or 0,
                    self.settings.max_predict_tokens // len(inputs),
                )
                cut = replace(
                    loaded.options, long_text="truncate", max_tokens=max(limit, MIN_TOKENS)
                )
                loaded = replace(loaded, options=cut)
            found: list[SuggestionRecord] = []
            if inputs:
                encoded = await predictor.encode(target.tenant, "inputs", inputs, loaded, abandoned)
                stored = await in_thread(self._stored, serving.classifier_id)
                rules = replace(serving.rules[loaded.version], top_k=SCORES_SHOWN)
                found = await in_thread(_suggestions, encoded, rules, stored, command.count)
                await in_thread(self._note, target, found)
            return SuggestionsRecord(loaded.version, found, command.notes)

    def _stored(self, classifier_id: str) -> set[Key]:
        with self.database.read() as session:
            return spellings(session, classifier_id)

    def _in_its_names(
        self, classifier_id: str, loaded: LoadedVersion, given: Sequence[NewExample]
    ) -> list[NewExample]:
        """A version may know a label by an older name, or in another case."""
        with self.database.read() as session:
            labels = Labels.read(session, classifier_id)
        today = Counter(map(labels.name, loaded.label_ids.values()))
        own = {name: name for name in loaded.label_ids} | {
            labels.name(key): name
            for name, key in loaded.label_ids.items()
            if today[labels.name(key)] == 1
        }
        spelled = respelled({name for x in given for name in x.labels}, own)
        names = {name: own[spelling] for name, spelling in spelled.items()}
        return [
            replace(x, labels=tuple(sorted({names.get(y, y) for y in x.labels}))) for x in given
        ]

    def _note(self, target: Target, found: Sequence[SuggestionRecord]) -> None:
        digests = [digest(Text(x.text, x.text_pair)) for x in found]
        with suppress(UnavailableError), self.database.write() as session:
            example_edits.note_suggested(session, lock(session, target).id, digests)


def _evaluation(
    command: Evaluate, encoded: Encoded, rules: Rules, stored: set[Key]
) -> EvaluationRecord:
    loaded, classifier = encoded.loaded, encoded.loaded.classifier
    examples, predictions = command.examples, list(each_answer(encoded, rules))
    inside = [row for row, example in enumerate(examples) if not example.out_of_scope]
    unknown = sorted({name for x in examples for name in x.labels} - set(classifier.labels))
    columns = {name: column for column, name in enumerate([*classifier.labels, *unknown])}
    scores = score(classifier, encoded.outputs, rules, [text for text, _ in encoded.texts])
    chances = F.pad(scores.chances, (0, len(unknown)))
    truth = chances.new_zeros(chances.shape)
    cells = [(row, columns[name]) for row in inside for name in examples[row].labels]
    truth[[row for row, _ in cells], [column for _, column in cells]] = 1
    right = [
        found.abstain == "out_of_scope"
        if example.out_of_scope
        else set(example.labels) == set([found.label] if found.labels is None else found.labels)
        for example, found in zip(examples, predictions, strict=True)
    ]
    outside = [hit for hit, example in zip(right, examples, strict=True) if example.out_of_scope]
    warnings = []
    if unknown:
        warnings.append(
            f"Labels that the classifier lacks, and that count as wrong: {len(unknown)}, such as "
            f"{unknown[0]!r}."
        )
    if seen := sum(spelling_of(example) in stored for example in examples):
        warnings.append(f"Texts that are also stored examples, which flatters the figures: {seen}.")
    quality = measure(
        list(columns), chances[inside], truth[inside], classifier.multi_label, rules.min_confidence
    )
    mistakes = [row for row, hit in enumerate(right) if not hit]
    left = [row for row in mistakes if row >= command.start]
    return EvaluationRecord(
        quality=quality,
        version=loaded.version,
        correct=fmean(right[row] for row in inside) if inside else None,
        answered=fmean(predictions[row].abstain is None for row in inside) if inside else None,
        out_of_scope_caught=fmean(outside) if outside else None,
        mistakes={row: predictions[row] for row in left[: command.limit]},
        mistake_count=len(mistakes),
        next_start=left[command.limit] if left[command.limit :] else None,
        warnings=warnings,
    )


def _suggestions(
    encoded: Encoded, rules: Rules, stored: set[Key], count: int
) -> list[SuggestionRecord]:
    """Never a text that is blank, already stored, or a copy of an earlier one."""
    first: dict[Key, int] = {}
    for row, (text, _) in enumerate(encoded.texts):
        if (key := spelling_of(text)) not in stored and any(key):
            first.setdefault(key, row)
    if not (fresh := list(first.values())):
        return []
    loaded, outputs = encoded.loaded, encoded.outputs.take(fresh)
    scores = score(loaded.classifier, outputs, rules, [encoded.texts[row][0] for row in fresh])
    doubts = doubt(scores.chances, loaded.classifier.multi_label)
    rows = [fresh[index] for index in suggest(outputs.features, doubts, count)]
    chosen = Encoded(loaded, [encoded.texts[row] for row in rows], encoded.outputs.take(rows))
    return [
        SuggestionRecord(index=row, text=text.text, text_pair=text.text_pair, prediction=prediction)
        for row, (text, _), prediction in zip(
            rows, chosen.texts, each_answer(chosen, rules), strict=True
        )
    ]
