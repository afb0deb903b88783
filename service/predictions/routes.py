from fastapi import Request, Response

from handful.service.classifiers import PathName, Target
from handful.service.platform.http.admission import until_sent
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import authorise, part_of, tenant_of
from handful.service.predictions.actions import Predicting
from handful.service.predictions.schemas import (
    Predict,
    Predictions,
    PredictSeveral,
    SeveralPredictions,
)
from handful.service.serving import list_reply

router = new_router("/v1", "classifiers")


@router.post("/classifiers/{name}/predict", response_model=Predictions)
async def predict(name: PathName, body: Predict, request: Request) -> Response:
    # No dependencies, and no second validation of the reply: this route's overhead counts.
    if body.explain or not body.log:
        authorise(request, "write")
    target, predicting = Target(tenant_of(request), name), part_of(request, Predicting)
    version, found = await until_sent(request).enter_async_context(
        predicting.predict(target, body, request.is_disconnected)
    )
    envelope = Predictions(classifier=name, version=version, predictions=[])
    return await list_reply(envelope, found, body.inputs)


@router.post("/predict", response_model=SeveralPredictions)
async def predict_several(body: PredictSeveral, request: Request) -> Response:
    """Ask several classifiers about the same inputs. A refusal names the one at fault."""
    if body.explain or not body.log:
        authorise(request, "write")
    predicting = part_of(request, Predicting)
    versions, found = await until_sent(request).enter_async_context(
        predicting.predict_several(tenant_of(request), body, request.is_disconnected)
    )
    envelope = SeveralPredictions(versions=versions, predictions=[])
    return await list_reply(envelope, found, body.inputs)
