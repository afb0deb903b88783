from typing import Annotated

from fastapi import Query, Request

from handful.service.classifiers import Named
from handful.service.counts.actions import Counting
from handful.service.counts.schemas import CountsReply
from handful.service.jobs import JobId
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Calling, Provided, Wait
from handful.service.platform.http.fields import NAME_PATTERN, Stored
from handful.service.platform.quotas import TenantQueue
from handful.service.texts import when_predicted

router = new_router("/v1", "texts")

By = Annotated[
    list[Stored] | None,
    Query(max_length=2, description="One or two columns, for each of whose values to count."),
]


@router.get("/classifiers/{name}/counts")
async def count_texts(
    counting: Provided[Counting],
    queue: Provided[TenantQueue],
    target: Named,
    caller: Calling,
    request: Request,
    by: By = None,
    wait: Wait = 60,
) -> CountsReply:
    """Each label's share of the stored texts: as predicted, and corrected by the checked texts."""
    job = await when_predicted(request, target, wait)
    return await queue.run(target.tenant, counting.stored, target, caller, by or [], job)


@router.get("/jobs/{id}/counts")
async def count_result(
    counting: Provided[Counting],
    queue: Provided[TenantQueue],
    caller: Calling,
    id: JobId,
    by: By = None,
    classifier: Annotated[
        str | None, Query(pattern=NAME_PATTERN, description="Which one, if several labelled it.")
    ] = None,
) -> CountsReply:
    """Each label's share of a labelled file, as predicted."""
    return await queue.run(caller.tenant, counting.of_file, caller, id, by or [], classifier)
