"""What the client's methods share: requests, pages, jobs and downloads."""

from asyncio import CancelledError
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import quote
from uuid import uuid4

from .arguments import (
    File,
    as_form,
    check_writable,
    path_of,
)
from .errors import ClientError, RefusedError
from .replies import (
    Classifier,
    Job,
    Reply,
)
from .transport import Transport
from .waiting import Watcher, build_error, finished

Parsed = TypeVar("Parsed", bound=Reply)
Result = TypeVar("Result")

SECONDS_TO_TIDY = 5
RESULT_FORMATS = {".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


class Calls:
    """Each method is written once, as a coroutine, and awaits only what its transport gives.

    So it suspends on `AsyncClient`'s transport and runs straight through on `Client`'s.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport, self._timeout = transport, transport.timeout
        self._wait = {"wait": min(60, transport.timeout / 2)}

    async def close(self) -> None:
        await self._transport.close()

    async def show(self, name: str) -> Classifier:
        return Classifier(**await self._json("GET", path_of(name)))

    async def job(self, job_id: str) -> Job:
        return Job(**await self._json("GET", f"/v1/jobs/{quote(job_id, safe='')}"))

    async def cancel(self, job_id: str) -> Job:
        """A classifier's `job` names its newest build. The old version serves on."""
        return Job(**await self._json("DELETE", f"/v1/jobs/{quote(job_id, safe='')}"))

    async def _offload(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """For whatever touches a file or reads all of a caller's rows."""
        return await self._transport.offload(lambda: work(*arguments))

    async def _open(self, file: File) -> BinaryIO:
        return await self._offload(lambda: Path(file).open("rb"))

    async def _json(self, verb: str, path: str, **request: Any) -> Any:
        response = await self._transport.send(verb, path, **request)
        try:
            return response.json()
        except ValueError as error:
            detail = "The answer is not JSON. Check that the address is a Handful server's."
            raise RefusedError(detail, response.status_code) from error

    async def _change(
        self, verb: str, path: str, watch: Watcher | None, **request: Any
    ) -> Classifier:
        # A watcher hears nothing while the server holds the request.
        wait = {"wait": min(self._wait["wait"], 1)} if watch else self._wait
        request["params"] = {**request.get("params", {}), **wait}
        return await self._built(
            Classifier(**await self._json(verb, path, watch=watch, **request)), watch
        )

    async def _built(self, classifier: Classifier, watch: Watcher | None) -> Classifier:
        if classifier.status == "failed":
            raise build_error(classifier)
        if classifier.status == "ready":
            return classifier
        await self._finished(classifier.job, watch)
        return await self.show(classifier.name)

    async def _finished(self, job_id: str, watch: Watcher | None) -> Job:
        return await finished(lambda: self.job(job_id), watch, self._timeout, self._transport.sleep)

    async def _pages(
        self,
        kind: type[Parsed],
        path: str,
        field: str = "items",
        body: Any = None,
        query: Mapping[str, Any] | None = None,
    ) -> AsyncIterator[Parsed]:
        query = {"limit": 1000, **(query or {})}
        while query.get("cursor", "first"):
            page = await self._json("POST" if body else "GET", path, params=query, json=body)
            for item in page[field]:
                yield kind.model_validate(item)
            query["cursor"] = page["next_cursor"]

    async def _download(self, path: str, target: File, **query: Any) -> None:
        """A broken download leaves any earlier file as it was."""
        await self._offload(check_writable, target)
        partial = Path(target).with_name(f".{Path(target).name}.{uuid4().hex[:8]}")
        try:
            with partial.open("wb") as file:  # Not offloaded: a cancellation could leak the file.
                await self._transport.send("GET", path, into=file, params=query)
            await self._offload(partial.replace, target)
        finally:
            partial.unlink(missing_ok=True)

    @asynccontextmanager
    async def _result_of(self, job: Job, watch: Watcher | None) -> AsyncIterator[Job]:
        """The finished job. The server's copy is deleted after the block, or on an interruption."""
        try:
            job = await self._finished(job.id, watch)
        except (KeyboardInterrupt, CancelledError):
            with suppress(ClientError):
                path = f"/v1/jobs/{job.id}"
                await self._transport.send("DELETE", path, retries=0, timeout=SECONDS_TO_TIDY)
            raise
        yield job
        await self.cancel(job.id)

    async def _start_batch(
        self, name: str | Iterable[str], source: File, options: Mapping[str, Any]
    ) -> Job:
        if isinstance(name, str):
            path = path_of(name, "batches")
        else:
            path, options = "/v1/batches", {**options, "classifier": list(name)}
        with await self._open(source) as file:
            form: dict[str, Any] = {"files": {"file": file}, "data": as_form(options)}
            return Job(**await self._json("POST", path, repeatable=False, **form))

    async def _save_result(self, job: Job, result: File, guard: bool, watch: Watcher | None) -> Job:
        kind = RESULT_FORMATS.get(Path(result).suffix.lower(), "csv")
        async with self._result_of(job, watch) as job:
            await self._download(f"/v1/jobs/{job.id}/result", result, format=kind, guard=guard)
        return job
