"""The audit trail, as callers ask for it and are shown it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from handful.service.platform.database.audit import Origin
from handful.service.platform.http.fields import Moment, Name, Stored
from handful.service.platform.http.schemas import Reply


class AuditQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    classifier: Name | None = None
    """With any deleted one that had this name."""
    author: Stored | None = None
    action: str | None = Field(None, pattern=r"^[a-z_]{1,40}(\.[a-z_]{1,40})?$")
    """A whole one, such as `examples.added`, or its first part."""
    origin: Origin | None = None
    since: Moment | None = None
    """A date or a time, in UTC unless it names a zone."""
    until: Moment | None = None
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    limit: int = Field(100, ge=1, le=1_000)


class AuditReply(Reply):
    id: int
    created_at: datetime
    action: str
    author: str | None
    """The name of the key that made the request, or that asked for the job."""
    key_id: str | None
    origin: Origin
    """`automatic` is a job's or a teacher's doing, and `operator` a command on the database."""
    classifier: str | None
    classifier_id: str | None
    details: dict[str, Any]
    """Counts, labels' names, and each changed setting's `from` and `to`."""
