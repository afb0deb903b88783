"""Who is calling, and what they may do."""

from dataclasses import dataclass
from typing import Literal, get_args

from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import ForbiddenError

Scope = Literal["predict", "write", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Caller:
    tenant: str
    scope: Scope
    key_id: str | None

    def require(self, scope: Scope) -> None:
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise ForbiddenError(ErrorCode.scope_required(needed=scope, scope=self.scope))


ANYONE = Caller(DEFAULT_TENANT, "admin", None)
"""Who calls a server that has never had a key."""
