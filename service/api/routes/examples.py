from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from handful.service.api import parsing, presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Changing, Limit, Named, TheService, Wait
from handful.service.api.fields import ExampleId, Stored
from handful.service.api.replies import ClassifierReply, ExampleReply, Page
from handful.service.api.requests import NewExamples, Relabelling
from handful.service.api.waiting import STILL_ADAPTING, when_built
from handful.service.domain.options import Source
from handful.service.serving.fairness import in_thread

router = APIRouter(
    prefix="/v1/classifiers/{name}/examples", tags=["examples"], route_class=GuardedRoute
)

Id = Annotated[ExampleId, Path()]


@router.get("")
def list_examples(
    service: TheService,
    target: Named,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None,
    limit: Limit = 100,
    label: Annotated[Stored | None, Query(description="Only those with this label.")] = None,
    search: Annotated[
        Stored | None, Query(max_length=200, description="Only texts that hold it.")
    ] = None,
    source: Source | None = None,
) -> Page[ExampleReply]:
    found = service.examples.page(target, cursor, limit, label, search, source)
    return presenting.page(found, presenting.example)


@router.post("", responses=STILL_ADAPTING)
async def add_examples(
    service: TheService, target: Changing, body: NewExamples, response: Response, wait: Wait = 60
) -> ClassifierReply:
    """An example replaces the stored one that has its `id`."""
    record = await in_thread(service.examples.add, target, parsing.examples(body))
    return await when_built(service, target, record, wait, response)


@router.patch("/{id:path}", responses=STILL_ADAPTING)
async def relabel_example(
    service: TheService,
    target: Changing,
    id: Id,
    body: Relabelling,
    response: Response,
    wait: Wait = 60,
) -> ClassifierReply:
    change = parsing.labelling(body)
    record = await in_thread(service.examples.relabel, target, id, change, body.source)
    return await when_built(service, target, record, wait, response)


@router.delete("/{id:path}", responses=STILL_ADAPTING)
async def remove_example(
    service: TheService, target: Changing, id: Id, response: Response, wait: Wait = 60
) -> ClassifierReply:
    record = await in_thread(service.examples.remove, target, id)
    return await when_built(service, target, record, wait, response)
