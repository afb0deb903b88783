"""What all of the client's methods stand on: requests, pages, jobs and downloads."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx

from handful.client.arguments import (
    File,
    as_form,
    check_writable,
    path_of,
)
from handful.client.errors import BuildError, RefusedError
from handful.client.replies import (
    Classifier,
    Job,
    Reply,
)
from handful.client.transport import Transport
from handful.client.waiting import Watcher, finished

Parsed = TypeVar("Parsed", bound=Reply)

DEFAULT_URL = "http://127.0.0.1:8000"
RESULT_FORMATS = {".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class Calls:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        url = url or os.environ.get("HANDFUL_URL") or DEFAULT_URL
        self._transport = Transport(url, key or os.environ.get("HANDFUL_API_KEY"), timeout, retries)
        self._timeout, self._wait = timeout, {"wait": min(60, timeout / 2)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def show(self, name: str) -> Classifier:
        return Classifier(**self._json("GET", path_of(name)))

    def job(self, job_id: str) -> Job:
        return Job(**self._json("GET", f"/v1/jobs/{quote(job_id, safe='')}"))

    def cancel(self, job_id: str) -> Job:
        """A classifier's `job` names its newest build. The old version serves on."""
        return Job(**self._json("DELETE", f"/v1/jobs/{quote(job_id, safe='')}"))

    def _json(self, verb: str, path: str, **request: Any) -> Any:
        response = self._transport.send(verb, path, **request)
        try:
            return response.json()
        except ValueError as error:
            detail = "The answer is not JSON. Check that the address is a Handful server's."
            raise RefusedError(detail, response.status_code) from error

    def _change(self, verb: str, path: str, watch: Watcher | None, **request: Any) -> Classifier:
        # A watcher hears nothing while the server holds the request.
        wait = {"wait": min(self._wait["wait"], 1)} if watch else self._wait
        return self._built(Classifier(**self._json(verb, path, params=wait, **request)), watch)

    def _built(self, classifier: Classifier, watch: Watcher | None) -> Classifier:
        if classifier.status == "failed":
            raise BuildError(classifier.error)
        if classifier.status == "ready":
            return classifier
        self._finished(classifier.job, watch)
        return self.show(classifier.name)

    def _finished(self, job_id: str, watch: Watcher | None) -> Job:
        return finished(lambda: self.job(job_id), watch, self._timeout)

    def _pages(
        self,
        kind: type[Parsed],
        path: str,
        field: str = "items",
        body: Any = None,
        query: Mapping[str, Any] | None = None,
    ) -> Iterator[Parsed]:
        query = {"limit": 1000, **(query or {})}
        while query.get("cursor", "first"):
            page = self._json("POST" if body else "GET", path, params=query, json=body)
            yield from map(kind.model_validate, page[field])
            query["cursor"] = page["next_cursor"]

    def _download(self, path: str, target: File, **query: Any) -> None:
        """A broken download leaves any earlier file as it was."""
        check_writable(target)
        partial = Path(target).with_name(f".{Path(target).name}.{uuid4().hex[:8]}")
        try:
            with (
                closing(self._transport.send("GET", path, stream=True, params=query)) as response,
                partial.open("wb") as file,
            ):
                file.writelines(response.iter_bytes())
            partial.replace(target)
        except httpx.RequestError as error:
            raise self._transport.unreachable(error) from error
        finally:
            partial.unlink(missing_ok=True)

    @contextmanager
    def _result_of(self, job: Job, watch: Watcher | None) -> Iterator[Job]:
        """The finished job. The server's copy is deleted after the block, or on Ctrl-C."""
        try:
            job = self._finished(job.id, watch)
        except KeyboardInterrupt:
            self.cancel(job.id)
            raise
        yield job
        self.cancel(job.id)

    def _start_batch(self, name: str, source: File, options: Mapping[str, Any]) -> Job:
        with Path(source).open("rb") as file:
            form: dict[str, Any] = {"files": {"file": file}, "data": as_form(options)}
            return Job(**self._json("POST", path_of(name, "batches"), repeatable=False, **form))

    def _save_result(self, job: Job, result: File, guard: bool, watch: Watcher | None) -> Job:
        kind = RESULT_FORMATS.get(Path(result).suffix.lower(), "csv")
        with self._result_of(job, watch) as job:
            self._download(f"/v1/jobs/{job.id}/result", result, format=kind, guard=guard)
        return job
