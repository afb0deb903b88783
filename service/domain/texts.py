"""Unlabelled texts: what callers ask of them, and what they are told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from handful.service.domain.commands import Cell, Labelling


@dataclass(frozen=True)
class Verdict:
    """What a person says of a stored text. With neither field set, the last is taken back."""

    id: str
    labelling: Labelling | None = None
    skip: bool = False
    overwrite: bool = True
    """Whether its labelling replaces one that the text has already."""


@dataclass(frozen=True)
class TextQuery:
    cursor: str | None
    limit: int
    label: str | None = None
    abstain: str | None = None
    """A reason, or `true` for any and `false` for none."""
    search: str | None = None
    no_label: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    """A prediction without its scores. A text that is refused as too long has no label."""

    label: str | None
    labels: Sequence[str] | None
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


class Said(NamedTuple):
    """A person's answer for a text."""

    labels: Sequence[str]
    out_of_scope: bool
    later: Sequence[str]
    """The labels that did not exist yet, of which it says nothing."""


def outcome(said: Said | None, predicted: Answer | None, multi_label: bool) -> Answer | None:
    """What a stored text is counted, filtered and downloaded as. A person outranks the prediction,
    and a text that is out of scope has no label."""
    if predicted and predicted.abstain == "out_of_scope":
        predicted = replace(predicted, label=None, labels=[] if multi_label else None)
    if said is None:
        return predicted
    later = [x for x in predicted.given if x in said.later] if predicted else []
    if predicted and later and not said.labels:
        return replace(predicted, label=later[0], labels=later if multi_label else None)
    labels = [*said.labels, *(x for x in later if x not in said.labels)] if multi_label else None
    if said.out_of_scope:
        return Answer(None, labels, None, "out_of_scope")
    return Answer(next(iter(said.labels), None), labels, 1.0, None)


@dataclass(frozen=True)
class TextRecord:
    id: str
    text: str
    text_pair: str | None
    columns: Mapping[str, Cell]
    prediction: Answer | None
    example: str | None
    labelling: Labelling | None
    skipped: bool


@dataclass(frozen=True)
class TextsRecord:
    items: Sequence[TextRecord]
    next_cursor: str | None
    total: int
    columns: Sequence[str]
    version: int | None
    job: str | None


@dataclass(frozen=True)
class TopicOptions:
    count: int | None = None
    model: str = "default"
    clean: bool = False
