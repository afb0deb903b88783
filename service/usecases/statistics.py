"""Add up a classifier's log by period and by version, and watch its traffic for shifts."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.trust.drift import ShiftKind, shifts
from handful.service.domain.log import LogFilter, time_of
from handful.service.domain.statistics import (
    LENGTHS,
    Alert,
    Figures,
    Period,
    StatisticsRecord,
    start_of,
)
from handful.service.domain.target import Target
from handful.service.storage import log, tallies, traffic
from handful.service.storage.classifiers import find
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier

# How long a classifier's alerts stand, and how long one scrape may spend on finding them anew.
FRESH_SECONDS, SCRAPE_SECONDS = 60, 2


@dataclass(frozen=True)
class Statistics:
    database: Database
    _raised: dict[str, tuple[float, Collection[ShiftKind]]] = field(default_factory=dict)
    _scraping: threading.Lock = field(default_factory=threading.Lock)

    def show(self, target: Target, by: Period, given: LogFilter) -> StatisticsRecord:
        """The filter's times and version choose the figures. Alerts are always the newest."""
        periods, versions = (
            defaultdict[datetime, Counter[str]](Counter),
            defaultdict[int, Counter[str]](Counter),
        )
        answering = defaultdict[datetime, list[int]](list)
        with self.database.read() as session:
            classifier = find(session, target)
            since = time_of(log.oldest_kept(classifier))
            since = max(since, given.since or since).astimezone(UTC)
            for hour, version, sums in tallies.read(
                session, classifier, since, given.until, given.version
            ):
                periods[start_of(hour, by)].update(sums)
                versions[version].update(sums)
                answering[start_of(hour, by)].append(version)
            alerts = _alerts(session, classifier, by)
        return StatisticsRecord(
            {start: Figures.of(sums) for start, sums in periods.items()},
            {version: Figures.of(versions[version]) for version in sorted(versions)},
            alerts,
            {start: list(dict.fromkeys(numbers)) for start, numbers in answering.items()},
        )

    def raised(self) -> dict[str, dict[str, bool]]:
        """By day, for each classifier that logs, by its id. The stalest are looked at first."""
        with self._scraping, self.database.read() as session:
            logging = session.scalars(
                select(Classifier).where(Classifier.log_share.is_not(None))
            ).all()
            known = {x.id: self._raised.get(x.id, (-float("inf"), ())) for x in logging}
            started = time.monotonic()
            for x in sorted(logging, key=lambda x: known[x.id][0]):
                if (
                    known[x.id][0] < started - FRESH_SECONDS
                    and time.monotonic() < started + SCRAPE_SECONDS
                ):
                    known[x.id] = started, [alert.kind for alert in _alerts(session, x, "day")]
            self._raised.clear()
            self._raised.update(known)
        return {
            key: {x: x in kinds for x in get_args(ShiftKind)} for key, (_, kinds) in known.items()
        }


def _alerts(session: Session, classifier: Classifier, by: Period) -> list[Alert]:
    recent, earlier = traffic.windows(session, classifier, LENGTHS[by])
    new_version = len({x.version for x in (*recent.seen, *earlier.seen)}) > 1
    alerts = []
    for shift in shifts(recent.seen, earlier.seen):
        examples = log.records(session, classifier, [recent.ids[row] for row in shift.rows])
        alerts.append(Alert.of(shift, time_of(recent.ids[-1]), examples, new_version))
    return alerts
