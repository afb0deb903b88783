from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from handful.core.data.tables.hints import Hints
from handful.core.trust.topics import MOST_GROUPS
from handful.service.api import presenting
from handful.service.api.admission import is_upload
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Named, Tenant, TheService, Wait
from handful.service.api.parsing import NO_JSON
from handful.service.api.replies import JobReply
from handful.service.api.routes.texts import from_json, from_table
from handful.service.api.text_schemas import FindTopics, TopicsOfTexts
from handful.service.api.uploads import Upload, form_schema, read_upload
from handful.service.api.waiting import when_done
from handful.service.domain.jobs import JobRecord
from handful.service.domain.texts import TopicOptions
from handful.service.serving.fairness import in_thread
from handful.service.wiring import Service

router = APIRouter(prefix="/v1", tags=["topics"], route_class=GuardedRoute)

STILL_GROUPING: dict[int | str, dict[str, Any]] = {
    202: {"model": JobReply, "description": "Still at work; poll `Location`."}
}


class TopicsForm(Hints):
    count: int | None = Field(None, ge=2, le=MOST_GROUPS)
    model: str = Field("default", max_length=64)
    clean: bool = False


@router.post("/topics", responses=STILL_GROUPING, openapi_extra=form_schema(TopicsForm))
async def find_topics(
    service: TheService,
    tenant: Tenant,
    request: Request,
    response: Response,
    body: TopicsOfTexts = NO_JSON,
    wait: Wait = 60,
) -> JobReply:
    """Group texts by what they are about. It needs no classifier."""

    def of_file(upload: Upload) -> JobRecord:
        form = upload.form(TopicsForm)
        with upload.table(form, labelled=False) as table:
            given = from_table(table, form, service.settings)
            options = TopicOptions(form.count, form.model, form.clean)
            return service.topics.of_texts(tenant, given, options, table.notes)

    def of_json() -> JobRecord:
        given, notes = from_json(body, service.settings)
        options = TopicOptions(body.count, body.model, body.clean)
        return service.topics.of_texts(tenant, given, options, notes)

    if is_upload(request.headers):
        async with read_upload(request, service.settings) as upload:
            job = await in_thread(of_file, upload)
    else:
        job = await in_thread(of_json)
    return await _reply(service, tenant, job, wait, response)


@router.post("/classifiers/{name}/topics", responses=STILL_GROUPING)
async def find_missing_topics(
    service: TheService,
    target: Named,
    response: Response,
    body: FindTopics | None = None,
    wait: Wait = 60,
) -> JobReply:
    """Group the stored texts that no label fits."""
    job = await in_thread(service.topics.of_classifier, target, body.count if body else None)
    return await _reply(service, target.tenant, job, wait, response)


async def _reply(
    service: Service, tenant: str, job: JobRecord, wait: float, response: Response
) -> JobReply:
    job = await when_done(service, tenant, job.id, wait)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    response.status_code = 200 if job.finished_at else 202
    return presenting.job(job)
