import time
from typing import Annotated

from fastapi import Path, Query, Request, Response

from handful.core.data.tables.hints import Hints
from handful.service.classifiers import Changing, ClassifierReply, Named
from handful.service.examples import NewExamples, labelled_rows
from handful.service.jobs import when_done
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.errors import ConflictError, NotReadyError
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import (
    MAX_PAGE,
    NO_JSON,
    Calling,
    Cursor,
    Draining,
    Limit,
    Provided,
    Wait,
    part_of,
)
from handful.service.platform.http.fields import MAX_INTEGER
from handful.service.platform.http.schemas import Page
from handful.service.platform.quotas import in_thread
from handful.service.uploads import form_schema
from handful.service.versions.actions import Versions
from handful.service.versions.schemas import (
    ComparisonReply,
    Promote,
    StoredTestSetReply,
    VersionChange,
    VersionReply,
)
from handful.service.versions.test_set_actions import StoredTestSets

router = new_router("/v1/classifiers/{name}", "versions")

# The job may have other versions to score, so a comparison does not wait for its end.
LOOK_SECONDS = 1.0


Number = Annotated[int | None, Query(ge=1, le=MAX_INTEGER)]


@router.get("/versions")
def list_versions(
    versions: Provided[Versions], target: Named, cursor: Cursor = None, limit: Limit = MAX_PAGE
) -> Page[VersionReply]:
    """Newest first."""
    return versions.page(target, cursor, limit)


@router.patch("/versions/{number}")
def change_version(
    versions: Provided[Versions],
    target: Changing,
    number: Annotated[int, Path(ge=1, le=MAX_INTEGER)],
    body: VersionChange,
) -> VersionReply:
    return versions.keep(target, number, body.kept)


@router.post("/promote")
def promote(
    versions: Provided[Versions], target: Changing, response: Response, body: Promote = NO_JSON
) -> ClassifierReply:
    """Serve a version, whatever held it back."""
    classifier = versions.promote(target, body.version if body else None)
    response.headers["ETag"] = classifier.etag
    return classifier


@router.put("/test-set", openapi_extra=form_schema(Hints))
async def store_test_set(
    test_sets: Provided[StoredTestSets],
    target: Changing,
    request: Request,
    body: NewExamples = NO_JSON,
    wait: Wait = 60,
) -> StoredTestSetReply:
    """It replaces the stored one, and waits for the versions to be scored."""
    body, notes = await labelled_rows(request, target, body, NewExamples, Hints)
    job_id = await in_thread(test_sets.replace, target, [x.parsed() for x in body.examples])
    if job_id and (error := (await when_done(request, job_id, wait)).error):
        notes = [*notes, WarningCode.scoring_incomplete(cause=error)]
    reply = await in_thread(test_sets.show, target, 0, 100)
    reply.warnings[:0] = notes
    return reply


@router.get("/test-set")
def show_test_set(
    test_sets: Provided[StoredTestSets], target: Named, cursor: Cursor = None, limit: Limit = 100
) -> StoredTestSetReply:
    return test_sets.show(target, int(cursor or 0), limit)


@router.delete("/test-set", status_code=204)
def erase_test_set(test_sets: Provided[StoredTestSets], target: Changing) -> None:
    test_sets.erase(target)


@router.get("/comparison")
async def compare_versions(
    versions: Provided[Versions],
    request: Request,
    target: Named,
    caller: Calling,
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
    while not (found := await in_thread(versions.compare, target, a, b, start, limit)):
        job_id = await in_thread(versions.have_scored, target)
        if (left := deadline - time.monotonic()) <= 0 or part_of(request, Draining).is_set():
            raise NotReadyError(ErrorCode.versions_not_scored())
        if job_id:
            job = await when_done(request, job_id, min(left, LOOK_SECONDS))
            if job.error:
                raise ConflictError(ErrorCode.scoring_failed(cause=job.error))
    if not caller.may("write"):
        return found.model_copy(update={"changed": [], "next_cursor": None})
    return found
