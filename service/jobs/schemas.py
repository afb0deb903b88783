"""A job, as its owner sees it."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from handful.service.jobs.tables import JobKind, JobStatus
from handful.service.platform.http.fields import Name, Stored
from handful.service.platform.http.records import WithFields
from handful.service.platform.http.schemas import Download, Fallible, Reply, Warned, when_set

JobId = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Typical(WithFields):
    id: str | None
    prediction: str | None = when_set()
    """A logged text has this id instead, which feedback takes."""
    text: str
    text_pair: str | None


class Topic(Reply):
    size: int
    """Scaled from a sample, where there are many texts."""
    share: float
    words: list[str]
    """The most distinctive first."""
    typical: list[Typical]


class JobReply(Warned, Fallible):
    id: str
    kind: JobKind
    classifier: str
    """Empty for an erasure, and for the topics of a file."""
    status: JobStatus
    attempts: int
    version: int | None
    """A build's result, or the version that the job uses."""
    versions: dict[str, int] | None = when_set()
    """Of a batch of several classifiers, by their names. `classifier` is then the first."""
    done: int
    total: int | None
    """Rows of a batch, folds of a cross-validation, pairs for the reader, or 100 for a build."""
    progress: float
    """From 0 to 1. It also moves within a fold."""
    seconds_left: float | None
    download: Download | None = when_set()
    """While it waits for a model's first download, which `progress` does not count."""
    superseded_by: str | None
    """The newer build that superseded this one. The other fields then describe that one."""
    guarded_cells: int | None
    """How many cells of a batch's CSV result get a `'`, so that none is a formula."""
    keeps_workbook: bool
    """Whether a batch's xlsx result is the uploaded workbook itself, with new columns."""
    groups: list[Topic] | None = when_set()
    """The result of a job that finds topics."""
    erased: dict[str, int] | None = when_set()
    """Of an erasure: how many it has found, for each kind of place."""
    retired: dict[str, list[int]] | None = when_set()
    """Of an erasure: the versions that it deletes, by classifier."""
    author: str | None
    """The name of the key that asked for it."""
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None
    """When a batch's file and result, or the topics, are deleted."""

    def without_texts(self) -> "JobReply":
        return self.model_copy(update={"groups": None})


class JobQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    classifier: Name | None = None
    kind: list[JobKind] = Field([])
    """Repeat it for any of several, like `status`."""
    status: list[JobStatus] = Field([])
    author: Stored | None = None
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,17}\.[0-9a-f]{32}$")
    limit: int = Field(100, ge=1, le=1_000)
