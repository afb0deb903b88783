"""How a classifier and its options are shown."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from handful.core.data.reading import LongText
from handful.core.data.records import Kind
from handful.core.messages import Message
from handful.core.options import MethodName, Options
from handful.core.reader.questions import Question
from handful.service.classifiers.answering import Precision
from handful.service.classifiers.tables import Policy
from handful.service.classifiers.teacher import TeacherSetting
from handful.service.platform.http.fields import Count, Positive, Stored
from handful.service.platform.http.schemas import (
    Coded,
    Fallible,
    LabelCount,
    Reply,
    RequestBody,
    Warned,
    when_set,
)


class OptionFields(BaseModel):
    """How a classifier is built and reads its inputs."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    method: MethodName = "leopard"
    steps: Count | None = None
    """LEOPARD's steps, at most 200; 0 is the generated head alone. By default, the model's own."""
    max_tokens: Positive | None = None
    """By default 256, or the model's limit if that is lower."""
    long_text: LongText = "auto"
    """`auto` reads a long text passage by passage."""
    fields: dict[Stored, Kind] | None = Field(None, fail_fast=True)
    """The kind of each field of a record. Examples, texts and inputs then carry `fields`."""
    multi_label: bool = False
    ordered: bool = False
    """The labels are a scale, from low to high as `labels` lists them, or else by their numbers."""
    seed: Count = 0
    clean: bool = False
    """Texts are messages: drop markup, quoted replies and signatures before reading them."""

    @property
    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in OptionFields.model_fields})


class LogSetting(RequestBody):
    """Which predictions are logged, and for how long."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    share: Annotated[float, Field(gt=0, le=1)]
    """Of the predictions, chosen at random."""
    texts: bool = True
    keep_days: Annotated[float, Field(gt=0, le=3_650)] = 30


class Waiting(Reply):
    """The newest version, while another serves."""

    version: int
    reason: Message

    @computed_field
    def coded_reason(self) -> Coded:
        return Coded.of(self.reason)


class DescribedLabel(LabelCount):
    description: str | None = when_set()


class Build(OptionFields, Warned):
    """What a classifier and its versions have in common."""

    model: str
    checkpoint: str
    """The hash that `model` meant when it was chosen."""
    max_tokens: int
    created_at: datetime


class ClassifierReply(Build, Fallible):
    id: str
    name: str
    status: Literal["adapting", "ready", "failed"]
    """Of the newest build. An older version serves meanwhile, and after a failure."""
    version: int | None
    """The one that serves."""
    pinned: bool
    promote: Policy
    waiting: Waiting | None
    labels: list[DescribedLabel]
    """By name, or when `ordered` from low to high."""
    offered_scale: list[str] | None
    """The labels from low to high, if it is not `ordered` and they are numbers or stars."""
    min_confidence: float | dict[str, float] | None
    """By label only where it, or `target_precision`, was given by label."""
    min_in_scope: float
    target_precision: float | dict[str, float] | None
    precision: Precision | None
    """The serving version's threshold for `target_precision`, or the one that comes nearest."""
    label_precision: dict[str, Precision]
    """The same for each label, where `target_precision` was given by label."""
    label_shares: Literal["auto", "even", "examples", "checked"] | dict[str, float]
    """Like the thresholds, those of the version that serves. Weights sum to 1."""
    texts: int
    """How many unlabelled texts are stored."""
    text_columns: list[str]
    """The names of their other columns, to count by."""
    checked: int
    """How many of them were drawn at random and labelled."""
    log: LogSetting | None
    question: Question | None
    """Any equal question is answered by this classifier."""
    question_labels: dict[str, str | None] | None
    """The label that stands for each of its options."""
    learn_from_traffic: bool
    teacher: TeacherSetting | None
    reader: bool
    reading: str | None
    """The job in which the reader is reading its texts. A better version follows that."""
    job: str
    updated_at: datetime
    etag: str = Field(exclude=True)
