"""The client's methods for the audit trail and the list of jobs, and their answers."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from .arguments import as_form
from .calls import Calls
from .replies import Job, Reply


class AuditEntry(Reply):
    id: int
    created_at: datetime
    action: str
    author: str | None
    """The name of the key that made the request, or that asked for the job."""
    key_id: str | None
    origin: str
    """`request`, `automatic` or `operator`."""
    classifier: str | None
    details: dict[str, Any]


class TeamCalls(Calls):
    def audit(self, /, **filters: Any) -> AsyncIterator[AuditEntry]:
        """Who changed what, newest first. `filters` are `classifier`, `author`, `action`,
        `origin`, `since` and `until`."""
        return self._pages(AuditEntry, "/v1/audit", query=as_form(filters))

    def jobs(self, /, **filters: Any) -> AsyncIterator[Job]:
        """Newest first. `filters` are `classifier`, `author`, and one or several of `kind` and
        `status`."""
        return self._pages(Job, "/v1/jobs", query=as_form(filters))
