"""Take a small, valid call of `predict` straight to its function.

FastAPI's routing, dependencies and exception layers would be a sixth of such a request's time
outside the encoder. Any other request goes through them, so every refusal is worded there.
"""

import re

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handful.core.errors import InputError
from handful.service.platform.http.bodies import SMALL_BODY, parse
from handful.service.platform.http.fields import NAME_PATTERN
from handful.service.platform.rules import RULES
from handful.service.platform.settings import Settings
from handful.service.predictions import routes
from handful.service.predictions.schemas import Predict

PATH = re.compile(f"/v1/classifiers/({NAME_PATTERN.strip('^$')})/predict")


class Shortcut:
    """The innermost middleware."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        [self._route] = (x for x in routes.router.routes if getattr(x, "name", "") == "predict")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (path := PATH.fullmatch(scope.get("path", ""))) or not _is_plain(scope):
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        scope["caller"].require(*RULES["predict"].scopes)
        content = await _body(receive)
        try:
            body = Predict.model_validate(parse(content, self._settings))
        except (InputError, ValueError):
            return await self._app(scope, _replaying(content, receive), send)
        response: Response = await routes.predict(path[1], body, Request(scope, receive))
        return await response(scope, receive, send)


def _is_plain(scope: Scope) -> bool:
    if scope.get("method") != "POST" or scope["query_string"]:
        return False
    headers = dict(reversed(scope["headers"]))  # Of a repeated header, the first counts.
    size = headers.get(b"content-length", b"")
    return (
        size.isdigit()
        and int(size) <= SMALL_BODY
        and headers.get(b"content-type", b"").partition(b";")[0] == b"application/json"
        and headers.keys().isdisjoint((b"content-encoding", b"transfer-encoding"))
    )


async def _body(receive: Receive) -> bytes:
    content: bytes = b""
    while (message := await receive())["type"] == "http.request":
        content += bytes(message.get("body", b""))
        if not message.get("more_body"):
            return content
    raise ClientDisconnect


def _replaying(content: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": content}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
