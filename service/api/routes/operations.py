from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from handful.service.api import presenting
from handful.service.api.bodies import GuardedRoute
from handful.service.api.dependencies import MAX_PAGE, Cursor, Limit, TheService, needs
from handful.service.api.queries import check_query
from handful.service.api.replies import CallerReply, Health, ModelReply, Page
from handful.service.errors import UnavailableError

router = APIRouter(tags=["operations"], route_class=GuardedRoute)


async def _no_query(request: Request) -> None:
    check_query(request, {})


open_router = APIRouter(tags=["operations"], dependencies=[Depends(_no_query)])


@router.get("/v1/models")
def list_models(
    service: TheService, cursor: Cursor = None, limit: Limit = MAX_PAGE
) -> Page[ModelReply]:
    models, end = list(map(presenting.model, service.models.describe())), int(cursor or 0) + limit
    return Page(items=models[end - limit : end], next_cursor=str(end) if models[end:] else None)


@router.get("/v1/caller", openapi_extra=needs("predict"))
async def show_caller(request: Request) -> CallerReply:
    """Whose key this is, and what it may do."""
    return CallerReply.model_validate(request.scope["caller"], from_attributes=True)


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra=needs("admin"))
def metrics(service: TheService) -> Response:
    try:
        for status, count in service.jobs.count_active().items():
            service.metrics.jobs.labels(status).set(count)
        service.metrics.show_alerts(service.statistics.raised())
        service.metrics.database_up.set(1)
    except UnavailableError:
        service.metrics.database_up.set(0)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@open_router.get("/healthz")
async def liveness() -> Health:
    return Health()


@open_router.get("/readyz")
def readiness(service: TheService) -> Health:
    """200 when the database answers and has room, and the model encodes."""
    if service.draining.is_set():
        raise UnavailableError("This replica is shutting down.")
    service.mirror.poll()
    service.database.check_room()
    if not service.predictor.works():
        raise UnavailableError("The model cannot encode a text. See the log, and check the device.")
    return Health()
