from typing import Annotated

from fastapi import APIRouter, Query, Response

from handful.service.api import parsing
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Changing, TheService, Wait
from handful.service.api.fields import Filled
from handful.service.api.replies import ClassifierReply
from handful.service.api.requests import LabelChange, NewLabel
from handful.service.api.waiting import STILL_ADAPTING, when_built
from handful.service.serving.fairness import in_thread

router = APIRouter(
    prefix="/v1/classifiers/{name}/labels", tags=["labels"], route_class=GuardedRoute
)


@router.post("", responses=STILL_ADAPTING)
async def add_label(
    service: TheService, target: Changing, body: NewLabel, response: Response, wait: Wait = 60
) -> ClassifierReply:
    """By its name alone. It stays even while it has no example."""
    record = await in_thread(service.examples.add_label, target, body.label, body.description)
    return await when_built(service, target, record, wait, response)


@router.patch("", responses=STILL_ADAPTING)
async def change_label(
    service: TheService, target: Changing, body: LabelChange, response: Response, wait: Wait = 60
) -> ClassifierReply:
    """Rename, merge or describe."""
    change = parsing.label_change(body)
    record = await in_thread(service.examples.change_label, target, change)
    return await when_built(service, target, record, wait, response)


@router.delete("", responses=STILL_ADAPTING)
async def remove_label(
    service: TheService,
    target: Changing,
    label: Annotated[Filled, Query()],
    response: Response,
    wait: Wait = 60,
) -> ClassifierReply:
    """Its examples are removed with it, except from a multi-label classifier."""
    record = await in_thread(service.examples.remove_label, target, label)
    return await when_built(service, target, record, wait, response)
