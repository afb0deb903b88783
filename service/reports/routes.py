from typing import Annotated

from fastapi import Path, Query, Request, Response

from handful.service.classifiers import Named, VersionNumber
from handful.service.examples import labelled_rows
from handful.service.jobs import JobReply, located
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import NO_JSON, Calling, Limit, Provided
from handful.service.platform.http.fields import ExampleId
from handful.service.reports.actions import Reports
from handful.service.reports.evaluation import Evaluator
from handful.service.reports.schemas import Evaluate, Evaluation, Report
from handful.service.uploads import VersionForm, form_schema

router = new_router("/v1/classifiers/{name}", "quality")


@router.get("/report")
def show_report(
    reports: Provided[Reports], target: Named, caller: Calling, version: VersionNumber = None
) -> Report:
    report = reports.show(target, version)
    if not caller.may("write"):
        return report.model_copy(update={"duplicates": [], "conflicts": [], "suspects": []})
    return report


@router.post("/report", status_code=202)
def cross_validate(
    reports: Provided[Reports], target: Named, response: Response, version: VersionNumber = None
) -> JobReply:
    """Start a full cross-validation, which replaces the report's figures. It takes five builds."""
    return located(response, reports.cross_validate(target, version))


@router.put("/report/dismissed/{id:path}", status_code=204)
def dismiss_suspect(
    reports: Provided[Reports], target: Named, id: Annotated[ExampleId, Path()]
) -> None:
    """Say that an example is labelled rightly. No report suspects it until it is relabelled."""
    reports.dismiss(target, id, dismissed=True)


@router.delete("/report/dismissed/{id:path}", status_code=204)
def restore_suspect(
    reports: Provided[Reports], target: Named, id: Annotated[ExampleId, Path()]
) -> None:
    """Let reports suspect it again."""
    reports.dismiss(target, id, dismissed=False)


@router.post("/evaluate", openapi_extra=form_schema(VersionForm))
async def evaluate(
    evaluator: Provided[Evaluator],
    target: Named,
    request: Request,
    body: Evaluate = NO_JSON,
    cursor: Annotated[str | None, Query(pattern=r"^[1-9][0-9]{0,8}\.[0-9]{1,9}$")] = None,
    limit: Limit = 100,
) -> Evaluation:
    """Score labelled test examples. They are not stored, so send them with each `cursor` too."""
    body, notes = await labelled_rows(request, target, body, Evaluate, VersionForm)
    found = await evaluator.evaluate(target, body, cursor, limit, request.is_disconnected)
    found.warnings[:0] = notes
    return found
