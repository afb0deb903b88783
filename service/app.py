"""The ASGI application, and its OpenAPI description."""

from importlib.metadata import version
from itertools import chain
from typing import Any

from fastapi import FastAPI
from starlette.middleware import Middleware

from handful.core.codes import CoreCode
from handful.core.data.tables.codes import FileCode
from handful.service import operations, page
from handful.service.access import OPEN_PATHS, Access, MirroredKeys
from handful.service.access import routes as access
from handful.service.audit import routes as audit
from handful.service.classifiers import routes as classifiers
from handful.service.counts import routes as counts
from handful.service.definitions import Rehearsal
from handful.service.definitions import routes as definitions
from handful.service.erasures import routes as erasures
from handful.service.examples import routes as examples
from handful.service.files import routes as files
from handful.service.jobs import routes as jobs
from handful.service.models import routes as models
from handful.service.monitoring import routes as monitoring
from handful.service.other_clients import routes as other_clients
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.http import problems
from handful.service.platform.http.admission import Admission
from handful.service.platform.http.foreign import foreign_format
from handful.service.platform.http.observation import Observation
from handful.service.platform.http.schemas import Problem
from handful.service.platform.rules import RULES
from handful.service.predictions import Shortcut
from handful.service.predictions import routes as predictions
from handful.service.questions import decisions, systemone
from handful.service.questions import routes as questions
from handful.service.reports import routes as reports
from handful.service.saved import routes as saved
from handful.service.suggestions import routes as suggestions
from handful.service.teachers import routes as teachers
from handful.service.texts import routes as texts
from handful.service.topics import routes as topics
from handful.service.versions import routes as versions
from handful.service.wiring import Service

# Routes are tried in order, so the busiest comes first.
ROUTERS = (
    predictions.router,
    systemone.router,
    decisions.router,
    classifiers.router,
    definitions.router,
    examples.examples_router,
    examples.labels_router,
    texts.router,
    counts.router,
    topics.router,
    suggestions.router,
    reports.router,
    monitoring.router,
    files.router,
    jobs.router,
    versions.router,
    saved.router,
    other_clients.router,
    questions.router,
    teachers.router,
    erasures.router,
    models.router,
    access.router,
    audit.router,
    operations.router,
    operations.open_router,
    page.router,
)
CATALOGUES = ErrorCode, WarningCode, CoreCode, FileCode


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            _describe_access_and_errors(super().openapi())
        return super().openapi()


def create_api() -> FastAPI:
    """The routes alone, which is enough for their description."""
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
    )
    for router in ROUTERS:
        app.include_router(router)
    return app


def create_app(service: Service) -> FastAPI:
    app = create_api()
    app.user_middleware = [
        Middleware(Observation, service.metrics),
        Middleware(Access, service[MirroredKeys], service.coordinator, service.settings),
        Middleware(Admission, service.settings),
        Middleware(Shortcut, service.settings),
    ]
    app.state.service = service
    return app


def _describe_access_and_errors(document: dict[str, Any]) -> None:
    """FastAPI knows neither that our middleware takes keys, nor that errors are problems."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    codes = [{"const": x.name, "description": x.value} for x in chain(*CATALOGUES)]
    components["schemas"]["Code"] = {"description": "Each with its sentence.", "oneOf": codes}
    rehearsal = Rehearsal.model_json_schema(
        ref_template="#/components/schemas/{model}", mode="serialization"
    )
    components["schemas"] |= rehearsal.pop("$defs") | {"Rehearsal": rehearsal}
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for path, operations_by_verb in document["paths"].items():
        content: dict[str, Any] = {
            problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}
        }
        if foreign := foreign_format(path):
            schema = {"type": "object", "required": [foreign.field]}
            content = {"application/json": {"schema": schema}}
        for operation in operations_by_verb.values():
            responses = operation["responses"]
            responses.pop("422", None)
            responses["4XX"] = {"description": "Refused; `detail` says why.", "content": content}
            responses["503"] = {"description": "Unavailable for now.", "content": content}
            if path not in OPEN_PATHS:
                operation["security"] = [{"key": []}]
                if rule := RULES.get(operation["operationId"]):
                    operation["x-scope"] = " or ".join(rule.scopes)
