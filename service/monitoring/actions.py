"""Read, review, reuse and erase a classifier's logged predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest

from handful.core.errors import InputError
from handful.service.classifiers import ClassifierReply, ClassifierRow, Labels, Target, find, lock
from handful.service.examples import Reservations, check_passed_over
from handful.service.jobs import Job, erase_copies_of_texts
from handful.service.monitoring import erasing, log, reviews, traffic
from handful.service.monitoring.entries import TIME_DIGITS, first_id
from handful.service.monitoring.pending_erasures import PendingErasure
from handful.service.monitoring.reviews import FollowEvidence
from handful.service.monitoring.schemas import Filter, Logged, ReviewReason
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.monitoring.writer import LogWriter
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.tables import new_id, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.schemas import Page
from handful.service.texts import NewText, Texts

REVIEWED_AMONG, RANDOM_SHARE = 5_000, 0.3


@dataclass(frozen=True)
class Logs:
    database: Database
    texts: Texts
    writer: LogWriter
    follow_evidence: FollowEvidence

    def page(self, target: Target, given: Filter, cursor: str | None, limit: int) -> Page[Logged]:
        with self.database.read() as session:
            return log.page(session, find(session, target), given, cursor, limit)

    def review(
        self, target: Target, caller: Caller, count: int, exclude: Sequence[str]
    ) -> list[Logged]:
        """Among the newest predictions, those without feedback that most need it."""
        check_passed_over(caller, exclude)
        with self.database.read() as session:
            window = reviews.newest(session, find(session, target), REVIEWED_AMONG)
        with self.database.write() as session:
            classifier = lock(session, target)
            reservations = Reservations(classifier, caller, "log")
            skipped = reservations.of_others(session).union(exclude)
            wanted = math.ceil(RANDOM_SHARE * count)
            drawn = reviews.offer(session, classifier, window, wanted, skipped)
            others = [x for x in window if not (x.judged or x.id in skipped or x.id in drawn)]
            others.sort(key=lambda x: (x.abstain is None, -x.doubt))
            reasons: dict[str, ReviewReason] = {
                x.id: "abstained" if x.abstain else "doubtful" for x in others[: count - len(drawn)]
            }
            reasons |= dict.fromkeys(drawn, "random")
            reservations.take(session, reasons, exclude)
        with self.database.read() as session:
            found = log.records(session, classifier, list(reasons))
        return [x.model_copy(update={"reason": reasons[x.id]}) for x in found]

    def store_texts(self, target: Target, given: Filter, count: int) -> ClassifierReply:
        """Copy a random sample of the logged texts to the stored ones, under the same ids."""
        with self.database.read() as session:
            classifier = find(session, target)
            found = log.found(session, classifier, given, Row.text.is_not(None))
            ids = sorted(nsmallest(count, found, key=lambda x: x[TIME_DIGITS:]), reverse=True)
            rows = log.by_id(session, classifier, ids)
        chosen = (rows[key] for key in ids if key in rows)
        new = [
            NewText(text=x.text, text_pair=x.text_pair, id=x.id)
            for x in chosen
            if x.text and x.text.strip()
        ]
        if not new:
            raise InputError(ErrorCode.no_logged_texts())
        return self.texts.add(target, new)[0]

    def count(self, target: Target, given: Filter) -> int:
        with self.database.read() as session:
            return sum(1 for _ in log.found(session, find(session, target), given))

    def erase(self, target: Target, given: Filter) -> int:
        """How many. Examples and stored texts that were made from them stay."""
        end = first_id(now()) + "f" * 16
        with self.database.read() as session:
            classifier = find(session, target)
            labels = Labels.read(session, classifier.id)
            matches = sum(1 for _ in log.found(session, classifier, given))
        erasure = PendingErasure.of(classifier.id, end + new_id(), given, labels)
        waiting = self.writer.withdraw(erasure.covers)
        with self.database.write(urgent=True) as session:
            classifier = lock(session, target)
            if matches + waiting:
                filters = sorted(
                    given.model_dump(include=set(Filter.model_fields), exclude_defaults=True)
                )
                audit.record(
                    session, classifier, "log.erased", predictions=matches + waiting, by=filters
                )
            else:
                audit.unchanged()
            if matches:  # Now, or a failure midway would leave quotes that no retry finds.
                erase_copies_of_texts(session, classifier, kinds=["topics"])
            if given.is_empty:
                classifier.log_erased = end
            else:
                session.add(erasure.as_row())
        # Those that have expired go too, since they may be waiting for the sweep.
        sum(erasing.erase(self.database, classifier.id, Row.id < log.oldest_kept(classifier)))
        with self.database.read() as session:
            ids = list(log.found(session, classifier, given, Row.id <= end)) if given.search else []
            sampled = traffic.has_random_reviews(session, classifier)
        if given.search:
            written = erasing.erase_ids(self.database, classifier.id, ids)
        else:
            conditions = Row.id <= end, *log.matching(given, labels)
            written = sum(erasing.erase(self.database, classifier.id, *conditions))
        # Random reviews may have set the shares and thresholds, which replicas must hear of.
        with (self.database.change if sampled else self.database.write)(urgent=True) as session:
            locked = session.get(ClassifierRow, classifier.id, with_for_update=True)
            erasing.drop_expired_quotes(session, Job.classifier_id == classifier.id)
            if locked and written:  # Any that began meanwhile.
                erase_copies_of_texts(session, locked, kinds=["topics"])
            if locked and sampled:
                self.follow_evidence(session, locked)
        self.database.empty_journal()
        return waiting + written
