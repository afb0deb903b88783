import time
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from handful.core.data.tables.hints import Hints
from handful.service.api import labelled, parsing, presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import (
    MAX_PAGE,
    Changing,
    Cursor,
    Limit,
    Named,
    TheService,
    Wait,
)
from handful.service.api.fields import MAX_INTEGER
from handful.service.api.parsing import NO_JSON
from handful.service.api.replies import ClassifierReply, Page, VersionReply
from handful.service.api.requests import NewExamples
from handful.service.api.uploads import form_schema
from handful.service.api.version_schemas import (
    ComparisonReply,
    Promote,
    StoredTestSetReply,
    VersionChange,
)
from handful.service.api.waiting import when_done
from handful.service.errors import ConflictError, NotReadyError
from handful.service.serving.fairness import in_thread

router = APIRouter(prefix="/v1/classifiers/{name}", tags=["versions"], route_class=GuardedRoute)

# The job may have other versions to score, so a comparison does not wait for its end.
LOOK_SECONDS = 1.0
Number = Annotated[int | None, Query(ge=1, le=MAX_INTEGER)]


@router.get("/versions")
def list_versions(
    service: TheService, target: Named, cursor: Cursor = None, limit: Limit = MAX_PAGE
) -> Page[VersionReply]:
    """Newest first."""
    return presenting.page(service.versions.page(target, cursor, limit), presenting.version)


@router.patch("/versions/{number}")
def change_version(
    service: TheService,
    target: Changing,
    number: Annotated[int, Path(ge=1, le=MAX_INTEGER)],
    body: VersionChange,
) -> VersionReply:
    return presenting.version(service.versions.keep(target, number, body.kept))


@router.post("/promote")
def promote(
    service: TheService, target: Changing, response: Response, body: Promote = NO_JSON
) -> ClassifierReply:
    """Serve a version, whatever held it back."""
    record = service.versions.promote(target, body.version if body else None)
    response.headers["ETag"] = record.etag
    return presenting.classifier(record)


@router.put("/test-set", openapi_extra=form_schema(Hints))
async def store_test_set(
    service: TheService,
    target: Changing,
    request: Request,
    body: NewExamples = NO_JSON,
    wait: Wait = 60,
) -> StoredTestSetReply:
    """It replaces the stored one, and waits for the versions to be scored."""
    body, notes = await labelled.either(request, target, body, NewExamples, Hints)
    job_id = await in_thread(service.test_sets.replace, target, parsing.examples(body))
    if job_id and (error := (await when_done(service, target.tenant, job_id, wait)).error):
        notes = [*notes, f"The versions could not all be scored. {error}"]
    return StoredTestSetReply.of(await in_thread(service.test_sets.show, target, 0, 100), notes)


@router.get("/test-set")
def show_test_set(
    service: TheService,
    target: Named,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> StoredTestSetReply:
    return StoredTestSetReply.of(service.test_sets.show(target, int(cursor or 0), limit))


@router.delete("/test-set", status_code=204)
def erase_test_set(service: TheService, target: Changing) -> None:
    service.test_sets.erase(target)


@router.get("/comparison")
async def compare_versions(
    service: TheService,
    target: Named,
    a: Number = None,
    b: Number = None,
    cursor: Annotated[str | None, Query(pattern=r"^([1-9][0-9]{0,8}\.){2}[0-9]{1,9}$")] = None,
    limit: Limit = 100,
    wait: Wait = 60,
) -> ComparisonReply:
    """By default `b` is the newest, and `a` the one that serves or else the one before `b`."""
    start, deadline = 0, time.monotonic() + wait
    if cursor:  # All pages are of the same two versions.
        a, b, start = map(int, cursor.split("."))
    while not (found := await in_thread(service.versions.compare, target, a, b, start, limit)):
        job_id = await in_thread(service.versions.have_scored, target)
        if (left := deadline - time.monotonic()) <= 0 or service.draining.is_set():
            raise NotReadyError("The versions are still being scored on the test set. Try again.")
        if job_id:
            job = await when_done(service, target.tenant, job_id, min(left, LOOK_SECONDS))
            if job.error:
                raise ConflictError(f"The versions could not be scored. {job.error}")
    return ComparisonReply.of(found)
