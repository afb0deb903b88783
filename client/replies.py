"""The server's answers. Fields that are not named here are kept, in `model_extra`."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Coded(Reply):
    """An error or a warning, as a program can act on it."""

    code: str
    params: dict[str, Any]
    message: str


class Warned(Reply):
    warnings: list[str]
    coded_warnings: list[Coded] = []


def all_warnings(*replies: Warned) -> dict[str, Any]:
    """The fields of `Warned` that hold each of the replies' warnings once."""
    return {
        "warnings": list(dict.fromkeys(x for reply in replies for x in reply.warnings)),
        "coded_warnings": [*{x.message: x for y in replies for x in y.coded_warnings}.values()],
    }


class Fallible(Reply):
    error: str | None
    coded_error: Coded | None = None


class Label(Reply):
    name: str
    examples: int
    description: str | None = None


class Waiting(Reply):
    version: int
    reason: str
    coded_reason: Coded | None = None


class Classifier(Warned, Fallible):
    id: str
    name: str
    status: str
    version: int | None
    pinned: bool
    promote: str = "always"
    waiting: Waiting | None = None
    """The newest version, while another serves."""
    method: str
    model: str
    multi_label: bool
    ordered: bool = False
    labels: list[Label]
    offered_scale: list[str] | None = None
    """The labels from low to high, if they look like a scale and it is not `ordered`."""
    min_confidence: float | dict[str, float] | None
    min_in_scope: float
    target_precision: float | dict[str, float] | None = None
    precision: dict[str, Any] | None = None
    label_precision: dict[str, dict[str, Any]] = {}
    label_shares: str | dict[str, float] = "even"
    clean: bool = False
    fields: dict[str, str] | None = None
    texts: int = 0
    checked: int = 0
    log: dict[str, Any] | None = None
    question: dict[str, Any] | None = None
    question_labels: dict[str, str | None] | None = None
    learn_from_traffic: bool = False
    teacher: dict[str, Any] | None = None
    reader: bool = False
    reading: str | None = None
    """The job in which the reader is reading its texts. `wait` can follow it."""
    job: str
    created_at: datetime
    updated_at: datetime


class TextsAdded(Classifier):
    added: int
    """With those that replaced a text."""
    repeats: int
    """Those that were left out for being stored already."""


class TextsRemoved(Classifier):
    erased: int


class Changes(Reply):
    """The counts are of examples, but for `texts`."""

    added: int
    relabelled: int
    removed: int
    unchanged: int
    kept: int
    """Given by people and not by the definition. `prune` removes them."""
    overruled: int
    """The definition's that are left out, because a person has labelled their text otherwise."""
    labels_added: list[str]
    labels_removed: list[str]
    labels_renamed: dict[str, str]
    labels_described: list[str]
    label_shares: bool
    texts: int
    options: list[str]
    """The names of those that differ, and that need a build."""
    settings: dict[str, dict[str, Any]] = {}
    """The `from` and `to` of each option and setting that differs."""


class DryRun(Reply):
    name: str
    creates: bool
    changes: Changes


class Example(Reply):
    id: str
    text: str
    text_pair: str | None = None
    fields: dict[str, Any] | None = None
    label: str | None = None
    labels: list[str] | None = None
    out_of_scope: bool = False
    source: str | None = None
    """Who gave its labels: `definition` or `person`. A row of the test set has none."""
    author: str | None = None
    labelled_at: datetime | None = None


class Similar(Example):
    similarity: float


class Passage(Reply):
    start: int
    end: int
    """With `start`, a slice of the text as it was sent, or of the value of `field`."""
    field: str | None = None
    labels: list[str]
    scores: dict[str, float]


class Evidence(Reply):
    start: int
    end: int
    field: str | None = None
    label: str
    weight: float


class Step(Reply):
    label: str
    confidence: float


