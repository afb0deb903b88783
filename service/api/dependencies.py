"""What routes take from a request."""

from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request

from handful.service.api.fields import MAX_INTEGER, NAME_PATTERN
from handful.service.domain.callers import Caller, Scope
from handful.service.domain.target import Target
from handful.service.wiring import Service

MAX_WAIT_SECONDS = 600
MAX_PAGE = 1_000


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def authorise(request: Request, scope: Scope) -> None:
    caller: Caller = request.scope["caller"]
    caller.require(scope)


def needs(scope: Scope) -> dict[str, Any]:
    """A route's `openapi_extra`, where the scope that it needs is not `write`."""
    return {"x-scope": scope}


# Async, because FastAPI would otherwise spend a thread on each.
async def _service(request: Request) -> Service:
    return service_of(request)


async def _tenant(request: Request) -> str:
    caller: Caller = request.scope["caller"]
    return caller.tenant


TheService = Annotated[Service, Depends(_service)]
PathName = Annotated[str, Path(pattern=NAME_PATTERN)]
Tenant = Annotated[str, Depends(_tenant)]


async def _named(tenant: Tenant, name: PathName) -> Target:
    return Target(tenant, name)


Named = Annotated[Target, Depends(_named)]


async def _changing(named: Named, if_match: Annotated[str | None, Header()] = None) -> Target:
    # A proxy that compresses marks our tags as weak, but each still names one revision.
    given = (tag.strip().removeprefix("W/") for tag in (if_match or "").split(","))
    tags = None if if_match is None else frozenset(given)
    return Target(named.tenant, named.name, tags)


Changing = Annotated[Target, Depends(_changing)]
Wait = Annotated[
    float,
    Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the build before a 202."),
]
JobId = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
VersionNumber = Annotated[
    int | None, Query(ge=1, le=MAX_INTEGER, description="By default, the one that serves.")
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$")]
