"""Answer a request that has asked for a build."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any

import anyio
from fastapi import Depends, Request, Response

from handful.service.classifiers.actions import Classifiers
from handful.service.classifiers.schemas import ClassifierReply
from handful.service.classifiers.target import Target
from handful.service.platform.database.mirror import POLL_SECONDS, Mirror
from handful.service.platform.errors import UnavailableError
from handful.service.platform.http.dependencies import Draining, Wait, part_of, tenant_of
from handful.service.platform.quotas import in_thread

STILL_ADAPTING: dict[int | str, dict[str, Any]] = {
    202: {"model": ClassifierReply, "description": "Still adapting; poll `Location`."}
}
SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.5


async def when_built(
    request: Request, response: Response, classifier: ClassifierReply, wait: float
) -> ClassifierReply:
    """The classifier once its build has ended, or with a 202 as it stands after `wait` seconds."""
    mirror, show = part_of(request, Mirror), part_of(request, Classifiers).show_if_built
    target = Target(tenant_of(request), classifier.name)
    started, looked_at, seen = time.monotonic(), 0.0, -1
    while classifier.status == "adapting" and not part_of(request, Draining).is_set():
        if (waited := time.monotonic() - started) >= wait:
            break
        # A fortieth of the time so far: short builds are seen at once, long ones cheaply.
        await anyio.sleep(min(max(SHORTEST_PAUSE, waited / 40), LONGEST_PAUSE, wait - waited))
        # Queries slow the build. Its success shows in the mirror, so they only look for a failure.
        if seen == mirror.changes and waited < looked_at + POLL_SECONDS:
            continue
        looked_at, seen = waited, mirror.changes
        try:
            built = await in_thread(show, target, classifier.job)
        except UnavailableError:
            break  # The job is safely stored, so the truthful answer is 202.
        classifier = built or classifier
    response.headers["ETag"] = classifier.etag
    response.headers["Location"] = f"/v1/classifiers/{target.name}"
    if classifier.status == "adapting":
        response.status_code = 202
    return classifier


async def _when_built(request: Request, response: Response, wait: Wait = 60) -> object:
    return partial(when_built, request, response, wait=wait)


WhenBuilt = Annotated[Callable[..., Awaitable[ClassifierReply]], Depends(_when_built)]
"""A route's parameter that is `when_built`, with the caller's `wait`."""
