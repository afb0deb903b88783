"""What the service answers."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from handful.service.requests import LongText, MethodName
from handful.service.storage.tables import JobStatus

Item = TypeVar("Item")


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
    description: str | None = Field(None, exclude_if=lambda value: value is None)


class Build(Reply):
    method: MethodName
    model: str
    checkpoint: str
    """The hash that `model` meant when it was chosen."""
    steps: int | None
    max_tokens: int
    long_text: LongText
    seed: int
    warnings: list[str]
    created_at: datetime


class ClassifierReply(Build):
    id: str
    name: str
    status: Literal["adapting", "ready", "failed"]
    """Of the newest build. An older version serves meanwhile, and after a failure."""
    error: str | None
    version: int | None
    """The one that serves."""
    pinned: bool
    labels: list[DescribedLabel]
    job: str
    updated_at: datetime
    revision: int = Field(exclude=True)

    @property
    def etag(self) -> str:
        return entity_tag(self.id, self.revision)


def entity_tag(classifier_id: str, revision: int) -> str:
    return f'"{classifier_id}.{revision}"'


class VersionReply(Build):
    version: int
    serving: bool
    labels: list[LabelCount]


class ExampleReply(Reply):
    id: str
    text: str
    text_pair: str | None
    label: str


class JobReply(Reply):
    id: str
    kind: str
    classifier: str
    status: JobStatus
    attempts: int
    version: int | None
    """The version that holds its result."""
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class Prediction(Reply):
    label: str
    confidence: float
    scores: dict[str, float]
    """From high to low."""
    abstain: Literal["empty"] | None
    """Why not to act on `label`, if there is a reason."""
    truncated: bool


class Predictions(Reply):
    classifier: str
    version: int
    predictions: list[Prediction]


class ModelReply(Reply):
    name: str
    checkpoint: str
    backbone: str
    methods: list[str]
    steps: int | None
    """LEOPARD's G."""
    max_tokens: int
    device: str


class Health(Reply):
    status: Literal["ok"] = "ok"


class Problem(Reply):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    request_id: str
