"""The ASGI application, and its OpenAPI description."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware import Middleware

from handful.service.api import problems
from handful.service.api.access import OPEN_PATHS, Access
from handful.service.api.admission import Admission
from handful.service.api.definition_schemas import Rehearsal
from handful.service.api.observation import Observation
from handful.service.api.replies import Problem
from handful.service.api.routes import (
    classifiers,
    examples,
    files,
    jobs,
    labels,
    monitoring,
    operations,
    other_clients,
    page,
    predictions,
    quality,
    saved,
    texts,
    topics,
    versions,
)
from handful.service.wiring import Service


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            _describe_access_and_errors(super().openapi())
        return super().openapi()


def create_app(service: Service) -> FastAPI:
    app = Application(
        title="Handful",
        summary="Text classifiers from a handful of examples",
        version=version("handful"),
        docs_url=None,  # FastAPI's own loads its files from a CDN.
        redoc_url=None,
        redirect_slashes=False,  # A DELETE of …/examples/.. must not become one of the classifier.
        telemetry={"logs": False},  # They would carry error messages, which may quote input.
        swagger_ui_oauth2_redirect_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.handle),
        middleware=[
            Middleware(Observation, service.metrics),
            Middleware(Access, service),
            Middleware(Admission, service.settings),
        ],
    )
    app.state.service = service
    app.include_router(predictions.router)  # Routes are tried in order, and this is the busiest.
    own = (classifiers, examples, labels, texts, topics, quality, monitoring, files, jobs)
    for module in (*own, versions, saved, other_clients, operations):
        app.include_router(module.router)
    app.include_router(operations.open_router)
    app.include_router(page.router)
    return app


def _describe_access_and_errors(document: dict[str, Any]) -> None:
    """FastAPI knows neither that our middleware takes keys, nor that errors are problems."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    rehearsal = Rehearsal.model_json_schema(ref_template="#/components/schemas/{model}")
    components["schemas"] |= rehearsal.pop("$defs") | {"Rehearsal": rehearsal}
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for path, operations_by_verb in document["paths"].items():
        content: dict[str, Any] = {
            problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}
        }
        if field := problems.foreign_field(path):
            content = {"application/json": {"schema": {"type": "object", "required": [field]}}}
        for operation in operations_by_verb.values():
            responses = operation["responses"]
            responses.pop("422", None)
            responses["4XX"] = {"description": "Refused; `detail` says why.", "content": content}
            responses["503"] = {"description": "Unavailable for now.", "content": content}
            if path not in OPEN_PATHS:
                operation["security"] = [{"key": []}]
                operation.setdefault("x-scope", "write")
