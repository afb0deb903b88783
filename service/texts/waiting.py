"""Answer a request that needs the stored texts' predictions."""

import time

from fastapi import Request

from handful.service.classifiers import Target
from handful.service.jobs import when_done
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import ConflictError
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.quotas import in_thread
from handful.service.texts.actions import Texts


async def when_predicted(request: Request, target: Target, wait: float) -> str | None:
    """Have the stored texts predicted. Returns the job that is still at it after the wait."""
    deadline = time.monotonic() + wait
    while job_id := await in_thread(part_of(request, Texts).refresh, target):
        if (left := deadline - time.monotonic()) <= 0:
            break
        if not (job := await when_done(request, job_id, left)).finished_at:
            break
        if job.error and job.kind == "texts":
            raise ConflictError(ErrorCode.prediction_failed(cause=job.error))
    return job_id
