"""Apply an erasure of the log to the entries that had not been written yet.

A replica can hold entries through an outage, so an erasure is kept for a day, for `log.write`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.service.classifiers import Labels
from handful.service.monitoring.entries import Entry, first_id
from handful.service.monitoring.schemas import Filter
from handful.service.monitoring.tables import LogErasure, given_ids
from handful.service.platform.database.search import HashedPhrase, Phrase
from handful.service.platform.database.tables import now
from handful.service.platform.database.wanted import Wanted

KEPT_FOR = timedelta(days=1)


@dataclass(frozen=True)
class PendingErasure:
    """It chooses among entries as `log.found` does among rows."""

    classifier_id: str
    id: str
    """No later entry is erased."""
    since: str = ""
    until: str | None = None
    version: int | None = None
    label_ids: Sequence[int] | None = None
    abstain: str | None = None
    feedback: str | None = None
    ids: Sequence[str] = ()
    input_id: HashedPhrase | None = None
    search: HashedPhrase | None = None
    wanted: Wanted | None = None
    """A person who is erased from the whole tenant."""

    @classmethod
    def of(cls, classifier_id: str, key: str, given: Filter, labels: Labels) -> "PendingErasure":
        return cls(
            classifier_id,
            key,
            since=first_id(given.since) if given.since else "",
            until=first_id(given.until) if given.until else None,
            version=given.version,
            label_ids=None if given.label is None else labels.ids_named(given.label),
            abstain=given.abstain,
            feedback=given.feedback,
            ids=given.id,
            input_id=None if given.input_id is None else HashedPhrase.of(given.input_id),
            search=HashedPhrase.of(Phrase(given.search).folded) if given.search else None,
        )

    @classmethod
    def of_row(cls, row: LogErasure) -> "PendingErasure":
        stored = row.conditions
        hashed: dict[str, Any] = {
            x: stored[x] and HashedPhrase(**stored[x]) for x in ("input_id", "search")
        }
        hashed["wanted"] = stored.get("wanted") and Wanted.of_stored(stored["wanted"])
        return cls(row.classifier_id, row.id, **stored | hashed)

    def as_row(self) -> LogErasure:
        conditions = asdict(self)
        key = {name: conditions.pop(name) for name in ("classifier_id", "id")}
        return LogErasure(**key, conditions=conditions)

    def covers(self, entry: Entry) -> bool:
        abstains = (None, entry.abstain, "true" if entry.abstain else "false")
        return (
            entry.classifier_id == self.classifier_id
            and self.since <= entry.id <= self.id
            and (self.until is None or entry.id < self.until)
            and self.version in (None, entry.version)
            and (self.label_ids is None or bool({*self.label_ids} & {*given_ids(entry)}))
            and self.abstain in abstains
            and self.feedback in (None, "false")
            and (not self.ids or entry.id in self.ids)
            and (not self.input_id or self.input_id.equals(entry.input_id or "\0"))
            and (
                not self.search or self.search.found_in(entry.text, entry.text_pair, entry.input_id)
            )
            and (
                not self.wanted
                or self.wanted.is_id(entry.id)
                or self.wanted.found_in(entry.text, entry.text_pair, entry.input_id)
            )
        )


def being_erased(session: Session, classifier_id: str) -> list[Wanted]:
    """The people whose texts must not be kept yet, since they may have been sent beforehand."""
    own = select(LogErasure).filter_by(classifier_id=classifier_id)
    rows = session.scalars(own.where(LogErasure.id > first_id(now())))
    return [x.wanted for x in map(PendingErasure.of_row, rows) if x.wanted]
