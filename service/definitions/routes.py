from typing import Annotated

from fastapi import Query, Request, Response

from handful.service.classifiers import (
    STILL_ADAPTING,
    Changing,
    ClassifierReply,
    Named,
    Target,
    WhenBuilt,
)
from handful.service.definitions.actions import Definitions
from handful.service.definitions.changes import ClassifierChanges
from handful.service.definitions.checked import Taken
from handful.service.definitions.dry_runs import CHANGES, REHEARSED, Rehearsal
from handful.service.definitions.reading import CreateForm, read_definition
from handful.service.definitions.schemas import (
    ClassifierChange,
    Definition,
    NewClassifier,
    Prune,
    StoredDefinition,
)
from handful.service.definitions.waiting import DEFINED, define
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import NO_JSON, Provided, Tenant, Wait
from handful.service.platform.quotas import in_thread
from handful.service.uploads import form_schema

router = new_router("/v1/classifiers", "classifiers")

FORM = form_schema(CreateForm, needs_file=False)


@router.post(
    "",
    responses=DEFINED,
    response_description="The same request had already created it.",
    openapi_extra=FORM,
)
async def create_classifier(
    tenant: Tenant,
    request: Request,
    response: Response,
    body: NewClassifier = NO_JSON,
    wait: Wait = 60,
) -> ClassifierReply:
    definition = await read_definition(request, body, NewClassifier)
    assert definition.name  # This route's schema requires it.
    return await define(
        request, response, Target(tenant, definition.name), definition, "refuse", wait
    )


@router.put(
    "/{name}", response_model=ClassifierReply, responses=DEFINED | REHEARSED, openapi_extra=FORM
)
async def create_or_replace_classifier(
    definitions: Provided[Definitions],
    target: Changing,
    request: Request,
    response: Response,
    body: Definition = NO_JSON,
    wait: Wait = 60,
    prune: Prune = False,
    dry_run: Annotated[
        bool, Query(description="Say what would change, and change nothing.")
    ] = False,
) -> ClassifierReply | Response:
    """It replaces what an earlier definition gave, and keeps what people have added since. The
    classifier keeps its id, and its old version serves until the new is ready."""
    definition = await read_definition(request, body, Definition)
    taken: Taken = "prune" if prune else "replace"
    if not dry_run:
        return await define(request, response, target, definition, taken, wait)
    creates, changes = await in_thread(definitions.rehearse, target, definition, taken)
    rehearsal = Rehearsal(name=target.name, creates=creates, changes=changes)
    return Response(rehearsal.model_dump_json(), media_type=CHANGES)


@router.get("/{name}/definition", response_model_exclude_defaults=True)
def download_definition(definitions: Provided[Definitions], target: Named) -> StoredDefinition:
    """Its examples and settings, as the request that creates the same classifier elsewhere."""
    return definitions.show(target)


@router.patch("/{name}", responses=STILL_ADAPTING)
async def change_classifier(
    changes: Provided[ClassifierChanges], target: Changing, body: ClassifierChange, built: WhenBuilt
) -> ClassifierReply:
    classifier = await in_thread(changes.change, target, body)
    rebuilds = body.model or body.options or body.labels or body.question or body.reader is not None
    return await (built(classifier) if rebuilds else built(classifier, wait=0))


@router.delete("/{name}", status_code=204)
def delete_classifier(changes: Provided[ClassifierChanges], target: Changing) -> None:
    changes.delete(target)
