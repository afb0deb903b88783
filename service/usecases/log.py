"""Read, review, reuse and erase a classifier's logged predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from handful.core.errors import InputError
from handful.service.domain import limits
from handful.service.domain.commands import NewText
from handful.service.domain.log import TIME_DIGITS, LogFilter, LoggedRecord, ReviewReason, first_id
from handful.service.domain.records import ClassifierRecord, PageRecord
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.storage import jobs, log, texts, traffic
from handful.service.storage.classifiers import find, lock
from handful.service.storage.database import Database
from handful.service.storage.log_tables import LoggedPrediction as Row
from handful.service.storage.tables import Classifier, now
from handful.service.storage.tallies import Changes
from handful.service.usecases.examples import Examples

REVIEWED_AMONG, RANDOM_SHARE = 5_000, 0.3


@dataclass(frozen=True)
class Logs:
    database: Database
    examples: Examples
    settings: Settings

    def page(
        self, target: Target, given: LogFilter, cursor: str | None, limit: int
    ) -> PageRecord[LoggedRecord]:
        with self.database.read() as session:
            return log.page(session, find(session, target), given, cursor, limit)

    def review(self, target: Target, count: int, exclude: Sequence[str]) -> list[LoggedRecord]:
        """Among the newest predictions, those without feedback that most need it."""
        with self.database.write() as session:
            classifier, skipped = lock(session, target), set(exclude)
            columns = Row.id, Row.abstain, Row.doubt, Row.right, Row.drawn
            window = session.execute(log.newest(classifier, *columns).limit(REVIEWED_AMONG)).all()
            window = sorted(window, key=lambda x: x.id[TIME_DIGITS:])
            left = [
                x
                for x in window
                if x.right is None and x.id not in skipped and x.abstain != "empty"
            ]
            drawn, others = left[: (wanted := math.ceil(RANDOM_SHARE * count))], left[wanted:]
            # Those passed on the way count too, or the doubtful that were reviewed would be missed.
            reached = window[: window.index(drawn[-1]) + 1] if drawn else []
            _draw(session, classifier, [x.id for x in reached if not x.drawn])
            others.sort(key=lambda x: (x.abstain is None, -x.doubt))
            reasons: dict[str, ReviewReason] = {
                x.id: "abstained" if x.abstain else "doubtful" for x in others[: count - len(drawn)]
            }
            reasons |= {x.id: "random" for x in drawn}
            rows = log.by_id(session, classifier, list(reasons))
            return [replace(log.record(rows[key]), reason=why) for key, why in reasons.items()]

    def store_texts(self, target: Target, given: LogFilter, count: int) -> ClassifierRecord:
        """Copy a random sample of the logged texts to the stored ones, under the same ids."""

        def edit(session: Session, classifier: Classifier) -> None:
            columns, conditions = (Row.id, Row.text, Row.text_pair), log.matching(given)
            rows = traffic.sample(
                session, classifier, columns, count, Row.text.is_not(None), *conditions
            )
            if not (new := [NewText(x.text, x.text_pair, x.id) for x in rows if x.text.strip()]):
                raise InputError(
                    'No logged prediction that matches has a text. Log with "texts": true.'
                )
            texts.add(session, classifier, new, append=True)
            limits.check_text_total(texts.count(session, classifier.id), self.settings)

        return self.examples.edit(target, edit)

    def erase(self, target: Target, given: LogFilter) -> int:
        """How many. Examples and stored texts that were made from them stay."""
        end = first_id(now()) + "f" * 16
        with self.database.write(urgent=True) as session:
            classifier = lock(session, target)
            if given == LogFilter():
                classifier.log_erased = end
            jobs.erase_copies_of_texts(session, classifier)
        return sum(log.erase(self.database, classifier.id, Row.id <= end, *log.matching(given)))


def _draw(session: Session, classifier: Classifier, ids: Sequence[str]) -> None:
    rows, changes = log.by_id(session, classifier, ids).values(), Changes()
    changes.count(rows, -1)
    for row in rows:
        row.drawn = True
    changes.count(rows)
    changes.save(session)
