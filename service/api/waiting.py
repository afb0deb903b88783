"""Answer a request that has asked for a build, or waits for another job."""

import time
from typing import Any

import anyio
from fastapi import Response

from handful.service.api import presenting
from handful.service.api.replies import ClassifierReply
from handful.service.domain.jobs import JobRecord
from handful.service.domain.records import ClassifierRecord
from handful.service.domain.target import Target
from handful.service.errors import ConflictError, UnavailableError
from handful.service.serving.fairness import in_thread
from handful.service.serving.mirror import POLL_SECONDS
from handful.service.wiring import Service

STILL_ADAPTING: dict[int | str, dict[str, Any]] = {
    202: {"model": ClassifierReply, "description": "Still adapting; poll `Location`."}
}
SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.5


async def when_built(
    service: Service, target: Target, record: ClassifierRecord, wait: float, response: Response
) -> ClassifierReply:
    started, looked_at, seen = time.monotonic(), 0.0, -1
    while record.status == "adapting" and not service.draining.is_set():
        if (waited := time.monotonic() - started) >= wait:
            break
        # A fortieth of the time so far: short builds are seen at once, long ones cheaply.
        await anyio.sleep(min(max(SHORTEST_PAUSE, waited / 40), LONGEST_PAUSE, wait - waited))
        # Queries take the cores from the build. Its success is a change; only failure is silent.
        if seen == service.mirror.changes and waited < looked_at + POLL_SECONDS:
            continue
        looked_at, seen = waited, service.mirror.changes
        try:
            built = await in_thread(service.classifiers.show_if_built, target, record.job)
        except UnavailableError:
            break  # The job is safely stored, so the truthful answer is 202.
        record = built or record
    response.headers["ETag"] = record.etag
    response.headers["Location"] = f"/v1/classifiers/{target.name}"
    if record.status == "adapting":
        response.status_code = 202
    return presenting.classifier(record)


async def when_done(service: Service, tenant: str, job_id: str, wait: float) -> JobRecord:
    started = time.monotonic()
    while True:
        job = await in_thread(service.jobs.show, tenant, job_id)
        waited = time.monotonic() - started
        if job.finished_at or waited >= wait or service.draining.is_set():
            return job
        await anyio.sleep(min(max(2 * SHORTEST_PAUSE, waited / 10), LONGEST_PAUSE, wait - waited))


async def when_predicted(service: Service, target: Target, wait: float) -> str | None:
    """Have the stored texts predicted. Returns the job that is still at it after the wait."""
    deadline = time.monotonic() + wait
    while job_id := await in_thread(service.texts.refresh, target):
        if (left := deadline - time.monotonic()) <= 0:
            break
        if not (job := await when_done(service, target.tenant, job_id, left)).finished_at:
            break
        if job.error and job.kind == "texts":
            raise ConflictError(f"The texts could not be predicted. {job.error}")
    return job_id
