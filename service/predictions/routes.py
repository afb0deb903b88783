from fastapi import Request, Response

from handful.service.classifiers import PathName, Target
from handful.service.platform.http.admission import until_sent
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import authorise, needs, part_of, tenant_of
from handful.service.predictions.actions import Predicting
from handful.service.predictions.schemas import Predict, Predictions
from handful.service.serving import list_reply

router = new_router("/v1/classifiers", "classifiers")


@router.post("/{name}/predict", response_model=Predictions, openapi_extra=needs("predict"))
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
