"""Send requests, and repeat those that can safely be repeated. Only this module waits."""

import asyncio
import os
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing, closing
from typing import Any, BinaryIO, TypeVar

import httpx

from .errors import RefusedError, UnreachableError, refusal
from .values import plain
from .waiting import Watcher, download_in, show

Result = TypeVar("Result")

DEFAULT_URL = "http://127.0.0.1:8000"
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
# The request never left, so even one that is not repeatable may be sent again.
UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Transport(ABC):
    _http: httpx.Client | httpx.AsyncClient

    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        url = url or os.environ.get("HANDFUL_URL") or DEFAULT_URL
        key = key or os.environ.get("HANDFUL_API_KEY")
        if not url.startswith(("http://", "https://")):
            raise UnreachableError(
                f"The server's address must start with http:// or https://: {url}"
            )
        if key and not key.isascii():
            raise refusal(401)("The key holds characters that no key has. Copy it again.", 401)
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        try:
            self._connect(base_url=url, headers=headers, timeout=timeout)
        except httpx.InvalidURL as error:
            raise UnreachableError(f"The server's address is not valid: {error}") from error
        self.timeout, self._retries = timeout, retries

    @abstractmethod
    def _connect(self, **settings: Any) -> None: ...

    @abstractmethod
    async def _exchange(self, request: httpx.Request, into: BinaryIO | None) -> httpx.Response:
        """One try. The response is closed, and its body is read unless it went `into` the file."""

    @abstractmethod
    async def offload(self, work: Callable[[], Result]) -> Result:
        """Run blocking work, in a thread if there is an event loop."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def send(
        self,
        verb: str,
        path: str,
        *,
        repeatable: bool = True,
        retries: int | None = None,
        into: BinaryIO | None = None,
        watch: Watcher | None = None,
        **request: Any,
    ) -> httpx.Response:
        """A successful response, whose body is written `into` a file if one is given.

        It outwaits a model's download, which `watch` is shown.
        """
        built = await self.offload(lambda: self._build(verb, path, request))
        attempt, retries = 0, self._retries if retries is None else retries
        while True:
            pause, last = FIRST_PAUSE * 2**attempt, attempt == retries
            if into and attempt:
                into.seek(0)
                into.truncate()
            try:
                if (response := await self._exchange(built, into)).is_success:
                    return response
            except httpx.RequestError as error:
                if last or not (repeatable or isinstance(error, UNSENT)):
                    raise self._unreachable(error) from error
            else:
                status, after = response.status_code, response.headers.get("Retry-After", "")
                if status == 503 and (download := download_in(_refused(response))):
                    await show(watch, download)
                    await self.sleep(FIRST_PAUSE)
                    continue
                # These two say that nothing was done; after a 5xx, something may have been.
                undone = status == 429 or (status == 409 and after)
                if last or not (undone or (repeatable and status in (502, 503, 504))):
                    raise _refused(response)
                pause = max(pause, int(after) if after.isdecimal() else 0)
            await self.sleep(min(pause, LONGEST_PAUSE) * random.uniform(1, 1.25))
            attempt += 1

    def _build(self, verb: str, path: str, request: dict[str, Any]) -> httpx.Request:
        values = {x: plain(request[x]) for x in ("json", "data", "params") if x in request}
        return self._http.build_request(verb, path, **request | values)

    def _unreachable(self, error: Exception) -> UnreachableError:
        place = self._http.base_url.copy_with(userinfo=b"")
        return UnreachableError(
            f"No answer from {place} ({type(error).__name__}). Check that `handful serve` is "
            "running there, or name another address."
        )


class BlockingTransport(Transport):
    """Its coroutines never suspend, so they need no event loop."""

    _http: httpx.Client

    def _connect(self, **settings: Any) -> None:
        self._http = httpx.Client(**settings)

    async def _exchange(self, request: httpx.Request, into: BinaryIO | None) -> httpx.Response:
        with closing(self._http.send(request, stream=True)) as response:
            if into and response.is_success:
                into.writelines(response.iter_bytes())
            else:
                response.read()
        return response

    async def offload(self, work: Callable[[], Result]) -> Result:
        return work()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self._http.close()


class AsyncTransport(Transport):
    _http: httpx.AsyncClient

    def _connect(self, **settings: Any) -> None:
        self._http = httpx.AsyncClient(**settings)

    def _build(self, verb: str, path: str, request: dict[str, Any]) -> httpx.Request:
        built = super()._build(verb, path, request)
        if "files" in request and isinstance(built.stream, httpx.SyncByteStream):
            built.stream = _ThreadedStream(built.stream)
        return built

    async def _exchange(self, request: httpx.Request, into: BinaryIO | None) -> httpx.Response:
        async with aclosing(await self._http.send(request, stream=True)) as response:
            if into and response.is_success:
                async for chunk in response.aiter_bytes():
                    await asyncio.to_thread(into.write, chunk)
            else:
                await response.aread()
        return response

    async def offload(self, work: Callable[[], Result]) -> Result:
        return await asyncio.to_thread(work)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        await self._http.aclose()


class _ThreadedStream(httpx.AsyncByteStream):
    """httpx would read an upload's file on the event loop."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = iter(self._chunks)
        while (chunk := await asyncio.to_thread(lambda: next(chunks, None))) is not None:
            yield chunk


def _refused(response: httpx.Response) -> RefusedError:
    status, request_id = response.status_code, response.headers.get("X-Request-ID")
    try:
        problem = response.json()
        detail = str(problem["detail"])
    except (ValueError, KeyError, TypeError):  # A proxy's answer, perhaps.
        problem, detail = {}, f"The server answered {status} {response.reason_phrase}."
    coded = {name: problem.get(name) for name in ("code", "params")}
    return refusal(status)(detail, status, request_id, **coded)
