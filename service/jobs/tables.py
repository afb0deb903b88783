"""The tables of jobs and their files. A change here needs a migration."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Index, column, table
from sqlalchemy.orm import Mapped, mapped_column

from handful.core.messages import Message
from handful.service.platform.database.tables import Table, now, owned_by

JobKind = Literal[
    "build",
    "cross_validation",
    "batch",
    "texts",
    "topics",
    "test_set",
    "reading",
    "teaching",
    "erasure",
]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(Table):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "queued_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    classifier_id: Mapped[str | None] = mapped_column(owned_by("classifiers.id"), index=True)
    kind: Mapped[JobKind]
    status: Mapped[JobStatus]
    attempt: Mapped[int] = mapped_column(default=0)
    """Only the worker that holds this number may renew the lease or publish."""
    lost_attempts: Mapped[int] = mapped_column(default=0)
    """Those whose lease ran out. One handed back in a shutdown is not held against the job."""
    lease_expires_at: Mapped[datetime | None]
    version: Mapped[int | None]
    """A build's result, or the version that another kind of job uses."""
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int | None]
    progress: Mapped[float] = mapped_column(default=0, server_default="0")
    """The share of a build or a cross-validation that is done."""
    seconds: Mapped[float] = mapped_column(default=0)
    """Spent on what is done."""
    successor: Mapped[str | None]
    """The newer job that superseded this one, and whose state it shows."""
    waits_for: Mapped[str | None]
    """It is not due until that job has ended."""
    error: Mapped[Message | None]
    author: Mapped[str | None]
    """The name of the key that asked for it, or for the job that it follows."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    queued_at: Mapped[datetime] = mapped_column(default=now)
    """Its place in the queue; a long job goes to the back whenever another waits."""
    finished_at: Mapped[datetime | None]

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")


class FilePart(Table):
    """Some rows of a file to label, as zlib-compressed JSON, and then their answers."""

    __tablename__ = "file_parts"

    job_id: Mapped[str] = mapped_column(owned_by("jobs.id"), primary_key=True)
    first_row: Mapped[int] = mapped_column(primary_key=True)
    answers: Mapped[bytes | None]
    rows: Mapped[bytes]


class WorkbookBlock(Table):
    """Some bytes that came with a job: of a workbook to label, or of a saved classifier."""

    __tablename__ = "workbook_blocks"

    job_id: Mapped[str] = mapped_column(owned_by("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


WITH_RESULTS = ("batch", "topics")
"""The kinds whose results are kept for a while, and count towards a tenant's limit."""

OWNERS = table("classifiers", column("id"), column("tenant"), column("name"), column("job"))
"""As much as jobs need to know of the classifiers that own them."""
