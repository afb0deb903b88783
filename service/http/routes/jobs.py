from typing import Annotated

from fastapi import APIRouter, Path

from handful.service.http.bodies import GuardedRoute
from handful.service.http.dependencies import Tenant, TheService
from handful.service.replies import JobReply
from handful.service.usecases import jobs

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=GuardedRoute)

Id = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


@router.get("/{id}")
def show_job(service: TheService, tenant: Tenant, id: Id) -> JobReply:
    reply = jobs.show_job(service.database, tenant, id)
    service.directory.poll()  # Whoever is told of a version can predict with it here at once.
    return reply


@router.delete("/{id}")
def cancel_job(service: TheService, tenant: Tenant, id: Id) -> JobReply:
    """The examples stay as they were changed, and the old version goes on serving."""
    return jobs.cancel_job(service.database, tenant, id)
