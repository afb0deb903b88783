"""Decide who is calling, before a byte of the body is read. A route is closed unless listed."""

import time
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from handful.service.access.keys import MirroredKeys, digest_of
from handful.service.platform.callers import ANYONE, Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.coordinator import Coordinator
from handful.service.platform.errors import ForbiddenError, OverloadedError, UnauthenticatedError
from handful.service.platform.settings import Settings

OPEN_PATHS = {"/", "/docs", "/openapi.json", "/healthz", "/readyz"}
THREADS = 40


class Access:
    def __init__(
        self, app: ASGIApp, keys: MirroredKeys, coordinator: Coordinator, settings: Settings
    ) -> None:
        self._app, self._keys, self._coordinator, self._settings = app, keys, coordinator, settings
        self._threads = CapacityLimiter(THREADS)  # Its own, so that no other work delays it.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not _is_open(scope["path"]):
            headers = Headers(scope=scope)
            if self._keys.known_open:
                scope["caller"] = self._anyone(headers)
            elif caller := self._known(headers):
                scope["caller"] = self._counted(caller)
            else:
                scope["caller"] = await to_thread.run_sync(
                    self._identify, headers, limiter=self._threads
                )
        await self._app(scope, receive, send)

    def _anyone(self, headers: Headers) -> Caller:
        _refuse_other_sites(headers, self._settings.allowed_hosts)
        return ANYONE

    def _known(self, headers: Headers) -> Caller | None:
        """One that can be let in without waiting for the database or for Redis."""
        if self._settings.redis_url or not (key := _key_in(headers)):
            return None
        return self._keys.callers.warm(digest_of(key))

    def _identify(self, headers: Headers) -> Caller:
        if not self._keys.needs_key():
            return self._anyone(headers)
        if not (key := _key_in(headers)):
            raise UnauthenticatedError(ErrorCode.key_required())
        if (caller := self._keys.callers.get(digest_of(key))) is None:
            raise UnauthenticatedError(ErrorCode.key_unknown())
        return self._counted(caller)

    def _counted(self, caller: Caller) -> Caller:
        minute, second = divmod(int(time.time()), 60)
        limit = self._settings.requests_per_minute
        if self._coordinator.count_request(str(caller.key_id), minute) > limit:
            raise OverloadedError(ErrorCode.rate_limited(limit=limit), 60 - second)
        return caller


def _key_in(headers: Headers) -> str:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith("/static/")


def _refuse_other_sites(headers: Headers, allowed_hosts: list[str]) -> None:
    """With no key to lack, any page in the user's browser could otherwise drive this server."""
    host = headers.get("host", "").lower()
    # A site can point its own name at this machine, but cannot be served from our address.
    if (name := _name_of(host)) not in (None, "localhost") and name not in map(
        str.lower, allowed_hosts
    ):
        raise ForbiddenError(ErrorCode.host_forbidden(field="Host"))
    origin = headers.get("origin")
    foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise ForbiddenError(ErrorCode.origin_forbidden(field="Origin"))


@lru_cache(16)
def _name_of(host: str) -> str | None:
    """None for an address."""
    name = ""
    try:
        ip_address(name := urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return name
    return None
