"""Cohere's and Hugging Face's requests and replies."""

from typing import Annotated, Literal

from pydantic import Field

from handful.core.classifier.answers import Abstention
from handful.service.platform.http.fields import Filled, LabelName, Positive
from handful.service.platform.http.schemas import Reply, RequestBody, when_set
from handful.service.serving import AnyInput


class CohereExample(RequestBody):
    text: Filled
    label: LabelName


class CohereRequest(RequestBody):
    inputs: list[str] = Field(min_length=1, fail_fast=True)
    examples: list[CohereExample] | None = Field(None, fail_fast=True)
    model: str | None = None
    """A classifier's name, or `name:version`."""
    truncate: Literal["END", "START", "NONE"] | None = None
    preset: str | None = None
    """Refused."""


class CohereScore(Reply):
    confidence: float


class CohereClassification(Reply):
    id: str
    input: str
    prediction: str | None = when_set()
    confidence: float | None = when_set()
    predictions: list[str]
    confidences: list[float]
    labels: dict[str, CohereScore]
    classification_type: Literal["single-label", "multi-label"]
    abstain: Abstention | None


class CohereMeta(Reply):
    api_version: dict[str, str] = Field({"version": "1"})
    billed_units: dict[str, int]
    warnings: list[str]


class CohereReply(Reply):
    id: str
    classifications: list[CohereClassification]
    meta: CohereMeta


class HubParameters(RequestBody):
    top_k: Positive | None = None
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = None


class HubRequest(RequestBody):
    inputs: AnyInput | Annotated[list[AnyInput], Field(fail_fast=True)]
    parameters: HubParameters | None = None
    options: dict[str, bool] | None = None
    """Older clients send them; they are ignored."""


class HubScore(Reply):
    label: str
    score: float
