"""Cohere's and Hugging Face's formats. `problems.py` gives each its shape of error."""

import re

from fastapi import Request, Response

from handful.core.classifier.answers import Prediction, Rules
from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.service.classifiers import Named, Target
from handful.service.examples import LabelledExample
from handful.service.models import endings
from handful.service.other_clients.inline import Inline
from handful.service.other_clients.schemas import (
    CohereClassification,
    CohereMeta,
    CohereReply,
    CohereRequest,
    CohereScore,
    HubParameters,
    HubRequest,
    HubScore,
)
from handful.service.platform import limits
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import new_id
from handful.service.platform.http.admission import until_sent
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Provided, Tenant, authorise
from handful.service.platform.quotas import in_thread
from handful.service.platform.settings import Settings
from handful.service.predictions import Predict, Predicting
from handful.service.serving import LoadedVersion, Predictor, each_answer, list_reply

router = new_router("", "other clients")

NAME_AND_VERSION = re.compile(r"([A-Za-z0-9][A-Za-z0-9._-]{0,63})(?::([1-9][0-9]{0,8}))?")


@router.post("/v1/classify", response_model=CohereReply)
async def classify_as_cohere(
    predictor: Provided[Predictor],
    inline: Provided[Inline],
    settings: Provided[Settings],
    tenant: Tenant,
    body: CohereRequest,
    request: Request,
) -> Response:
    if body.preset is not None:
        raise InputError(ErrorCode.preset_unsupported(field="preset"))
    limits.check_count("inputs", len(body.inputs), settings.max_inputs, "Split the call.")
    texts = [Text(text) for text in body.inputs]
    await until_sent(request).enter_async_context(predictor.admitted(tenant, texts))
    if body.examples:
        authorise(request, "write")
        examples = [
            LabelledExample(text=x.text, labels=(x.label,), out_of_scope=False)
            for x in body.examples
        ]
        loaded, rules = await inline.classifier(tenant, examples), Rules()
    elif named := NAME_AND_VERSION.fullmatch(body.model or ""):
        target, version = Target(tenant, named[1]), int(named[2] or 0) or None
        serving, loaded = await predictor.find(target, version)
        rules = serving.rules[loaded.version]
    else:
        raise InputError(ErrorCode.model_required(field="model"))
    inputs = await in_thread(_inputs, settings, loaded, texts, body.truncate)
    encoded = await predictor.encode(tenant, "inputs", inputs, loaded, request.is_disconnected)
    cut = [row for row, (_, tokens) in enumerate(encoded.texts) if tokens.truncated]
    if cut and body.truncate == "NONE":
        raise InputError(ErrorCode.truncation_refused(field=f"inputs[{cut[0]}]"))
    ignored = (
        ["model was ignored, since examples were given."] if body.examples and body.model else []
    )
    meta = CohereMeta(billed_units={"classifications": len(inputs)}, warnings=ignored)
    found = map(_classification, body.inputs, each_answer(encoded, rules))
    return await list_reply(CohereReply(id=new_id(), classifications=[], meta=meta), found, inputs)


@router.post("/hf/{name}", response_model=list[list[HubScore]])
async def classify_as_hugging_face(
    predicting: Provided[Predicting], target: Named, body: HubRequest, request: Request
) -> Response:
    """One list for each input, the best label first."""
    parameters = body.parameters or HubParameters()
    inputs = body.inputs if isinstance(body.inputs, list) else [body.inputs]
    _, loaded = await predicting.predictor.find(target, None)
    own = "sigmoid" if loaded.classifier.multi_label else "softmax"
    if parameters.function_to_apply not in (None, own):
        raise InputError(
            ErrorCode.function_unsupported(field="parameters.function_to_apply", function=own)
        )
    call = Predict(inputs=inputs, top_k=parameters.top_k)
    _, predictions = await until_sent(request).enter_async_context(
        predicting.predict(target, call, request.is_disconnected)
    )
    rows = (
        [HubScore(label=label, score=score) for label, score in found.scores.items()]
        for found in predictions
    )
    return await list_reply(None, rows, inputs)


def _inputs(
    settings: Settings, loaded: LoadedVersion, inputs: list[Text], truncate: str | None
) -> list[Text]:
    limits.check_texts("inputs", inputs, settings)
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
        confidences=[found.confidence] if single else [found.scores[label] for label in labels],
        labels={label: CohereScore(confidence=score) for label, score in found.scores.items()},
        classification_type="single-label" if single else "multi-label",
        abstain=found.abstain,
    )
