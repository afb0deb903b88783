"""The review queue's random picks, and when their feedback counts as a random sample.

Feedback does not say whether it answers the queue or was volunteered, and people volunteer
mistakes. So picks are offered in one order, the open ones first, and count only as far as nearly
all of them have been answered. Complaints alone leave gaps. Writers hold the classifier's lock.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from handful.service.domain.log import TIME_DIGITS
from handful.service.storage import bulk, log
from handful.service.storage.log_tables import LoggedPrediction as Row
from handful.service.storage.tables import Classifier
from handful.service.storage.tallies import Changes

# The share of the picks that must be answered, and how many, unless all of them are.
ANSWERED, LEAST_ANSWERED = 0.8, 5


class Candidate(NamedTuple):
    id: str
    abstain: str | None
    doubt: float
    judged: bool
    offered: int | None


def newest(session: Session, classifier: Classifier, count: int) -> list[Candidate]:
    """In random order. An empty text has nothing to review."""
    columns = Row.id, Row.abstain, Row.doubt, Row.right.is_not(None), Row.offered
    rows = map(Candidate._make, session.execute(log.newest(classifier, *columns).limit(count)))
    return sorted((x for x in rows if x.abstain != "empty"), key=lambda x: x.id[TIME_DIGITS:])


def offer(
    session: Session,
    classifier: Classifier,
    window: Sequence[Candidate],
    count: int,
    exclude: Collection[str],
) -> list[str]:
    """The ids of so many random picks: those that are still open, and then new ones."""
    offered = _offered(session, classifier)
    picks = [key for key, judged, _ in offered if not judged and key not in exclude][:count]
    taken, reached = {key for key, _, _ in offered}, []
    for candidate in window:
        if len(picks) < count and candidate.id not in taken:
            # Those passed on the way belong too, or the sample would lack the doubtful and wrong.
            reached.append(candidate.id)
            if not candidate.judged and candidate.id not in exclude:
                picks.append(candidate.id)
    last = select(func.max(Row.offered)).where(log.kept(classifier), Row.offered.is_not(None))
    for place, key in enumerate(reached, (session.scalar(last) or 0) + 1):
        one = update(Row).filter_by(classifier_id=classifier.id, id=key)
        session.connection().execute(one.values(offered=place))
    return picks


def settle(session: Session, classifier: Classifier) -> bool:
    """Let the picks count that now can. Returns whether there were any."""
    waiting = [(key, judged) for key, judged, drawn in _offered(session, classifier) if not drawn]
    ends = [
        length
        for length, answered in enumerate(accumulate(judged for _, judged in waiting), 1)
        if answered >= max(ANSWERED * length, min(LEAST_ANSWERED, len(waiting)))
        and waiting[length - 1][1]
    ]
    ids = [key for key, _ in waiting[: max(ends, default=0)]]
    rows, changes = log.by_id(session, classifier, ids).values(), Changes()
    changes.count(rows, -1)
    for row in rows:
        # One that was skipped leaves the sample, so that no later complaint joins it.
        row.drawn, row.offered = (False, None) if row.right is None else (True, row.offered)
    changes.count(rows)
    changes.save(session)
    return bool(rows)


def _offered(session: Session, classifier: Classifier) -> list[tuple[str, bool, bool]]:
    """In order, with whether each has feedback and whether it counts."""
    query = select(Row.offered, Row.id, Row.right.is_not(None), Row.drawn)
    query = query.where(log.kept(classifier), Row.offered.is_not(None))
    rows = sorted(map(tuple, bulk.fetch_all(session, query)))
    return [(key, bool(judged), bool(drawn)) for _, key, judged, drawn in rows]
