"""What an operator asks of a replica: whether it is alive and ready, and its metrics."""

from typing import Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from handful.service.jobs import Jobs
from handful.service.monitoring import Statistics
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.mirror import Mirror
from handful.service.platform.errors import UnavailableError
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Draining, Provided
from handful.service.platform.http.queries import check_query
from handful.service.platform.http.schemas import Reply
from handful.service.platform.metrics import Metrics
from handful.service.serving import Predictor

router = new_router("", "operations")


async def _no_query(request: Request) -> None:
    check_query(request, {})


open_router = APIRouter(tags=["operations"], dependencies=[Depends(_no_query)])


class Health(Reply):
    status: Literal["ok"] = "ok"


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(
    metrics: Provided[Metrics], jobs: Provided[Jobs], statistics: Provided[Statistics]
) -> Response:
    try:
        for status, count in jobs.count_active().items():
            metrics.jobs.labels(status).set(count)
        metrics.show_alerts(statistics.raised())
        metrics.database_up.set(1)
    except UnavailableError:
        metrics.database_up.set(0)
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)


@open_router.get("/healthz")
async def liveness() -> Health:
    return Health()


@open_router.get("/readyz")
def readiness(
    draining: Provided[Draining], mirror: Provided[Mirror], predictor: Provided[Predictor]
) -> Health:
    """200 when the database answers and has room, and the model encodes."""
    if draining.is_set():
        raise UnavailableError(ErrorCode.shutting_down())
    mirror.poll()
    mirror.database.check_room()
    if not predictor.works():
        raise UnavailableError(ErrorCode.model_failing())
    return Health()
