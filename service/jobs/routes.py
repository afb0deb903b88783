from handful.service.jobs.actions import Jobs
from handful.service.jobs.schemas import JobId, JobReply
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Provided, Tenant

router = new_router("/v1/jobs", "jobs")


@router.get("/{id}")
def show_job(jobs: Provided[Jobs], tenant: Tenant, id: JobId) -> JobReply:
    return jobs.show(tenant, id)


@router.delete("/{id}")
def cancel_job(jobs: Provided[Jobs], tenant: Tenant, id: JobId) -> JobReply:
    """After a cancelled build the old version serves on. A batch loses its file and result."""
    return jobs.cancel(tenant, id)
