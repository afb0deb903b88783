from typing import Annotated

from fastapi import Path, Query, Request

from handful.core.data.tables.hints import Hints
from handful.service.classifiers import (
    STILL_ADAPTING,
    Changing,
    ClassifierReply,
    Named,
    Source,
    WhenBuilt,
)
from handful.service.examples.actions import Examples
from handful.service.examples.reading import labelled_rows
from handful.service.examples.schemas import (
    ExampleReply,
    LabelChange,
    NewExamples,
    NewLabel,
    Relabelling,
)
from handful.service.platform.http.admission import is_upload
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import NO_JSON, IdCursor, Limit, Provided
from handful.service.platform.http.fields import ExampleId, Filled, Stored
from handful.service.platform.http.schemas import Page
from handful.service.platform.quotas import in_thread
from handful.service.uploads import form_schema

examples_router = new_router("/v1/classifiers/{name}/examples", "examples")
labels_router = new_router("/v1/classifiers/{name}/labels", "labels")

Id = Annotated[ExampleId, Path()]


@examples_router.get("")
def list_examples(
    examples: Provided[Examples],
    target: Named,
    cursor: IdCursor = None,
    limit: Limit = 100,
    label: Annotated[Stored | None, Query(description="Only those with this label.")] = None,
    search: Annotated[
        Stored | None, Query(max_length=200, description="Only texts that hold it.")
    ] = None,
    source: Source | None = None,
    author: Stored | None = None,
) -> Page[ExampleReply]:
    return examples.page(target, cursor, limit, label, search, source, author)


@examples_router.post("", responses=STILL_ADAPTING, openapi_extra=form_schema(Hints))
async def add_examples(
    examples: Provided[Examples],
    target: Changing,
    request: Request,
    built: WhenBuilt,
    body: NewExamples = NO_JSON,
) -> ClassifierReply:
    """An example replaces the stored one that has its `id`. A file's `id` column is ignored."""
    body, notes = await labelled_rows(request, target, body, NewExamples, Hints)
    if is_upload(request.headers):  # Two files that both count from 1 would replace each other.
        for example in body.examples:
            example.id = None
    reply = await built(await in_thread(examples.add, target, [x.parsed() for x in body.examples]))
    reply.warnings = [*notes, *reply.warnings]
    return reply


@examples_router.patch("/{id:path}", responses=STILL_ADAPTING)
async def relabel_example(
    examples: Provided[Examples], target: Changing, id: Id, body: Relabelling, built: WhenBuilt
) -> ClassifierReply:
    return await built(await in_thread(examples.relabel, target, id, body.parsed(), body.source))


@examples_router.delete("/{id:path}", responses=STILL_ADAPTING)
async def remove_example(
    examples: Provided[Examples], target: Changing, id: Id, built: WhenBuilt
) -> ClassifierReply:
    return await built(await in_thread(examples.remove, target, id))


@labels_router.post("", responses=STILL_ADAPTING)
async def add_label(
    examples: Provided[Examples], target: Changing, body: NewLabel, built: WhenBuilt
) -> ClassifierReply:
    """By its name alone. It stays even while it has no example."""
    return await built(await in_thread(examples.add_label, target, body.label, body.description))


@labels_router.patch("", responses=STILL_ADAPTING)
async def change_label(
    examples: Provided[Examples], target: Changing, body: LabelChange, built: WhenBuilt
) -> ClassifierReply:
    """Rename, merge or describe."""
    return await built(await in_thread(examples.change_label, target, body))


@labels_router.delete("", responses=STILL_ADAPTING)
async def remove_label(
    examples: Provided[Examples],
    target: Changing,
    label: Annotated[Filled, Query()],
    built: WhenBuilt,
) -> ClassifierReply:
    """Its examples are removed with it, except from a multi-label classifier."""
    return await built(await in_thread(examples.remove_label, target, label))
