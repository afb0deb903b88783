"""Read request bodies strictly, off the event loop, and in memory bounded by their size."""

import re
from contextlib import nullcontext, suppress
from inspect import iscoroutinefunction
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from handful.core.errors import InputError
from handful.service.platform.codes import ErrorCode
from handful.service.platform.http.admission import is_upload, make_room
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.http.foreign import foreign_format
from handful.service.platform.http.guard import Handler, under_rule
from handful.service.platform.http.queries import check_query, query_parameters
from handful.service.platform.quotas import in_thread, own_threads
from handful.service.platform.settings import Settings

STRING_OR_MARK = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?|([,\[{])', re.DOTALL)
# Commas and opening brackets that the largest allowed request needs, with room to spare.
MARKS_PER_ITEM = 16
# Parsed sooner than a thread would start on it.
SMALL_BODY = 8192
PIECE_BYTES = 2**18


class JsonRequest(Request):
    """Hands FastAPI the JSON that we read and parsed, or none if the body is a form.

    FastAPI would parse it leniently and on the event loop, and would hold a whole file in memory.
    """

    def __init__(self, request: Request, body: bytes = b"", content: Any = None) -> None:
        super().__init__(request.scope, request.receive)
        self._json_body, self._content = body, content

    async def body(self) -> bytes:
        return self._json_body

    async def json(self) -> Any:
        return self._content


class GuardedRoute(APIRoute):
    """Checks the caller's scope, and only then reads the body."""

    def get_route_handler(self) -> Handler:
        handler: Handler = super().get_route_handler()
        if not iscoroutinefunction(self.endpoint):
            handler = _as_own_thread(handler)
        extra = self.openapi_extra or {}
        takes_form = "multipart/form-data" in extra.get("requestBody", {}).get("content", {})

        optional = (
            not takes_form and self.body_field and not self.body_field.field_info.is_required()
        )

        # Other services' clients add parameters of their own.
        parameters = None if foreign_format(self.path) else query_parameters(self.dependant)

        async def guarded(request: Request) -> Response:
            if parameters is not None:
                check_query(request, parameters)
            if self.body_field is None:
                if request.method == "DELETE" and _has_body(request):
                    raise InputError(ErrorCode.body_unexpected(field="body"))
                return await handler(request)
            if takes_form and is_upload(request.headers):
                return await handler(JsonRequest(request))  # The route streams the form.
            if optional and not _has_body(request):
                return await handler(JsonRequest(request))
            media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
            if is_upload(request.headers) and self.path == "/v1/systemone":  # Its client's images.
                raise InputError(ErrorCode.media_unsupported(field="assets"))
            if media_type != "application/json":
                raise HTTPException(415, ErrorCode.json_required())
            body = b"".join([chunk async for chunk in request.stream()])
            settings = part_of(request, Settings)
            if (encoding := request.headers.get("content-encoding", "identity")) != "identity":
                body = await _decompressed(request, body, encoding)
            if len(body) <= SMALL_BODY:
                content = parse(body, settings)
            else:
                content = await in_thread(parse, body, settings)
            return await handler(JsonRequest(request, body, content))

        return under_rule(self.name, guarded)


async def _decompressed(request: Request, body: bytes, encoding: str) -> bytes:
    """TypeSafe's client uses zstd wherever Python has it. The result counts as a body would."""
    import pyarrow  # It takes 50 MB, which most servers never need.

    pieces, size = list[bytes](), 0
    with suppress(OSError):
        stream = pyarrow.CompressedInputStream(pyarrow.BufferReader(body), "zstd")
        while encoding.lower() == "zstd":
            if not (piece := await in_thread(stream.read, PIECE_BYTES)):
                return b"".join(pieces)
            pieces.append(piece)
            make_room(request, size := size + len(piece))
    raise HTTPException(415, ErrorCode.encoding_unsupported(field="Content-Encoding"))


def _has_body(request: Request) -> bool:
    headers = request.headers
    return headers.get("content-length", "0") != "0" or "transfer-encoding" in headers


def _as_own_thread(handler: Handler) -> Handler:
    """FastAPI runs a plain function on a thread of the pool that all tenants share."""

    async def counted(request: Request) -> Response:
        async with own_threads.get() or nullcontext():
            return await handler(request)

    return counted


def parse(body: bytes, settings: Settings, field: str = "body") -> Any:
    """NaN, lone surrogates and nesting deeper than 200 are all refused as invalid JSON."""
    items = settings.max_examples + settings.max_labels + settings.max_inputs
    _check_marks(body, MARKS_PER_ITEM * items, settings)
    try:
        return from_json(
            body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings="keys"
        )
    except ValueError as error:
        raise InputError(ErrorCode.body_invalid(field=field, reason=error)) from error


def _check_marks(body: bytes, limit: int, settings: Settings) -> None:
    """Parsed, `[[],[],…]` takes thirty times its size, so values are counted first."""
    if sum(map(body.count, (b",", b"[", b"{"))) <= limit:
        return
    marks = 0
    for count, match in enumerate(STRING_OR_MARK.finditer(body)):
        marks += match.lastindex is not None
        if marks > limit or count > 4 * limit:
            raise InputError(
                ErrorCode.too_many_values(
                    field="body", examples=settings.max_examples, inputs=settings.max_inputs
                )
            )


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=GuardedRoute)
