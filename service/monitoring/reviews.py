"""The review queue's random picks, and when their feedback counts as a random sample.

Feedback does not say whether it answers the queue or was volunteered, and people volunteer
mistakes. So picks are offered in one order, the open ones first, and count only as far as nearly
all of them have been answered. Complaints alone leave gaps, and confirm no prediction.
Writers hold the classifier's lock.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow
from handful.service.monitoring import log
from handful.service.monitoring.entries import TIME_DIGITS
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.monitoring.tallies import TallyChanges
from handful.service.platform.database import bulk

FollowEvidence = Callable[[Session, ClassifierRow], None]
"""Brings the versions' shares and thresholds up to date once the random picks have changed."""


# The share of the picks that must be answered, and how many, unless all of them are.
ANSWERED, LEAST_ANSWERED = 0.8, 5
LEAST_WRONG = 3
"""Fewer picks that were all found wrong may just have been complained about."""


class Candidate(NamedTuple):
    id: str
    abstain: str | None
    doubt: float
    judged: bool
    offered: int | None


class Pick(NamedTuple):
    place: int
    id: str
    right: bool | None
    drawn: bool


def newest(session: Session, classifier: ClassifierRow, count: int) -> list[Candidate]:
    """In random order. An empty text has nothing to review."""
    columns = Row.id, Row.abstain, Row.doubt, Row.right.is_not(None), Row.offered
    rows = map(Candidate._make, session.execute(log.newest(classifier, *columns).limit(count)))
    return sorted((x for x in rows if x.abstain != "empty"), key=lambda x: x.id[TIME_DIGITS:])


def offer(
    session: Session,
    classifier: ClassifierRow,
    window: Sequence[Candidate],
    count: int,
    exclude: Collection[str],
) -> list[str]:
    """The ids of so many random picks: those that are still open, and then new ones."""
    offered = _offered(session, classifier)
    picks = [x.id for x in offered if x.right is None and x.id not in exclude][:count]
    taken, reached = {x.id for x in offered}, []
    for candidate in window:
        if len(picks) < count and candidate.id not in taken:
            # Those passed on the way belong too, or the sample would lack the doubtful and wrong.
            reached.append(candidate.id)
            if not candidate.judged and candidate.id not in exclude:
                picks.append(candidate.id)
    for place, key in enumerate(reached, offered[-1].place + 1 if offered else 1):
        one = update(Row).filter_by(classifier_id=classifier.id, id=key)
        session.connection().execute(one.values(offered=place))
    return picks


def settle(session: Session, classifier: ClassifierRow) -> bool:
    """Let the picks count that now can. Returns whether there were any."""
    waiting = [x for x in _offered(session, classifier) if not x.drawn]
    ids = [x.id for x in waiting[: _trusted([x.right for x in waiting])]]
    rows, changes = log.by_id(session, classifier, ids).values(), TallyChanges()
    changes.count(rows, -1)
    for row in rows:
        # One that was skipped leaves the sample, so that no later complaint joins it.
        row.drawn, row.offered = (False, None) if row.right is None else (True, row.offered)
    changes.count(rows)
    changes.save(session)
    return bool(rows)


def _trusted(verdicts: Sequence[bool | None]) -> int:
    """How many picks count, from the first on. Each was right, wrong or not answered."""
    if None not in verdicts and (any(verdicts) or len(verdicts) >= LEAST_WRONG):
        return len(verdicts)
    trusted, answered, confirmed = 0, 0, False
    for length, right in enumerate(verdicts, 1):
        if right is not None:
            answered, confirmed = answered + 1, confirmed or right
            if confirmed and answered >= max(ANSWERED * length, LEAST_ANSWERED):
                trusted = length
    return trusted


def _offered(session: Session, classifier: ClassifierRow) -> list[Pick]:
    """In order."""
    query = select(Row.offered, Row.id, Row.right, Row.drawn)
    query = query.where(log.kept(classifier), Row.offered.is_not(None))
    return sorted(map(Pick._make, bulk.fetch_all(session, query)))
