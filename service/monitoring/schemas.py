"""What callers send about the prediction log, and what they are told of it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from handful.core.trust.drift import ShiftKind
from handful.core.trust.quality import Estimate
from handful.service.examples import Labelling
from handful.service.monitoring.entries import ID_PATTERN
from handful.service.monitoring.tallies import Period
from handful.service.platform.http.fields import MAX_INTEGER, Moment, Stored, SuggestionCount
from handful.service.platform.http.records import WithFields
from handful.service.platform.http.schemas import Reply, RequestBody, when_set

ReviewReason = Literal["random", "abstained", "doubtful"]


PredictionId = Annotated[str, Field(pattern=ID_PATTERN)]


class Span(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    since: Moment | None = None
    """A date or a time, in UTC unless it names a zone."""
    until: Moment | None = None
    version: int | None = Field(None, ge=1, le=MAX_INTEGER)


class StatisticsQuery(Span):
    by: Period = "day"


class Filter(Span):
    label: Stored | None = None
    """As it was predicted."""
    abstain: Literal["true", "false", "out_of_scope", "low_confidence", "empty"] | None = None
    feedback: Literal["true", "false", "right", "wrong"] | None = None
    input_id: Stored | None = None
    search: Stored | None = Field(None, min_length=1, max_length=200)
    id: list[PredictionId] = Field([], max_length=1_000)
    """Repeat it for each prediction."""

    @property
    def is_empty(self) -> bool:
        return not self.model_dump(include=set(Filter.model_fields), exclude_defaults=True)


class ListQuery(Filter):
    cursor: PredictionId | None = None
    limit: int = Field(100, ge=1, le=1_000)


class EraseQuery(Filter):
    all: bool = False
    dry_run: bool = False
    """Count those that match, and erase none."""


class StoreQuery(Filter):
    count: int = Field(1_000, ge=1, le=20_000)
    """So many are drawn at random, if more match."""
    wait: float = Field(60, ge=0, le=600)


class OneFeedback(Labelling):
    """One of `label`, `labels`, `out_of_scope` and `undo`."""

    prediction: PredictionId
    learn: bool = False
    """Also make it an example. It needs a `label` or a `write` key."""
    undo: bool = False
    """Take back its feedback, and with `learn` remove its example too."""
    overwrite: bool = False
    """Replace another person's feedback. That of a `predict` key always replaces any."""
    source: Literal["person", "teacher"] = "person"
    """A teacher's answer needs `learn`. It becomes an example, and judges no prediction."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        named = (self.label is not None) + (self.labels is not None)
        if named + self.out_of_scope + self.undo != 1:
            raise ValueError("give exactly one of label, labels, out_of_scope and undo")
        return self


class NewFeedback(RequestBody):
    feedback: list[OneFeedback] = Field(min_length=1, fail_fast=True)


class Review(RequestBody):
    count: SuggestionCount = 20
    exclude: list[PredictionId] = Field([], fail_fast=True)
    """Predictions that are in hand already, or were skipped."""


class FeedbackReply(Reply):
    recorded: int
    learned: int
    job: str | None
    """The build that learns from them."""


class Erased(Reply):
    erased: int


class GivenFeedback(Reply):
    labels: list[str]
    out_of_scope: bool
    right: bool
    random: bool
    """Whether the review queue drew it at random."""
    learned: bool
    """Whether it is an example."""
    author: str | None
    """The name of the key that gave it."""


class Logged(WithFields):
    id: str
    created_at: datetime
    version: int
    input_id: str | None
    text: str | None
    """Null if texts were not being logged."""
    text_pair: str | None
    label: str
    labels: list[str] | None = when_set()
    confidence: float
    abstain: str | None
    feedback: GivenFeedback | None
    reason: ReviewReason | None = when_set()
    """Why it is in the review queue."""


class FiguresReply(Reply):
    predictions: int
    """Those that were logged."""
    labels: dict[str, int]
    parents: dict[str, int]
    """In a hierarchy, each parent's sum of `labels`: its own, and those beneath it."""
    confidence: float
    """The mean."""
    abstained: dict[str, int]
    """By reason."""
    feedback: int
    accuracy: Estimate | None
    """The share of the feedback that found the prediction right."""
    random: bool
    """Whether that feedback is all random, or covers every prediction. If not, it is biased."""
    random_feedback: int
    random_accuracy: Estimate | None
    """Of the predictions that the review queue drew at random."""


class PeriodReply(FiguresReply):
    start: datetime
    versions: list[int]
    """Those that answered, in the order in which they first did."""


class VersionFigures(FiguresReply):
    version: int


class AlertReply(Reply):
    kind: ShiftKind
    since: datetime
    """The start of the recent traffic that was compared with earlier traffic."""
    label: str | None
    before: float | None
    after: float | None
    message: str
    advice: str
    examples: list[Logged]


class StatisticsReply(Reply):
    by: Period
    periods: list[PeriodReply]
    """The oldest first. Those without predictions are left out."""
    versions: list[VersionFigures]
    alerts: list[AlertReply]
