"""Unlabelled texts: what callers ask of them, and what they are told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
