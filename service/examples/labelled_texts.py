"""Write the texts of examples and test rows before their edit, and delete them after it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Select, delete, func, insert, literal, select, text, update
from sqlalchemy.orm import Session

from handful.core.data.tokens import Text, digest
from handful.service.examples.tables import LabelledText, UnusedText
from handful.service.jobs import job_files
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import Moment, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import UnavailableError
from handful.service.platform.limits import HasText

EMBEDDING_BYTES = 4_096


def text_of(given: HasText) -> Text:
    return Text(given.text, given.text_pair or None)


class Staged:
    """Texts that are written already, for one transaction to use."""

    def __init__(self) -> None:
        self.ids = defaultdict[Text, list[int]](list)
        self._digests: dict[Text, int] = {}

    def digest(self, given: HasText) -> int:
        """Worked out once, so that it can be done before the lock is taken."""
        if (key := text_of(given)) not in self._digests:
            self._digests[key] = digest(key)
        return self._digests[key]

    def take(self, session: Session, given: Sequence[HasText]) -> list[int]:
        """An id for each. Any that was not staged, or has expired, is written now."""
        texts = list(map(text_of, given))
        ids = [self.ids[x].pop(0) if self.ids.get(x) else 0 for x in texts]
        chosen = bulk.among(session, UnusedText.id, ids) & (UnusedText.expires_at > now())
        waiting = select(UnusedText.id).where(chosen).with_for_update()  # Against an erasure.
        there = {key for (key,) in bulk.fetch_all(session, waiting)}
        session.connection().execute(delete(UnusedText).where(chosen))
        missing = [x for x, key in zip(texts, ids, strict=True) if key not in there]
        late = iter(_write(session, missing))
        return [key if key in there else next(late) for key in ids]


@contextmanager
def staging(
    database: Database, tenant: str, given: Iterable[HasText], staged: Staged | None = None
) -> Iterator[Staged]:
    """After the block, the texts that it left unused are deleted."""
    staged, written = staged or Staged(), list[int]()
    try:
        for step in bulk.in_steps(map(text_of, given), size):
            with database.step() as session:
                written += (ids := _write(session, step))
                rows = [{"id": key} for key in ids]
                bulk.insert_all(
                    session, UnusedText, rows, tenant=tenant, expires_at=now() + bulk.STAGED_FOR
                )
            for one, key in zip(step, ids, strict=True):
                staged.digest(one)
                staged.ids[one].append(key)
        yield staged
    finally:
        with suppress(UnavailableError):  # A worker's sweep will do it.
            if _expire(database, tenant, written):
                sum(purge(database, tenant))


def size(given: HasText) -> int:
    return len(given.text) + len(given.text_pair or "")


def discard(session: Session, tenant: str, ids: Select[*tuple[Any, ...]]) -> None:
    """Leave these texts for `purge`."""
    rows = ids.add_columns(literal(tenant), literal(now(), Moment))
    session.connection().execute(
        insert(UnusedText).from_select(["id", "tenant", "expires_at"], rows)
    )


def purge(database: Database, tenant: str | None = None) -> Iterator[int]:
    """Delete the unused texts that are due, with their embeddings: one tenant's, or all."""
    due = select(UnusedText.id).where(UnusedText.expires_at <= now())
    due = due if tenant is None else due.filter_by(tenant=tenant)
    weight = bulk.size_of(LabelledText.text, LabelledText.text_pair) + EMBEDDING_BYTES
    count = 0
    for count in bulk.delete_in_steps(database, LabelledText.id, weight, LabelledText.id.in_(due)):
        yield count
    if count:
        database.empty_journal()


def _expire(database: Database, tenant: str, ids: Sequence[int]) -> bool:
    """Whether any of these is still unused."""
    if not ids:
        return False
    with database.read() as session:
        waiting = bulk.fetch_all(session, select(UnusedText.id).filter_by(tenant=tenant))
    if left := {key for (key,) in waiting}.intersection(ids):
        with database.write(urgent=True) as session:
            expiring = update(UnusedText).where(bulk.among(session, UnusedText.id, left))
            session.connection().execute(expiring.values(expires_at=now()))
    return bool(left)


def _write(session: Session, texts: Sequence[Text]) -> list[int]:
    ids = _new_ids(session, len(texts)) if texts else []
    rows = [
        {"id": key, "text": x.text, "text_pair": x.text_pair}
        for key, x in zip(ids, texts, strict=True)
    ]
    bulk.insert_all(session, LabelledText, rows)
    return ids


def _new_ids(session: Session, count: int) -> list[int]:
    if bulk.is_sqlite(session):
        last = session.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'labelled_texts'"))
        return list(range((last or 0) + 1, (last or 0) + count + 1))
    drawing = select(func.nextval("labelled_texts_id_seq"))
    return sorted(session.scalars(drawing.select_from(func.generate_series(1, count))))


def purge_unused(database: Database, tenant: str) -> None:
    """Delete the texts and files that an edit has just left unused."""
    with suppress(UnavailableError):  # A worker's sweep will do it.
        sum(purge(database, tenant))
        sum(job_files.purge(database, tenant))
