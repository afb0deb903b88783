"""What the service answers."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from handful.core.classifier.answers import Prediction
from handful.core.options import LongText, MethodName
from handful.core.saved.manifest import Basis
from handful.core.trust.comparison import Score
from handful.core.trust.quality import Quality
from handful.core.trust.suggestions import Reason
from handful.service.domain.answering import Precision, SharesEvidence
from handful.service.domain.callers import Scope
from handful.service.domain.jobs import JobKind, JobStatus
from handful.service.domain.options import LogSetting, Policy, Source
from handful.service.domain.records import Waiting

Item = TypeVar("Item")


def when_set() -> Any:
    """A field that is left out while it is None."""
    return Field(None, exclude_if=lambda value: value is None)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""


class LabelCount(Reply):
    name: str
    examples: int


class DescribedLabel(LabelCount):
    description: str | None = when_set()


class Build(Reply):
    method: MethodName
    model: str
    checkpoint: str
    """The hash that `model` meant when it was chosen."""
    steps: int | None
    max_tokens: int
    long_text: LongText
    multi_label: bool
    seed: int
    clean: bool
    warnings: list[str]
    created_at: datetime


class PrecisionReply(Precision):
    """The serving version's threshold for `target_precision`, or the one that comes nearest."""


class ClassifierReply(Build):
    id: str
    name: str
    status: Literal["adapting", "ready", "failed"]
    """Of the newest build. An older version serves meanwhile, and after a failure."""
    error: str | None
    version: int | None
    """The one that serves."""
    pinned: bool
    promote: Policy
    waiting: Waiting | None
    labels: list[DescribedLabel]
    min_confidence: float | None
    min_in_scope: float
    target_precision: float | None
    precision: PrecisionReply | None
    label_shares: Literal["auto", "even", "examples", "checked"] | dict[str, float]
    """Like the thresholds, those of the version that serves. Weights sum to 1."""
    texts: int
    """How many unlabelled texts are stored."""
    checked: int
    """How many of them were drawn at random and labelled."""
    log: LogSetting | None
    job: str
    updated_at: datetime


class VersionReply(Build):
    version: int
    examples: int
    """How many it was built from."""
    serving: bool
    kept: bool
    held: str | None
    """Why it is not served."""
    test: Score | None
    """On the stored test set, once it has been scored."""
    labels: list[LabelCount]


class ExampleReply(Reply):
    id: str
    text: str
    text_pair: str | None
    label: str | None = when_set()
    labels: list[str] | None = when_set()
    out_of_scope: Literal[True] | None = when_set()
    source: Source | None = when_set()
    """Who gave its labels. A row of the test set has none."""
    picked: Literal[True] | None = when_set()


class Typical(Reply):
    id: str | None
    prediction: str | None = when_set()
    """A logged text has this id instead, which feedback takes."""
    text: str
    text_pair: str | None


class Topic(Reply):
    size: int
    """Scaled from a sample, where there are many texts."""
    share: float
    words: list[str]
    """The most distinctive first."""
    typical: list[Typical]


class JobReply(Reply):
    id: str
    kind: JobKind
    classifier: str
    """Empty for the topics of a file."""
    status: JobStatus
    attempts: int
    version: int | None
    """A build's result, or the version that the job uses."""
    done: int
    total: int | None
    """Rows of a batch, folds of a cross-validation, or 100 for a build."""
    progress: float
    """From 0 to 1. It also moves within a fold."""
    seconds_left: float | None
    superseded_by: str | None
    """The newer build that this one gave way to. The other fields then describe that one."""
    warnings: list[str]
    guarded_cells: int | None
    """How many cells of a batch's CSV result get a `'`, so that none is a formula."""
    keeps_workbook: bool
    """Whether a batch's xlsx result is the uploaded workbook itself, with new columns."""
    groups: list[Topic] | None = when_set()
    """The result of a job that finds topics."""
    error: str | None
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None
    """When a batch's file and result, or the topics, are deleted."""


class Similar(ExampleReply):
    similarity: float
    """A cosine. Compare it only with others of the same classifier."""


class Explained(Prediction):
    id: str | None = when_set()
    """Only a logged prediction has one. Feedback names it."""
    input_id: str | None = when_set()
    similar: list[Similar] | None = when_set()


class Predictions(Reply):
    classifier: str
    version: int
    predictions: list[Explained]


class Suggestion(Reply):
    index: int
    """Into `inputs`. For a stored text, its place in this list."""
    text: str
    text_pair: str | None
    prediction: Prediction
    id: str | None = when_set()
    """A stored text's. Only those have the other fields below."""
    reason: Reason | None = when_set()
    suggested: str | None = when_set()
    """The label to confirm."""


class Suggestions(Reply):
    classifier: str
    version: int
    suggestions: list[Suggestion]
    """The most worth labelling first."""
    warnings: list[str] = []


class Suspect(ExampleReply):
    predicted: str
    confidence: float


class Report(Quality):
    classifier: str
    version: int
    multi_label: bool
    label_shares: Literal["even"] | dict[str, float]
    """Those that the figures follow."""
    shares_evidence: SharesEvidence
    """What the label shares rest on."""
    threshold: float | None
    """When multi-label, the confidence from which the figures count a label as given."""
    basis: Basis
    how: str
    """How the figures were obtained."""
    duplicates: list[list[ExampleReply]]
    conflicts: list[list[ExampleReply]]
    """The same text with different labels."""
    suspects: list[Suspect]
    """Probably mislabelled: the surest 100 that are not dismissed, with today's labels."""
    advice: list[str]


class Mistake(Reply):
    index: int
    """Into `examples`."""
    text: str
    truth: list[str]
    prediction: Prediction


class Evaluation(Quality):
    classifier: str
    version: int
    correct: float | None
    """The plain share of examples in scope whose labels are exactly right."""
    answered: float | None
    """The share of them on which it did not abstain."""
    out_of_scope_caught: float | None
    mistakes: list[Mistake]
    """The first `limit` from `cursor` on."""
    mistake_count: int
    """On all pages."""
    next_cursor: str | None
    warnings: list[str]


class CallerReply(Reply):
    tenant: str
    scope: Scope
    key_id: str | None
    """As `handful keys list` shows it. Null on a server without keys."""


class ModelReply(Reply):
    name: str
    description: str | None
    """What a packaged model is for."""
    checkpoint: str
    backbone: str
    methods: list[str]
    steps: int | None
    """LEOPARD's G."""
    max_tokens: int
    device: str
    runtime: str
    """What runs its predictions: `onnx-fp32`, `onnx-int8`, `torch` or `torch-bf16`."""
    builds_in: str
    """The precision in which a classifier adapts: `fp32` or `bf16`."""


class Health(Reply):
    status: Literal["ok"] = "ok"


class Problem(Reply):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    request_id: str
