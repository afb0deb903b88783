"""How a feature that stores users' texts lets an erasure search and erase them.

Homes are searched in the order in which texts are copied from one to the next, and erased in the
opposite order. So after a crash, any copy that is left can still be traced from its source.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Select, delete, exists, or_, select, update
from sqlalchemy.orm import Session

from handful.core.data.tokens import Text, digest
from handful.service.classifiers.content_tables import StoredExample, StoredText
from handful.service.classifiers.describing import revise
from handful.service.classifiers.store import queue_build
from handful.service.classifiers.tables import ClassifierRow, Version
from handful.service.jobs import Attempt, Job, WorkbookBlock, finish
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.bulk import ROWS_AT_ONCE
from handful.service.platform.database.tables import HIDDEN, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.database.wanted import Wanted

Kind = Literal[
    "examples",
    "texts",
    "predictions",
    "test_rows",
    "files",
    "topics",
    "questions",
    "teacher_answers",
    "versions",
    "other",
]


@dataclass(eq=False)
class Traces:
    """What was found in one classifier, by which later homes know its copies."""

    predictions: set[str] = field(default_factory=set)
    """Their ids, which the stored texts and examples that are made from them take."""
    logged: set[int] = field(default_factory=set)
    """Their texts' digests."""
    texts: dict[int, int] = field(default_factory=dict)
    examples: dict[int, int] = field(default_factory=dict)
    """Both are digests, by their rows' ids."""
    quoted: set[object] = field(default_factory=set)
    """The stored texts and rows of files that passages may have been copied from."""


@dataclass(eq=False)
class Search:
    """One look through a tenant's homes. It changes nothing."""

    database: Database
    tenant: str
    wanted: Wanted
    retire_unchecked: bool
    asked_at: datetime
    interrupt: Callable[[], None]
    classifiers: Sequence[ClassifierRow] = ()
    """With those that are hidden."""
    traces: dict[str, Traces] = field(default_factory=lambda: defaultdict(Traces))
    digests: set[int] = field(default_factory=set)
    """Of every text that was found, wherever it was."""
    in_definitions: set[str] = field(default_factory=set)
    unchecked: set[str] = field(default_factory=set)
    retiring: dict[str, list[int]] = field(default_factory=dict)
    """The last three name classifiers, for the reply."""

    def begin(self) -> None:
        with self.database.read() as session:
            own = select(ClassifierRow).filter_by(tenant=self.tenant)
            self.classifiers = session.scalars(own.order_by(ClassifierRow.name)).all()

    def await_writes(self, seconds: float) -> None:
        """For what replicas write behind their replies, so long after the request at most."""
        time.sleep(min(seconds, max(0, seconds - (now() - self.asked_at).total_seconds())))

    def rows(self, query: Select[*tuple[Any, ...]], at_once: int = ROWS_AT_ONCE) -> Iterator[Any]:
        """In the order of the first column, which is a key, and in many short transactions."""
        key = query.selected_columns[0]
        following = query = query.order_by(key).limit(at_once)
        while True:
            self.interrupt()
            with self.database.read() as session:
                rows = session.execute(following).all()
            yield from rows
            if len(rows) < at_once:
                return
            following = query.where(key > rows[-1][0])

    def note(self, text: str, text_pair: str | None) -> int:
        """Remember a text that was found, and return its digest."""
        self.digests.add(key := digest(Text(text, text_pair)))
        return key

    def by_digest(self, table: Any, classifier: ClassifierRow) -> dict[int, bool]:
        """The ids of its rows to erase, each with whether it is known to be the person's. The
        others are of texts that the classifier does not have, and which may have been anyone's."""
        stored = (
            exists().where(x.classifier_id == classifier.id, x.digest == table.digest)
            for x in (StoredExample, StoredText)
        )
        own = select(table.id, table.digest, or_(*stored))
        rows = self.rows(own.where(table.classifier_id == classifier.id))
        return {key: x in self.digests for key, x, kept in rows if x in self.digests or not kept}

    def jobs(self, *conditions: Any) -> Sequence[Job]:
        """With those that are hidden."""
        own = select(Job).where(Job.tenant.in_([self.tenant, HIDDEN + self.tenant]), *conditions)
        with self.database.read() as session:
            return session.scalars(own.order_by(Job.created_at)).all()


class Eraser:
    """What a home erases with."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.database = attempt, attempt.leases.database
        # No limit on a tenant's queue may leave a classifier unbuilt.
        self.settings = attempt.leases.settings.model_copy(update={"max_queued_jobs": sys.maxsize})

    @contextmanager
    def changing(self, classifier_id: str | None) -> Iterator[tuple[Session, ClassifierRow | None]]:
        """One step, with the classifier locked. It is None if it is hidden or gone."""
        holding = self.attempt.leases.holding(self.attempt.claim, change=True, urgent=True)
        with self.database.pacing(), holding as (session, _):
            locked = session.get(ClassifierRow, classifier_id or "", with_for_update=True)
            yield session, locked if locked and not locked.name.startswith(HIDDEN) else None

    def rebuild(self, session: Session, locked: ClassifierRow, searched: ClassifierRow) -> None:
        """In the transaction that takes away what a build learns from. Every version that was
        made since the search, or is being made, has learned from it."""
        own = update(Version).filter_by(classifier_id=locked.id)
        later = Version.number > (searched.latest_version or 0)
        session.execute(own.where(later).values(retiring=True))
        locked.edited, locked.notes = True, []
        queue_build(session, locked, self.settings)
        self.stop_older_builds(session, locked)
        # The classifier may lose more yet.
        session.get_one(Job, locked.job).waits_for = self.attempt.claim.job_id
        # Weights that were sent to be adopted.
        builds = select(Job.id).filter_by(classifier_id=locked.id, kind="build")
        session.execute(delete(WorkbookBlock).where(WorkbookBlock.job_id.in_(builds)))
        revise(session, locked)

    def stop_older_builds(self, session: Session, locked: ClassifierRow) -> None:
        active = select(Job).filter_by(classifier_id=locked.id, kind="build", finished_at=None)
        for job in session.scalars(active.where(Job.id != locked.job)).all():
            job.successor = locked.job
            finish(job, "cancelled", ErrorCode.build_superseded())

    def delete_result(self, job: Job, ended: Callable[[Session, Job], None] | None = None) -> None:
        """Of a batch or of topics, whole. `ended` is called if that stops the job."""
        with self.changing(job.classifier_id) as (session, _):
            if (locked := session.get(Job, job.id, with_for_update=True)) is None:
                return
            active, locked.details = locked.active, {}
            # A file that is still being staged loses its lease too, and cannot be queued.
            finish(locked, "cancelled", ErrorCode.result_erased())
            if active and ended:
                ended(session, locked)


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    count: int
    """0 for what may derive from the person, cannot be searched, and is no loss."""
    erase: Callable[[Eraser], object]
    classifier: ClassifierRow | None = None
    texts: Sequence[str] = ()
    """Some of them, for a dry run to show."""


@dataclass(frozen=True, eq=False)
class Home:
    tables: tuple[str, ...]
    """Those that it answers for. A test checks that every table has a home or needs none."""
    find: Callable[[Search], Iterator[Finding]]
    prepare: Callable[[Search, Eraser], None] = lambda search, eraser: None
    """Before the search, except in a dry run."""
