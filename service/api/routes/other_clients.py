"""Cohere's and Hugging Face's formats. `problems.py` gives each its shape of error."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from handful.core.classifier.answers import Abstention, Prediction, Rules
from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.service.api import requests
from handful.service.api.admission import until_sent
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Named, Tenant, TheService, authorise, needs
from handful.service.api.fields import Filled, LabelName, Positive
from handful.service.api.long_replies import list_reply
from handful.service.api.replies import Reply, when_set
from handful.service.domain import limits
from handful.service.domain.commands import NewExample, Predict
from handful.service.domain.target import Target
from handful.service.serving.answering import each_answer
from handful.service.serving.fairness import in_thread
from handful.service.serving.tokenising import endings
from handful.service.serving.versions import LoadedVersion
from handful.service.storage.tables import new_id
from handful.service.wiring import Service

router = APIRouter(tags=["other clients"], route_class=GuardedRoute)

NAME_AND_VERSION = re.compile(r"([A-Za-z0-9][A-Za-z0-9._-]{0,63})(?::([1-9][0-9]{0,8}))?")


class CohereExample(requests.Request):
    text: Filled
    label: LabelName


class CohereRequest(requests.Request):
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


class HubParameters(requests.Request):
    top_k: Positive | None = None
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = None


class HubRequest(requests.Request):
    inputs: requests.AnyInput | Annotated[list[requests.AnyInput], Field(fail_fast=True)]
    parameters: HubParameters | None = None
    options: dict[str, bool] | None = None
    """Older clients send them; they are ignored."""


class HubScore(Reply):
    label: str
    score: float


@router.post("/v1/classify", response_model=CohereReply, openapi_extra=needs("predict"))
async def classify_as_cohere(
    service: TheService, tenant: Tenant, body: CohereRequest, request: Request
) -> Response:
    if body.preset is not None:
        raise InputError("preset: there are none here. Give examples, or a classifier as model.")
    limits.check_count("inputs", len(body.inputs), service.settings.max_inputs, "Split the call.")
    texts, predictor = [Text(text) for text in body.inputs], service.predictor
    await until_sent(request).enter_async_context(predictor.admitted(tenant, texts))
    if body.examples:
        authorise(request, "write")
        examples = [NewExample(text=x.text, labels=(x.label,)) for x in body.examples]
        loaded, rules = await service.inline.classifier(tenant, examples), Rules()
    elif named := NAME_AND_VERSION.fullmatch(body.model or ""):
        target, version = Target(tenant, named[1]), int(named[2] or 0) or None
        serving, loaded = await predictor.find(target, version)
        rules = serving.rules[loaded.version]
    else:
        raise InputError("model: give a classifier's name, or else give examples.")
    inputs = await in_thread(_inputs, service, loaded, texts, body.truncate)
    encoded = await predictor.encode(tenant, "inputs", inputs, loaded, request.is_disconnected)
    cut = [row for row, (_, tokens) in enumerate(encoded.texts) if tokens.truncated]
    if cut and body.truncate == "NONE":
        raise InputError(f"inputs[{cut[0]}]: too long, and truncate is NONE. Shorten it.")
    ignored = (
        ["model was ignored, since examples were given."] if body.examples and body.model else []
    )
    meta = CohereMeta(billed_units={"classifications": len(inputs)}, warnings=ignored)
    found = map(_classification, body.inputs, each_answer(encoded, rules))
    return await list_reply(CohereReply(id=new_id(), classifications=[], meta=meta), found, inputs)


@router.post("/hf/{name}", response_model=list[list[HubScore]], openapi_extra=needs("predict"))
async def classify_as_hugging_face(
    service: TheService, target: Named, body: HubRequest, request: Request
) -> Response:
    """One list for each input, the best label first."""
    parameters = body.parameters or HubParameters()
    inputs = body.inputs if isinstance(body.inputs, list) else [body.inputs]
    _, loaded = await service.predictor.find(target, None)
    own = "sigmoid" if loaded.classifier.multi_label else "softmax"
    if parameters.function_to_apply not in (None, own):
        raise InputError(
            f"parameters.function_to_apply: this classifier's scores are calibrated for {own}. "
            "Leave it out."
        )
    call = Predict(inputs=inputs, top_k=parameters.top_k)
    record = await until_sent(request).enter_async_context(
        service.predictions.predict(target, call, request.is_disconnected)
    )
    rows = (
        [HubScore(label=label, score=score) for label, score in found.scores.items()]
        for found, _ in record.predictions
    )
    return await list_reply(None, rows, inputs)


def _inputs(
    service: Service, loaded: LoadedVersion, inputs: list[Text], truncate: str | None
) -> list[Text]:
    limits.check_texts("inputs", inputs, service.settings)
    if truncate != "START" or loaded.options.long_text != "truncate":
        return inputs
    return endings(inputs, loaded.model, loaded.options)


def _classification(text: str, found: Prediction) -> CohereClassification:
    single = found.labels is None
    labels = [found.label] if found.labels is None else found.labels
    return CohereClassification(
        id=new_id(),
        input=text,
        prediction=found.label if single else None,
        confidence=found.confidence if single else None,
        predictions=labels,
        confidences=[found.scores[label] for label in labels],
        labels={label: CohereScore(confidence=score) for label, score in found.scores.items()},
        classification_type="single-label" if single else "multi-label",
        abstain=found.abstain,
    )
