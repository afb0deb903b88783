"""Every refusal, as RFC 9457 problem details."""

import errno
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from handful.core.errors import (
    BackboneError,
    CheckpointError,
    DeviceError,
    HandfulError,
    InputError,
    TooLargeError,
)
from handful.core.messages import Message, storable
from handful.service.platform import errors
from handful.service.platform.codes import ErrorCode
from handful.service.platform.http.foreign import Faults, Refused, foreign_format
from handful.service.platform.http.schemas import Problem
from handful.service.platform.logs import request_id

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS, MAX_ECHO, MAX_REASON = 5, 60, 200

STATUSES: Mapping[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.NotReadyError: 409,
    errors.ChangedError: 412,
    TooLargeError: 413,
    InputError: 422,
    errors.OverloadedError: 429,
    errors.UnavailableError: 503,
    BackboneError: 503,
    CheckpointError: 503,
    DeviceError: 503,
}
EXPECTED: tuple[type[Exception], ...] = (*STATUSES, HTTPException, RequestValidationError)

REWORDED = {
    "extra_forbidden": "not a field here; check its spelling against /docs",
    "missing": "required, and missing",
    "model_attributes_type": "must be a JSON object",
    "model_type": "must be a JSON object",
}
ROUTING = {404: ErrorCode.route_not_found(), 405: ErrorCode.method_not_allowed()}


@dataclass(frozen=True)
class Fault:
    field: str
    rule: str
    """Pydantic's name for it, such as `missing`."""
    reason: str

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}."


def problem(
    path: str,
    status: int,
    message: Message,
    headers: Mapping[str, str] | None = None,
    faults: Faults = (),
) -> JSONResponse:
    detail, identity = storable(message), request_id.get() or ""
    if foreign := foreign_format(path):
        status, content = foreign.shape(Refused(status, message, faults))
        return JSONResponse({foreign.field: content, "id": identity}, status, headers)
    title = HTTPStatus(status).phrase
    coded: dict[str, Any] = {"code": message.code, "params": message.params}
    body = Problem(title=title, status=status, detail=detail, request_id=identity, **coded)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def refusal(path: str, error: Exception) -> JSONResponse:
    """The answer to one of the EXPECTED errors."""
    if isinstance(error, RequestValidationError):
        faults = [
            {
                "loc": [x if isinstance(x, int) else x[:MAX_ECHO] for x in fault["loc"]],
                "msg": fault["msg"].removeprefix("Value error, ")[:MAX_REASON],
                "type": fault["type"],
            }
            for fault in error.errors()[:MAX_FAULTS]
        ]
        return problem(path, 422, explain_faults(error.errors()), faults=faults)
    if isinstance(error, HTTPException):
        # Starlette raises these too, with plain strings.
        own = error.detail if isinstance(error.detail, Message) else ROUTING.get(error.status_code)
        message = own or ErrorCode.request_unreadable(reason=error.detail)
        return problem(path, error.status_code, message, error.headers)
    assert isinstance(error, HandfulError)
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, errors.RetryError):
        headers["Retry-After"] = str(error.retry_after)
    return problem(path, status, error.message, headers)


def failure(path: str, error: Exception) -> JSONResponse:
    """Log any other error, and return the answer to it."""
    if isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or "No usable temporary directory" in str(error)  # How tempfile reports the same.
    ):
        logger.warning("the disk for temporary files is full")
        return refusal(path, errors.UnavailableError(ErrorCode.temporary_disk_full(), 10))
    if isinstance(error, RuntimeError) and isinstance(cause := error.__cause__, errors.RetryError):
        # Starlette raises this once a reply has begun. The caller sees its connection cut.
        logger.warning("a reply was cut short by an outage")
        return refusal(path, cause)
    logger.error("request failed", exc_info=error)
    return problem(path, 500, ErrorCode.internal_error())


async def handle(request: Request, error: Exception) -> JSONResponse:
    return refusal(request.scope["path"], error)


def explain_faults(faults: Sequence[Mapping[str, Any]]) -> Message:
    """`examples[3].label: …` for the first few. Values are never repeated back."""
    found = []
    for fault in faults[:MAX_FAULTS]:
        source, *path = fault["loc"]
        steps = (f"[{x}]" if isinstance(x, int) else f".{x[:MAX_ECHO]}" for x in path)
        message = REWORDED.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        message = message[:MAX_REASON]  # That of an unknown `type` repeats it.
        if fault["type"] == "string_pattern_mismatch" and path[-1:] == ["name"]:
            message = "use 1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit"
        found.append(Fault("".join(steps).removeprefix(".") or source, fault["type"], message))
    more = f" And {len(faults) - MAX_FAULTS} more." if faults[MAX_FAULTS:] else ""
    return ErrorCode.invalid_request(faults=found, more=more)
