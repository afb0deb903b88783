from typing import Annotated

from fastapi import Query

from handful.service.jobs.actions import Jobs
from handful.service.jobs.schemas import JobId, JobQuery, JobReply
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Calling, Provided, Tenant
from handful.service.platform.http.schemas import Page

router = new_router("/v1/jobs", "jobs")


@router.get("")
def list_jobs(
    jobs: Provided[Jobs], tenant: Tenant, query: Annotated[JobQuery, Query()]
) -> Page[JobReply]:
    """Newest first, without the `groups` of topics."""
    return jobs.page(tenant, query)


@router.get("/{id}")
def show_job(jobs: Provided[Jobs], caller: Calling, id: JobId) -> JobReply:
    job = jobs.show(caller.tenant, id)
    return job if caller.may("write") else job.without_texts()


@router.delete("/{id}")
def cancel_job(jobs: Provided[Jobs], tenant: Tenant, id: JobId) -> JobReply:
    """After a cancelled build the old version serves on. A batch loses its file and result."""
    return jobs.cancel(tenant, id)
