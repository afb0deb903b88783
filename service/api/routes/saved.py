from dataclasses import asdict, replace

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from handful.core.errors import CheckpointError, InputError
from handful.core.saved.folder import MANIFEST, Saved, read_archive
from handful.service.api import parsing, requests
from handful.service.api.bodies import GuardedRoute, parse
from handful.service.api.dependencies import Changing, Named, TheService, VersionNumber, Wait
from handful.service.api.replies import ClassifierReply
from handful.service.api.routes.classifiers import DEFINED, define
from handful.service.api.routes.files import attachment, downloads
from handful.service.api.uploads import Upload, form_schema, read_upload
from handful.service.domain.commands import Definition
from handful.service.serving.fairness import in_thread
from handful.service.usecases.definition_requests import Taken

router = APIRouter(prefix="/v1/classifiers/{name}", tags=["saved"], route_class=GuardedRoute)


class SendForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    replace: bool = Field(False, description="Whether it may replace a classifier of this name.")
    prune: bool = Field(False, description="Also remove the examples that no definition gave.")
    rebuild_on: str | None = Field(
        None,
        description="A model on which to build it from its examples instead.",
    )


@router.get("/saved", **downloads("application/zip"))
async def fetch_classifier(
    service: TheService, target: Named, version: VersionNumber = None
) -> StreamingResponse:
    """A version, as a zip archive of the folder that `HandfulClassifier.load` opens."""
    name, content = await service.heavy.run(target.tenant, service.saved.archive, target, version)
    return attachment(name, iter([content]), "application/zip")


@router.put(
    "/saved",
    responses=DEFINED,
    openapi_extra=form_schema(SendForm, "A zip archive of a saved classifier's folder"),
)
async def send_classifier(
    service: TheService, target: Changing, request: Request, response: Response, wait: Wait = 60
) -> ClassifierReply:
    """Its weights become a version as they are, and its examples can be edited like any others."""
    async with read_upload(request, service.settings) as upload:
        form = upload.form(SendForm)
        definition = await in_thread(_definition, upload, form.rebuild_on)
    if form.prune and not form.replace:
        raise InputError("prune: it applies when a classifier is replaced. Set replace too.")
    taken: Taken = "prune" if form.prune else "replace" if form.replace else "refuse"
    return await define(service, target, definition, taken, wait, response)


def _definition(upload: Upload, rebuild_on: str | None) -> Definition:
    """By way of the request that creates a classifier, so that all its checks apply."""
    files = read_archive(upload.file, upload.settings.max_body_bytes)
    try:
        saved = Saved.of(files, parse(files[MANIFEST], upload.settings))
    except CheckpointError as error:
        raise InputError(f"file: {error}") from error
    manifest = saved.manifest
    options = asdict(manifest.options)
    fields = {name: options[name] for name in requests.OptionFields.model_fields} | {
        "model": rebuild_on or "default",
        "examples": manifest.examples,
        "labels": manifest.untaught,
        "texts": manifest.texts,
        "descriptions": manifest.descriptions,
        "label_shares": manifest.label_shares,
    }
    found = parsing.definition(replace(upload, fields=fields).form(requests.Definition))
    if {name for x in found.examples for name in x.labels} | {*found.labels} != {*manifest.counts}:
        raise InputError(f"file: the examples in {MANIFEST} have other labels than its `labels`.")
    thresholds = {"min_confidence": manifest.min_confidence, "min_in_scope": manifest.min_in_scope}
    thresholds["target_precision"] = None
    return replace(found, thresholds=thresholds, saved=None if rebuild_on else saved)
