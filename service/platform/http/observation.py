"""The outermost layer: give each request an id, then log it and count it."""

import logging
import random
import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handful.service.platform.errors import CallerGoneError
from handful.service.platform.http.problems import EXPECTED, failure, refusal
from handful.service.platform.logs import request_id
from handful.service.platform.metrics import Metrics

logger = logging.getLogger(__name__)

VERBS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
PROBES = {"/healthz", "/readyz", "/metrics"}
CALLER_GONE = 499
REQUEST_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_RANDOM = random.Random()


class Observation:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        offered = dict(reversed(scope["headers"])).get(b"x-request-id")
        identity = offered.decode() if offered and REQUEST_ID.fullmatch(offered) else _new_id()
        token, started, status = request_id.set(identity), time.monotonic(), CALLER_GONE

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = {b"x-request-id": identity.encode(), b"x-content-type-options": b"nosniff"}
                own = [x for x in message["headers"] if x[0] not in added]
                if b"cache-control" not in dict(own):
                    added[b"cache-control"] = b"no-store"
                message["headers"] = [*own, *added.items()]
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except (CallerGoneError, ClientDisconnect):
            pass
        except EXPECTED as error:
            await refusal(scope["path"], error)(scope, receive, answer)
        except Exception as error:
            response = failure(scope["path"], error)
            if status == CALLER_GONE:
                await response(scope, receive, answer)
        finally:
            self._record(scope, status, time.monotonic() - started)
            request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, since the path itself holds callers' names and ids.
        route = getattr(scope.get("route"), "path_format", "unrouted")
        verb = scope["method"] if scope["method"] in VERBS else "other"
        self._metrics.requests.labels(verb, route, status).observe(seconds)
        about = {"verb": verb, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        if (caller := scope.get("caller")) and caller.key_id:
            about |= {"tenant": caller.tenant, "key_id": caller.key_id}
        quiet = route in PROBES and status == 200
        logger.log(logging.DEBUG if quiet else logging.INFO, "request", extra=about)


def _new_id() -> str:
    """It guards nothing, so it need not cost a call to the system."""
    return _RANDOM.randbytes(16).hex()