class Prediction(Reply):
    label: str
    labels: list[str] | None = None
    confidence: float
    scores: dict[str, float]
    score: float | None = None
    """On a scale, the expected level, counted from 0."""
    path: list[Step] | None = None
    """In a hierarchy, from the top down."""
    in_scope: float
    abstain: str | None
    truncated: bool
    passages: list[Passage] | None = None
    evidence: list[Evidence] | None = None
    fields: dict[str, float] | None = None
    """With `explain`, each field's share of the support for the label."""
    similar: list[Similar] | None = None
    id: str | None = None
    """Only a logged prediction has one."""
    input_id: str | None = None
    source: str | None = None
    """`classifier` or `teacher`, where the classifier has a teacher."""


class Suggestion(Reply):
    index: int
    text: str
    prediction: Prediction
    id: str | None = None
    """Only a stored text has this and the next two."""
    reason: str | None = None
    suggested: str | None = None


class Mistake(Reply):
    index: int
    text: str | None = None
    truth: list[str] | None = None
    prediction: Prediction


class StoredPrediction(Reply):
    label: str | None
    labels: list[str] | None = None
    confidence: float | None
    abstain: str | None


class Said(Reply):
    labels: list[str]
    out_of_scope: bool


class StoredText(Reply):
    id: str
    text: str
    text_pair: str | None
    fields: dict[str, Any] | None = None
    columns: dict[str, Any]
    prediction: StoredPrediction | None
    example: str | None
    labelling: Said | None
    """What a person said of it, which outranks the prediction."""
    skipped: bool


class Typical(Reply):
    id: str | None
    prediction: str | None = None
    text: str


class Topic(Reply):
    size: int
    share: float
    words: list[str]
    typical: list[Typical]


class Download(Reply):
    backbone: str
    done: int
    """In bytes."""
    total: int | None


class Job(Warned, Fallible):
    id: str
    kind: str
    status: str
    done: int
    total: int | None
    progress: float | None = None
    seconds_left: float | None
    download: Download | None = None
    """While it waits for a model's first download."""
    superseded_by: str | None = None
    guarded_cells: int | None = None
    keeps_workbook: bool = False
    versions: dict[str, int] | None = None
    groups: list[Topic] | None = None
    classifier: str | None = None
    author: str | None = None
    created_at: datetime | None = None
    finished_at: datetime | None = None
    erased: dict[str, int] | None = None
    retired: dict[str, list[int]] | None = None


class Estimate(Reply):
    value: float
    low: float
    high: float


class LabelQuality(Reply):
    name: str
    tested: int
    precision: float | None
    recall: float | None
    f1: float | None


class Suspect(Example):
    predicted: str
    confidence: float


class Regime(Reply):
    """How a version learned."""

    adapts: bool
    steps: int | None
    batch_size: int | None = None
    rare_labels: list[str]
    tuned: bool
    reserve: bool
    texts: bool
    summary: str
    """The other fields in one sentence."""


class Report(Reply):
    """Of a version's own examples, or of a test set."""

    version: int
    tested: int
    accuracy: Estimate | None
    """Every label counts alike."""
    plain_accuracy: Estimate | None = None
    """Under the label shares, or among a test set's examples."""
    checked_accuracy: Estimate | None = None
    """Among the stored texts that were drawn at random and labelled."""
    label_shares: str | dict[str, float] = "even"
    macro_f1: Estimate | None
    mean_distance: Estimate | None = None
    """On a scale, in levels."""
    regime: Regime | None = None
    labels: list[LabelQuality]
    parents: list[LabelQuality] = []
    suspects: list[Suspect] = []
    """The examples that are probably mislabelled."""
    advice: list[str] = []
    coded_advice: list[Coded] = []


class Share(Reply):
    predicted: int
    share: float
    estimate: Estimate | None
    """Of the true share. None while no text has been checked."""


class LabelShare(Share):
    name: str


class Mean(Reply):
    """Of the levels, counted from 0."""

    predicted: float
    estimate: Estimate | None


class Counted(Reply):
    texts: int
    checked: int
    labels: list[LabelShare]
    parents: list[LabelShare] = []
    no_label: Share
    non_answers: Share
    """The texts that fit no label."""
    mean: Mean | None = None


class Segment(Counted):
    value: str
    values: list[str]


class Counts(Counted):
    version: int | None
    first_number: float | None = None
    """What level 0 is called, if a scale's labels are consecutive numbers."""
    note: str | None
    coded_notes: list[Coded] = []
    segments: list[Segment]
