from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from handful.service.api import labelled, parsing, presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import Limit, Named, TheService, VersionNumber
from handful.service.api.fields import ExampleId
from handful.service.api.parsing import NO_JSON, SuggestBody
from handful.service.api.replies import Evaluation, JobReply, Report, Suggestions
from handful.service.api.requests import Evaluate
from handful.service.api.uploads import SuggestForm, form_schema
from handful.service.domain.commands import SuggestStored

router = APIRouter(prefix="/v1/classifiers/{name}", tags=["quality"], route_class=GuardedRoute)


@router.get("/report")
def show_report(service: TheService, target: Named, version: VersionNumber = None) -> Report:
    return presenting.report(target.name, service.reports.show(target, version))


@router.post("/report", status_code=202)
def cross_validate(
    service: TheService, target: Named, response: Response, version: VersionNumber = None
) -> JobReply:
    """Start a full cross-validation, which replaces the report's figures. It takes five builds."""
    job = service.reports.cross_validate(target, version)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return presenting.job(job)


@router.put("/report/dismissed/{id:path}", status_code=204)
def dismiss_suspect(service: TheService, target: Named, id: Annotated[ExampleId, Path()]) -> None:
    """Say that an example is labelled rightly. No report suspects it until it is relabelled."""
    service.reports.dismiss(target, id, dismissed=True)


@router.delete("/report/dismissed/{id:path}", status_code=204)
def restore_suspect(service: TheService, target: Named, id: Annotated[ExampleId, Path()]) -> None:
    """Let reports suspect it again."""
    service.reports.dismiss(target, id, dismissed=False)


@router.post("/evaluate", openapi_extra=form_schema(labelled.EvaluateForm))
async def evaluate(
    service: TheService,
    target: Named,
    request: Request,
    body: Evaluate = NO_JSON,
    cursor: Annotated[str | None, Query(pattern=r"^[1-9][0-9]{0,8}\.[0-9]{1,9}$")] = None,
    limit: Limit = 100,
) -> Evaluation:
    """Score labelled test examples. They are not stored, so send them with each `cursor` too."""
    body, notes = await labelled.either(request, target, body, Evaluate, labelled.EvaluateForm)
    command = parsing.evaluate(body, cursor, limit)
    found = await service.assessments.evaluate(target, command, request.is_disconnected)
    return presenting.evaluation(target.name, found, command.examples, notes)


@router.post("/suggestions", openapi_extra=form_schema(SuggestForm))
async def suggest(
    service: TheService, target: Named, command: SuggestBody, request: Request
) -> Suggestions:
    """Choose the unlabelled texts most worth labelling: of those sent, or else of those stored."""
    if isinstance(command, SuggestStored):
        found = await service.heavy.run(target.tenant, service.guidance.suggest, target, command)
    else:
        found = await service.assessments.suggest(target, command, request.is_disconnected)
    return presenting.suggestions(target.name, found)
