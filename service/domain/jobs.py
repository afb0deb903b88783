"""A job, as its owner sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

JobKind = Literal["build", "cross_validation", "batch", "texts", "topics", "test_set"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]

Deliver = Callable[[str], None]
"""Tells a worker of a job's id, once its row is committed. It never waits and never fails."""


@dataclass(frozen=True)
class BatchOptions:
    version: int | None = None
    scores: bool = False
    empty_on_abstain: bool = False


@dataclass(frozen=True)
class JobRecord:
    id: str
    kind: JobKind
    classifier: str
    """Empty for a job that has none."""
    status: JobStatus
    attempts: int
    version: int | None
    done: int
    total: int | None
    progress: float
    seconds_left: float | None
    superseded_by: str | None
    warnings: Sequence[str]
    guarded_cells: int | None
    keeps_workbook: bool
    groups: Sequence[Mapping[str, Any]] | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None
