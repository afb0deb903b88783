"""What storage and the use cases return: plain values that outlive their transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from handful.core.classifier.answers import Prediction, Rules
from handful.core.classifier.shares import LabelShares
from handful.core.data.examples import Tagged
from handful.core.options import Options
from handful.core.trust.comparison import Score
from handful.core.trust.quality import Quality
from handful.core.trust.suggestions import Reason
from handful.service.domain.answering import Precision
from handful.service.domain.options import LogSetting, Policy, Source
from handful.service.domain.target import entity_tag

Item = TypeVar("Item")


@dataclass(frozen=True)
class PageRecord(Generic[Item]):
    items: Sequence[Item]
    next_cursor: str | None = None


@dataclass(frozen=True)
class LabelRecord:
    name: str
    examples: int
    description: str | None = None


@dataclass(frozen=True)
class BuildRecord:
    """What a classifier and its versions have in common."""

    model: str
    checkpoint: str
    options: Options
    labels: Sequence[LabelRecord]
    warnings: Sequence[str]
    outdated: bool
    """Whether the version, or the one that serves, was stored in format 1."""
    created_at: datetime


@dataclass(frozen=True)
class Waiting:
    """The newest version, while another serves."""

    version: int
    reason: str


@dataclass(frozen=True)
class ClassifierRecord(BuildRecord):
    id: str
    name: str
    status: Literal["adapting", "ready", "failed"]
    error: str | None
    version: int | None
    pinned: bool
    promote: Policy
    waiting: Waiting | None
    min_confidence: float | None
    min_in_scope: float
    target_precision: float | None
    precision: Precision | None
    label_shares: LabelShares
    texts: int
    checked: int
    log: LogSetting | None
    job: str
    updated_at: datetime
    revision: int

    @property
    def etag(self) -> str:
        return entity_tag(self.id, self.revision)


@dataclass(frozen=True)
class VersionRecord(BuildRecord):
    version: int
    examples: int
    serving: bool
    kept: bool
    held: str | None
    test: Score | None


@dataclass(frozen=True)
class ServingRecord:
    """What a prediction must know of a classifier, beside a version's weights."""

    classifier_id: str
    version: int | None
    content_revision: int
    rules: Mapping[int, Rules]
    """For each version that is kept."""
    log: LogSetting | None


@dataclass(frozen=True, slots=True)
class ExampleRecord:
    id: int
    public_id: str
    example: Tagged
    multi_label: bool
    """Its classifier's option."""
    source: Source | None = None
    """None for a row of the test set."""


@dataclass(frozen=True)
class Changes:
    """What a definition does to a classifier. The counts are of examples."""

    added: int = 0
    relabelled: int = 0
    removed: int = 0
    unchanged: int = 0
    kept: int = 0
    """Given by people and not by the definition. `prune` removes them."""
    overruled: int = 0
    """The definition's that are left out, because a person has labelled their text otherwise."""
    labels_added: Sequence[str] = ()
    labels_removed: Sequence[str] = ()
    labels_renamed: Mapping[str, str] = field(default_factory=dict)
    labels_described: Sequence[str] = ()
    texts: int = 0
    """The unlabelled texts that are added or replaced."""
    options: Sequence[str] = ()
    """The names of those that differ."""
    label_shares: bool = False
    """Whether their setting differs."""

    @property
    def need_a_build(self) -> bool:
        idle = ("unchanged", "kept", "overruled", "label_shares")
        return any(value for name, value in vars(self).items() if name not in idle)


@dataclass(frozen=True)
class ModelRecord:
    name: str
    description: str | None
    checkpoint: str
    backbone: str
    methods: Sequence[str]
    steps: int | None
    max_tokens: int
    device: str
    runtime: str
    builds_in: str


Neighbour = tuple[ExampleRecord, float]
"""A stored example, and its cosine with a text."""


@dataclass(frozen=True)
class PredictionsRecord:
    version: int
    predictions: Iterable[tuple[Prediction, str | None]]
    """Each with its id, if it is logged. They are worked out as they are read, which is once."""
    neighbours: Sequence[Sequence[Neighbour]] | None = None
    """For each prediction, if they were asked for."""


@dataclass(frozen=True)
class SuggestionRecord:
    index: int
    text: str
    text_pair: str | None
    prediction: Prediction
    id: str | None = None
    reason: Reason | None = None
    suggested: str | None = None


@dataclass(frozen=True)
class SuggestionsRecord:
    version: int
    suggestions: Sequence[SuggestionRecord]
    warnings: Sequence[str]


@dataclass(frozen=True)
class EvaluationRecord:
    version: int
    quality: Quality
    correct: float | None
    answered: float | None
    out_of_scope_caught: float | None
    mistakes: Mapping[int, Prediction]
    """One page of them, by the example's index."""
    mistake_count: int
    next_start: int | None
    warnings: Sequence[str]
