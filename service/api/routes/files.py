from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from handful.core.data.tables.results.writing import MEDIA_TYPES, Format
from handful.service.api import presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import JobId, Named, Tenant, TheService, VersionNumber
from handful.service.api.previews import Preview, PreviewForm, preview
from handful.service.api.replies import JobReply
from handful.service.api.requests import StoredDefinition
from handful.service.api.uploads import BatchForm, form_schema, read_upload
from handful.service.domain.jobs import BatchOptions, JobRecord
from handful.service.domain.target import Target
from handful.service.serving.fairness import each_in_thread, in_thread

router = APIRouter(prefix="/v1", tags=["files"], route_class=GuardedRoute)

Guard = Annotated[
    bool, Query(description="If false, no cell of a CSV file gets a `'` against formulas.")
]


class LabellingForm(BatchForm):
    scores: bool = Field(False, description="Add a column `score_<label>` for each label.")
    empty_on_abstain: bool = Field(False, description="Give no label where `abstain` is set.")


def downloads(*media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}


def attachment(name: str, content: Iterator[bytes], media_type: str) -> StreamingResponse:
    """`name` is made of a classifier's, so it needs no escaping."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(each_in_thread(content), headers=headers, media_type=media_type)


@router.post("/previews", openapi_extra=form_schema(PreviewForm))
async def preview_file(service: TheService, tenant: Tenant, request: Request) -> Preview:
    """How a file of examples, or of texts, would be read. Nothing is stored."""
    async with read_upload(request, service.settings) as upload:
        if name := upload.form(PreviewForm).classifier:
            return await in_thread(preview, await upload.read_for(request, Target(tenant, name)))
        return await in_thread(preview, upload)


@router.post(
    "/classifiers/{name}/batches", status_code=202, openapi_extra=form_schema(LabellingForm)
)
async def label_file(
    service: TheService, target: Named, request: Request, response: Response
) -> JobReply:
    """Start a job that labels every row. A file may also be plain lines of text."""
    async with read_upload(request, service.settings, reader=target) as upload:

        def start() -> JobRecord:
            form = upload.form(LabellingForm)
            options = BatchOptions(form.version, form.scores, form.empty_on_abstain)
            with upload.table(form, labelled=False) as table:
                return service.batches.start(target, upload.file, table, form, options)

        job = await in_thread(start)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return presenting.job(job)


@router.get("/jobs/{id}/result", **downloads(*MEDIA_TYPES.values()))
def download_result(
    service: TheService, tenant: Tenant, id: JobId, format: Format = "csv", guard: Guard = True
) -> StreamingResponse:
    """As xlsx, an uploaded xlsx workbook comes back as itself with new columns."""
    return attachment(*service.batches.result(tenant, id, format, guard), MEDIA_TYPES[format])


@router.get("/classifiers/{name}/definition", response_model_exclude_defaults=True)
def download_definition(service: TheService, target: Named) -> StoredDefinition:
    """Its examples and options, as the request that creates the same classifier elsewhere."""
    return presenting.definition(service.examples.definition(target))


@router.get("/classifiers/{name}/export", **downloads("application/zip"))
async def export_classifier(
    service: TheService, target: Named, version: VersionNumber = None
) -> StreamingResponse:
    """A bundle that predicts with only onnxruntime, tokenizers and numpy."""
    return attachment(*await service.exports.bundle(target, version), "application/zip")
