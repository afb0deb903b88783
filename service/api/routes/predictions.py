from fastapi import APIRouter, Request, Response

from handful.service.api import parsing, presenting
from handful.service.api.admission import until_sent
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import PathName, authorise, needs, service_of
from handful.service.api.long_replies import list_reply
from handful.service.api.replies import Predictions
from handful.service.api.requests import Predict
from handful.service.domain.target import Target

router = APIRouter(prefix="/v1/classifiers", tags=["classifiers"], route_class=GuardedRoute)


@router.post("/{name}/predict", response_model=Predictions, openapi_extra=needs("predict"))
async def predict(name: PathName, body: Predict, request: Request) -> Response:
    # No dependencies, and no second validation of the reply: this route's overhead counts.
    if body.explain or not body.log:
        authorise(request, "write")
    target = Target(request.scope["caller"].tenant, name)
    predictions = service_of(request).predictions
    command = parsing.predict(body)
    found = await until_sent(request).enter_async_context(
        predictions.predict(target, command, request.is_disconnected)
    )
    envelope = Predictions(classifier=name, version=found.version, predictions=[])
    return await list_reply(envelope, presenting.predictions(found, command.input_ids), body.inputs)
