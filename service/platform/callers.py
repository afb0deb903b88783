"""Who is calling, and what they may do. `rules.py` says what each route needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import ForbiddenError

Scope = Literal["predict", "read", "label", "write", "admin"]
# Predicting fills the log and may call a teacher, so neither `read` nor `label` includes it.
INCLUDES: Mapping[Scope, set[Scope]] = {
    "predict": {"predict"},
    "read": {"read"},
    "label": {"read", "label"},
    "write": {"predict", "read", "label", "write"},
    "admin": {"predict", "read", "label", "write", "admin"},
}
DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Caller:
    tenant: str
    scope: Scope
    key_id: str | None
    name: str | None
    """The key's name, or its id if it has none."""

    def may(self, scope: Scope) -> bool:
        return scope in INCLUDES[self.scope]

    def require(self, *scopes: Scope) -> None:
        """Any one of them will do."""
        if INCLUDES[self.scope].isdisjoint(scopes):
            needed = " or ".join(scopes)
            raise ForbiddenError(ErrorCode.scope_required(needed=needed, scope=self.scope))


ANYONE = Caller(DEFAULT_TENANT, "admin", None, None)
"""Who calls a server that has never had a key."""
