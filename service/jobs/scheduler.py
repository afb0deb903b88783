"""Which job a worker starts next.

A build cannot be paused, so jobs of different tenants run side by side.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from handful.service.platform.database.tables import now

# Among several workers, a busy one leaves a new job this long for an idle one to find.
LEFT_TO_IDLE_WORKERS = timedelta(seconds=2)


@dataclass(frozen=True)
class Lane:
    """A worker runs one job of a lane at a time."""

    tenant: str
    small: bool
    """Small builds have a lane of their own, so that an edit waits for no long job."""


@dataclass(frozen=True)
class DueJob:
    id: str
    lane: Lane
    queued_at: datetime


class Scheduler:
    """Its caller lets one thread use it at a time."""

    def __init__(self, tenants_at_once: int, *, alone: bool) -> None:
        self._tenants_at_once, self._alone = tenants_at_once, alone
        self._last_turn: dict[Lane, int] = {}
        self._turns = count(1)
        self.running: set[Lane] = set()

    def start_next(self, due: Sequence[DueJob]) -> DueJob | None:
        """The oldest job of the free lane whose last turn is the longest ago."""
        ready = (x for x in due if self._may_start(x, self.running))
        if job := min(ready, key=lambda x: self._last_turn.get(x.lane, 0), default=None):
            self.running.add(job.lane)
        return job

    def end(self, lane: Lane) -> None:
        self.running.remove(lane)
        self._last_turn[lane] = next(self._turns)

    def blocks(self, lane: Lane, due: Sequence[DueJob]) -> bool:
        """Whether a job waits that could start if this lane's job paused."""
        others = self.running - {lane}
        return any(self._may_start(x, others) and not self._may_start(x, self.running) for x in due)

    def _may_start(self, job: DueJob, running: Collection[Lane]) -> bool:
        if running and not self._alone and job.queued_at > now() - LEFT_TO_IDLE_WORKERS:
            return False
        alike = sum(lane.small == job.lane.small for lane in running)
        return job.lane not in running and alike < self._tenants_at_once
