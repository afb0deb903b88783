from fastapi import Request, Response

from handful.service.erasures.actions import Erasures
from handful.service.erasures.schemas import ErasurePreview, NewErasure
from handful.service.jobs import STILL_AT_WORK, JobReply, finished_or_accepted, when_done
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Provided, Tenant, Wait
from handful.service.platform.quotas import in_thread

router = new_router("/v1/erasures", "erasures")


@router.post("", responses=STILL_AT_WORK)
async def erase(
    erasures: Provided[Erasures],
    tenant: Tenant,
    body: NewErasure,
    request: Request,
    response: Response,
    dry_run: bool = False,
    wait: Wait = 60,
) -> JobReply | ErasurePreview:
    """Erase one person from all of a tenant's classifiers and files, and rebuild what learned from
    them. `dry_run`, in the body or the query, changes nothing and makes no job."""
    if dry_run or body.dry_run:
        return await in_thread(erasures.preview, tenant, body)
    job_id = await in_thread(erasures.start, tenant, body)
    return finished_or_accepted(response, await when_done(request, job_id, wait))
