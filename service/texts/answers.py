"""What a stored text counts as: a person's answer, or else its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from pydantic import Field
from sqlalchemy.orm import Session

from handful.core.classifier.answers import Prediction
from handful.core.classifier.parts import Classifier
from handful.core.data.non_answers import is_non_answer
from handful.core.data.tokens import Text
from handful.service.classifiers import BY_PEOPLE, Label, Labels, Source
from handful.service.examples import outlines
from handful.service.serving import LoadedVersion

NON_ANSWER = "non_answer"
UNLABELLED = ("out_of_scope", NON_ANSWER)
"""The abstentions under which a text counts towards no label."""


@dataclass(frozen=True, slots=True)
class TextPrediction:
    """A prediction without its scores. A text whose `abstain` is `too_long` has no label."""

    label: str | None
    labels: Annotated[Sequence[str] | None, Field(exclude_if=lambda value: value is None)]
    confidence: float | None
    abstain: str | None

    @property
    def given(self) -> Sequence[str]:
        if self.labels is not None:
            return self.labels
        return [] if self.label is None else [self.label]

    def cells(self, empty_on_abstain: bool) -> list[object]:
        """What a labelled file gains: the label or labels, the confidence and the abstention."""
        label = self.label if self.labels is None else self.labels
        shown = None if self.abstain and empty_on_abstain else label
        return [shown, self.confidence and round(self.confidence, 4), self.abstain]


class PersonAnswer(NamedTuple):
    """A person's answer for a text."""

    labels: Sequence[str]
    out_of_scope: bool
    later: Sequence[str]
    """The labels that did not exist yet, of which it says nothing."""


def brief(loaded: LoadedVersion, text: Text, found: Prediction) -> TextPrediction:
    if found.truncated and loaded.options.long_text == "reject":
        return TextPrediction(None, None, None, "too_long")
    says_nothing = is_non_answer(text) and not taught_non_answers(loaded.classifier)
    abstain = NON_ANSWER if says_nothing else found.abstain
    return TextPrediction(found.label, found.labels, found.confidence, abstain)


def taught_non_answers(classifier: Classifier) -> bool:
    named = any(is_non_answer(Text(label)) for label in classifier.labels)
    return named or bool(classifier.memory and classifier.memory.labels_non_answers)


def outcome(
    said: PersonAnswer | None, predicted: TextPrediction | None, multi_label: bool
) -> TextPrediction | None:
    """What a stored text is counted, filtered and downloaded as. A person outranks the prediction,
    and a text that is out of scope or a non-answer has no label."""
    if predicted and predicted.abstain in UNLABELLED:
        predicted = replace(predicted, label=None, labels=[] if multi_label else None)
    if said is None or (predicted and predicted.abstain == NON_ANSWER and not said.labels):
        return predicted
    later = [x for x in predicted.given if x in said.later] if predicted else []
    if predicted and later and not said.labels:
        return replace(predicted, label=later[0], labels=later if multi_label else None)
    labels = [*said.labels, *(x for x in later if x not in said.labels)] if multi_label else None
    if said.out_of_scope:
        return TextPrediction(None, labels, None, "out_of_scope")
    return TextPrediction(next(iter(said.labels), None), labels, 1.0, None)


def person_answers(session: Session, classifier_id: str) -> dict[int, PersonAnswer]:
    """A text's latest example speaks for it."""
    labels, found = Labels.read(session, classifier_id), {}
    for example in sorted(
        outlines(session, classifier_id, BY_PEOPLE), key=lambda x: x.answer.revision
    ):
        _, label_ids, revision, source, *_ = example.answer
        later = later_labels(labels.live, revision, source, mark=label_ids is None)
        found[example.digest] = PersonAnswer(
            labels.names(label_ids or ()), label_ids is None, later
        )
    return found


def later_labels(
    labels: Sequence[Label], revision: int, source: Source | None, *, mark: bool
) -> tuple[str, ...]:
    """Those that an example's answer says nothing about, since they did not exist yet.

    A definition is sent whole, so its examples speak of all its labels. Its marks of "no label
    fits" still cannot speak of a label that a person adds.
    """
    return tuple(
        label.name
        for label in labels
        if revision < label.since and (source != "definition" or (mark and label.source != source))
    )
