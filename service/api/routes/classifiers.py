from typing import Annotated

from fastapi import APIRouter, Query, Response

from handful.service.api import parsing, presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.definition_schemas import CHANGES, REHEARSED, Prune, Rehearsal, notes_on
from handful.service.api.dependencies import (
    Changing,
    Limit,
    Named,
    Tenant,
    TheService,
    Wait,
)
from handful.service.api.fields import NAME_PATTERN
from handful.service.api.parsing import DefinitionBody, NamedDefinitionBody
from handful.service.api.replies import ClassifierReply, Page
from handful.service.api.requests import ClassifierChange
from handful.service.api.uploads import CreateForm, form_schema
from handful.service.api.waiting import STILL_ADAPTING, when_built
from handful.service.domain.commands import Definition
from handful.service.domain.target import Target
from handful.service.serving.fairness import in_thread
from handful.service.usecases.definition_requests import Taken
from handful.service.wiring import Service

router = APIRouter(prefix="/v1/classifiers", tags=["classifiers"], route_class=GuardedRoute)

DEFINED = STILL_ADAPTING | {201: {"model": ClassifierReply, "description": "Created."}}


@router.post(
    "",
    responses=DEFINED,
    response_description="The same request had already created it.",
    openapi_extra=form_schema(CreateForm),
)
async def create_classifier(
    service: TheService,
    tenant: Tenant,
    definition: NamedDefinitionBody,
    response: Response,
    wait: Wait = 60,
) -> ClassifierReply:
    assert definition.name  # This route's schema requires it.
    target = Target(tenant, definition.name)
    defined = await in_thread(service.definitions.define, target, definition, "refuse")
    response.status_code = 201 if defined.new else 200
    return await when_built(service, target, defined.record, wait, response)


@router.put(
    "/{name}",
    response_model=ClassifierReply,
    responses=DEFINED | REHEARSED,
    openapi_extra=form_schema(CreateForm),
)
async def create_or_replace_classifier(
    service: TheService,
    target: Changing,
    definition: DefinitionBody,
    response: Response,
    wait: Wait = 60,
    prune: Prune = False,
    dry_run: Annotated[
        bool, Query(description="Say what would change, and change nothing.")
    ] = False,
) -> ClassifierReply | Response:
    """It replaces what an earlier definition gave, and keeps what people have added since. The
    classifier keeps its id, and its old version serves until the new is ready."""
    taken: Taken = "prune" if prune else "replace"
    if not dry_run:
        return await define(service, target, definition, taken, wait, response)
    creates, changes = await in_thread(service.definitions.rehearse, target, definition, taken)
    rehearsal = Rehearsal(name=target.name, creates=creates, changes=changes)
    return Response(rehearsal.model_dump_json(), media_type=CHANGES)


async def define(
    service: Service,
    target: Target,
    definition: Definition,
    taken: Taken,
    wait: float,
    response: Response,
) -> ClassifierReply:
    defined = await in_thread(service.definitions.define, target, definition, taken)
    response.status_code = 201 if defined.new else 200
    reply = await when_built(service, target, defined.record, wait, response)
    reply.warnings += notes_on(defined.changes, sent=definition.saved is not None)
    return reply


@router.get("")
def list_classifiers(
    service: TheService,
    tenant: Tenant,
    cursor: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
    limit: Limit = 100,
) -> Page[ClassifierReply]:
    return presenting.page(service.classifiers.page(tenant, cursor, limit), presenting.classifier)


@router.get("/{name}")
def show_classifier(service: TheService, target: Named, response: Response) -> ClassifierReply:
    record = service.classifiers.show(target)
    response.headers["ETag"] = record.etag
    return presenting.classifier(record)


@router.patch("/{name}", responses=STILL_ADAPTING)
async def change_classifier(
    service: TheService,
    target: Changing,
    body: ClassifierChange,
    response: Response,
    wait: Wait = 60,
) -> ClassifierReply:
    record = await in_thread(service.classifiers.change, target, parsing.classifier_change(body))
    rebuilds = body.model or body.clean is not None
    return await when_built(service, target, record, wait if rebuilds else 0, response)


@router.delete("/{name}", status_code=204)
def delete_classifier(service: TheService, target: Changing) -> None:
    service.classifiers.delete(target)
