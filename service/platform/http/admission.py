"""Bound what requests can make the server hold, and give each tenant its share of that."""

import asyncio
from contextlib import AsyncExitStack

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handful.core.errors import TooLargeError
from handful.service.platform.codes import ErrorCode
from handful.service.platform.quotas import Quota, own_threads, tenant_limiters
from handful.service.platform.settings import Settings

# The first bytes of each body are free, so large uploads cannot crowd out ordinary calls.
FREE_BYTES = 16 * 1024
# An upload waits on disk, so it counts for at most one part in this many of the bytes in hand.
LARGEST_UPLOADS = 4
THREADS_A_TENANT, FILES_READ_AT_ONCE = 8, 2
EXEMPT_PATHS = {"/healthz", "/readyz"}
NO_TENANT = ""


def is_upload(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def until_sent(request: Request) -> AsyncExitStack:
    """What is entered here is held until the reply has been sent."""
    stack: AsyncExitStack = request.scope["until_sent"]
    return stack


def make_room(request: Request, size: int) -> None:
    """For a body that has grown to this many bytes. It raises if there is none."""
    request.scope["make_room"](size)


def turn_to_read_file(request: Request) -> anyio.CapacityLimiter:
    limiter: anyio.CapacityLimiter = request.scope["file_readers"]
    return limiter


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._requests = Quota(
            settings.max_open_requests,
            ErrorCode.too_many_requests(),
        )
        self._bytes = Quota(settings.max_open_bytes, ErrorCode.too_much_input())
        self._threads, self._file_readers = (
            tenant_limiters(THREADS_A_TENANT),
            tenant_limiters(FILES_READ_AT_ONCE),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in EXEMPT_PATHS:
            await self._app(scope, receive, send)
            return
        tenant = scope["caller"].tenant if "caller" in scope else NO_TENANT
        async with AsyncExitStack() as stack:
            stack.enter_context(self._requests.holding(tenant))
            stack.callback(own_threads.reset, own_threads.set(self._threads[tenant]))
            scope["until_sent"], scope["file_readers"] = stack, self._file_readers[tenant]
            counted = self._counted(stack, tenant, scope, receive)
            await self._app(scope, counted, send)

    def _counted(
        self, stack: AsyncExitStack, tenant: str, scope: Scope, receive: Receive
    ) -> Receive:
        settings, headers = self._settings, Headers(scope=scope)
        limit, most_counted = settings.max_body_bytes, settings.max_open_bytes
        if is_upload(headers):
            limit, most_counted = settings.max_upload_bytes, most_counted // LARGEST_UPLOADS
        grow_to = stack.enter_context(self._bytes.holding(tenant, 0))
        received, complete = 0, False

        def make_room(size: int) -> None:
            if size > limit:
                raise TooLargeError(ErrorCode.body_too_large(limit=limit))
            grow_to(min(size - FREE_BYTES, most_counted))

        async def counted() -> Message:
            nonlocal received, complete
            try:
                async with asyncio.timeout(None if complete else settings.body_timeout_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, ErrorCode.body_timeout()) from None
            complete = not message.get("more_body")
            received += len(message.get("body", b""))
            make_room(received)
            return message

        if (declared := headers.get("content-length", "")).isdecimal():
            make_room(int(declared))
        scope["make_room"] = make_room
        return counted
