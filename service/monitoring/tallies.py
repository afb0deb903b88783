"""Keep the log's hourly sums in step with its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import or_, select, tuple_
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Labels
from handful.service.monitoring.entries import time_of
from handful.service.monitoring.tables import LoggedPrediction, Tally, given_ids, unpacked
from handful.service.platform.database.bulk import in_chunks
from handful.service.platform.database.transactions import insert_if_absent

Period = Literal["hour", "day", "week"]


LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}


LABEL, ABSTAIN = "label:", "abstain:"


Sums = Mapping[str, float]
"""Over some predictions: `predictions`, `confidence`, `feedback`, `right`, `random`,
`random_right`, and a count for each label and each reason to abstain, under those prefixes."""


Key = tuple[str, datetime, int]
COUNTED = (
    "classifier_id",
    "id",
    "version",
    "label_id",
    "labels",
    "confidence",
    "abstain",
    "drawn",
    "right",
)
"""What a row must have to be counted."""


class TallyChanges:
    """Gathers what rows add or take away, for one `save`."""

    def __init__(self) -> None:
        self._sums = defaultdict[Key, Counter[str]](Counter)

    def count(self, rows: Iterable[Any], sign: int = 1) -> None:
        for row in rows:
            sums: Any = self._sums[
                row.classifier_id, start_of(time_of(row.id), "hour"), row.version
            ]
            keys = ["predictions", *(f"{LABEL}{key}" for key in given_ids(row))]
            keys += [ABSTAIN + row.abstain] if row.abstain else []
            if row.right is not None:
                keys += ["feedback", *["right"] * row.right]
                keys += ["random", *["random_right"] * row.right] * row.drawn
            for key in keys:
                sums[key] += sign
            sums["confidence"] += sign * row.confidence

    def save(self, session: Session) -> None:
        columns = Tally.classifier_id, Tally.hour, Tally.version
        # In one order, so that replicas which write at once do not deadlock.
        for keys in in_chunks(sorted(self._sums)):
            wanted = select(Tally).where(tuple_(*columns).in_(keys)).order_by(*columns)
            present = set(map(tuple, session.execute(wanted.with_only_columns(*columns))))
            for key in (x for x in keys if x not in present):
                insert_if_absent(
                    session, Tally, classifier_id=key[0], hour=key[1], version=key[2], sums={}
                )
            for tally in session.scalars(wanted.with_for_update()):
                sums = Counter(tally.sums)
                sums.update(self._sums[tally.classifier_id, tally.hour, tally.version])
                tally.sums = dict(+sums)
                if not sums["predictions"]:
                    session.delete(tally)
        session.flush()
        self._sums.clear()


def read(
    session: Session,
    classifier: ClassifierRow,
    since: datetime,
    until: datetime | None,
    version: int | None,
) -> Sequence[tuple[datetime, int, Sums]]:
    """The oldest first, with today's names in place of the labels' ids."""
    query = select(Tally.hour, Tally.version, Tally.sums).filter_by(classifier_id=classifier.id)
    query = query.where(Tally.hour >= start_of(since, "hour")).order_by(Tally.hour, Tally.version)
    query = query if until is None else query.where(Tally.hour < until)
    query = query if version is None else query.filter_by(version=version)
    labels = Labels.read(session, classifier.id)
    found = {(hour, number): _named(x, labels) for hour, number, x in session.execute(query)}
    if classifier.options["multi_label"]:
        for hour, number, name in _counted_again(session, classifier.id, labels):
            if sums := found.get((hour, number)):
                sums[LABEL + name] -= 1
    return [(*key, sums) for key, sums in found.items()]


def _counted_again(
    session: Session, classifier_id: str, labels: Labels
) -> Iterator[tuple[datetime, int, str]]:
    """A prediction may have given several tags that are one since a merge."""
    row = LoggedPrediction
    merged = [row.labels.contains(f" {x} ") for x in labels.former if labels.follow(x) != x]
    query = select(row.id, row.version, row.labels).filter_by(classifier_id=classifier_id)
    for key, number, ids in session.execute(query.where(or_(*merged))) if merged else ():
        names = list(map(labels.name, unpacked(ids or "")))
        for name in (Counter(names) - Counter(set(names))).elements():
            yield start_of(time_of(key), "hour"), number, name


def _named(sums: Sums, labels: Labels) -> dict[str, float]:
    named = defaultdict[str, float](float)
    for key, value in sums.items():
        of_label = key.startswith(LABEL)
        named[LABEL + labels.name(int(key.removeprefix(LABEL))) if of_label else key] += value
    return named


def counted_columns() -> list[Any]:
    return [getattr(LoggedPrediction, name) for name in COUNTED]


def start_of(moment: datetime, by: Period) -> datetime:
    """In UTC. A week starts on Monday."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {"hour": hour, "day": day, "week": day - timedelta(days=day.weekday())}[by]
