"""Follow a job to its end."""

import time
from collections.abc import Awaitable, Callable
from inspect import isawaitable

from .errors import BuildError, ClientError, UnavailableError, UnreachableError
from .replies import Download, Fallible, Job

Watcher = Callable[[Job], object]
"""Is shown a job each time that it is looked at, about once a second. `AsyncClient`'s may be a
coroutine function."""


def build_error(failed: Fallible) -> BuildError:
    coded = failed.coded_error.model_dump(include={"code", "params"}) if failed.coded_error else {}
    return BuildError(failed.error, **coded)


async def show(watch: Watcher | None, job: Job) -> None:
    if watch and isawaitable(shown := watch(job)):
        await shown


def download_in(refusal: ClientError) -> Job | None:
    """As a job, the download that a request has been refused for. It did nothing else."""
    if refusal.code not in ("model_loading", "reader_loading") or "done" not in refusal.params:
        return None
    state = Download.model_validate(refusal.params)
    counts = {"done": state.done, "total": state.total, "progress": refusal.params["share"]}
    rest = {"id": "", "kind": "download", "status": "running", "seconds_left": None}
    return Job.model_validate(counts | rest | {"download": state, "error": None, "warnings": []})


async def finished(
    look: Callable[[], Awaitable[Job]],
    watch: Watcher | None,
    patience: float,
    sleep: Callable[[float], Awaitable[None]],
) -> Job:
    """A job survives a restart of its server, so failures are ignored for `patience` seconds."""
    pause, heard_at = 0.05, time.monotonic()
    while True:
        try:
            job = await look()
        except (UnreachableError, UnavailableError):
            if time.monotonic() > heard_at + patience:
                raise
        else:
            await show(watch, job)
            if job.error:
                raise build_error(job)
            if job.status == "succeeded":
                return job
            heard_at = time.monotonic()
        await sleep(pause := min(1.5 * pause, 1))
