"""What routes take from a request."""

import threading
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import Depends, Query, Request

from handful.service.platform.callers import Caller, Scope

Part = TypeVar("Part")

MAX_WAIT_SECONDS = 600
MAX_PAGE = 1_000


class Draining(threading.Event):
    """Set once the server is shutting down, after which no request waits for a job."""


def part_of(request: Request, kind: type[Part]) -> Part:
    """The server's one instance of a class, which `wiring.py` made."""
    part: Part = request.app.state.service[kind]
    return part


if TYPE_CHECKING:
    Provided = Annotated[Part, ...]
else:

    class Provided:
        """`Provided[Jobs]` annotates a route's parameter that takes `part_of(request, Jobs)`."""

        def __class_getitem__(cls, kind):
            async def provide(request: Request):  # FastAPI would spend a thread on a plain one.
                return part_of(request, kind)

            return Annotated[kind, Depends(provide)]


def authorise(request: Request, scope: Scope) -> None:
    caller: Caller = request.scope["caller"]
    caller.require(scope)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Calling = Annotated[Caller, Depends(_caller)]


def tenant_of(request: Request) -> str:
    caller: Caller = request.scope["caller"]
    return caller.tenant


async def _tenant(request: Request) -> str:
    return tenant_of(request)


Tenant = Annotated[str, Depends(_tenant)]
Wait = Annotated[
    float,
    Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the build before a 202."),
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$")]
NO_JSON: Any = None
"""The default of a body that may be a file instead. Its type stays plain for OpenAPI."""


IdCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")]
