"""Hold a route to its rule: who may call it, and whether it owes the audit an entry."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response

from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ForbiddenError
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.quotas import in_thread
from handful.service.platform.rules import RULES

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def under_rule(route: str, handler: Handler) -> Handler:
    if (rule := RULES.get(route)) is None:
        return _refuse

    async def authorised(request: Request) -> Response:
        request.scope["caller"].require(*rule.scopes)
        return await handler(request)

    async def audited(request: Request) -> Response:
        caller: Caller = request.scope["caller"]
        debt = audit.Debt(caller.tenant, route, request.path_params.get("name"))
        with audit.acting(audit.Actor("request", caller.name, caller.key_id, debt)):
            response = await authorised(request)
            if debt.wrote and not debt.paid:
                await in_thread(_settle, part_of(request, Database))
        return response

    return audited if rule.audited else authorised


async def _refuse(_: Request) -> Response:
    raise ForbiddenError(ErrorCode.route_without_rule())


def _settle(database: Database) -> None:
    with database.write(urgent=True) as session:
        audit.settle(session)
