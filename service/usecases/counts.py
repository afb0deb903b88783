"""Count each label among a classifier's stored texts, or in a labelled file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.core.data.tables.cells import tidy
from handful.service.domain.counts import Counts, CountsRecord, check_column
from handful.service.domain.target import Target, not_ready
from handful.service.errors import NotReadyError
from handful.service.serving.models import Models
from handful.service.serving.pools import Holdings
from handful.service.storage import file_parts, text_answers, texts
from handful.service.storage.classifiers import find
from handful.service.storage.database import Database
from handful.service.storage.tables import Version
from handful.service.storage.text_answers import Answering
from handful.service.storage.text_tables import StoredText
from handful.service.usecases.batches import Batches

FEW_CHECKED, LEAST_IN_A_SEGMENT = 30, 5
UNCHECKED = (
    "No text has been checked, so these are only counts of predictions, which can be far from the "
    "truth. Label the suggestions that are drawn at random to get corrected estimates."
)
OF_A_FILE = (
    "No text of this file has been checked, so these are only counts of predictions, which can be "
    "far from the truth. For corrected estimates, store its texts and label some suggestions."
)
ADDED_SINCE = (
    "Some texts were added after the checked ones were drawn, so the estimates hold only if they "
    "are like the earlier ones. The next random suggestions are drawn from them."
)


@dataclass(frozen=True)
class Counting:
    database: Database
    models: Models
    batches: Batches

    def stored(self, target: Target, by: str | None, job: str | None) -> CountsRecord:
        with self.database.read() as session:
            classifier = find(session, target)
            if (answering := Answering.of(session, classifier)) is None:
                raise not_ready(target.name)
            check_column(by, classifier.text_columns or [])
            counts, segments = _tally(session, answering, by)
            checked = texts.count_checked(session, classifier.id)
            held = Holdings.read(session, self.models, classifier) if checked else None
            late = texts.added_since_draw(session, classifier.id)
        notes = list(self._estimate(counts, held, segments, late)) if held else [UNCHECKED]
        if counts.whole.answered < counts.whole.texts:
            notes.insert(0, f"Only {counts.whole.answered:,} texts have been predicted so far.")
        if not counts.whole.texts:
            notes = [
                f"No texts are stored. Add some with POST /v1/classifiers/{target.name}/texts."
            ]
        labels = sorted({*answering.labels, *counts.whole.estimates})
        return CountsRecord(counts, labels, answering.version, job, notes)

    def of_file(self, tenant: str, job_id: str, by: str | None) -> CountsRecord:
        job, _ = self.batches.finished(tenant, job_id)
        columns, counts = file_parts.Layout(**job.details).columns, Counts(by)
        check_column(by, columns)
        place = len(columns) if by is None else columns.index(by)
        for _, cells, (label, _, abstain, *_) in self.batches.answers(job):
            if abstain != "empty":
                given = [label] if isinstance(label, str) else label or []
                counts.add(cells[place] if cells[place:] else None, given, bool(abstain))
        with self.database.read() as session:
            version = session.get(Version, (job.classifier_id, job.version))
        known = [label["name"] for label in version.labels] if version else []
        labels = sorted({*known, *counts.whole.predicted})
        return CountsRecord(counts, labels, job.version, None, [OF_A_FILE])

    def _estimate(
        self, counts: Counts, held: Holdings, segments: Mapping[int, str], late: bool
    ) -> Iterator[str]:
        """Fill in the estimates, and yield what to know of them."""
        try:
            held.check_embedded()
        except NotReadyError:
            yield "The estimates will follow once the texts have been read."
            return
        pool, rows = held.pool(self.models, held.sample), dict(enumerate(held.sample))
        checked = {
            row: held.labelled[x.digest]
            for row, x in rows.items()
            if x.drawn and x.digest in held.labelled
        }
        parts = [(counts.whole, list(rows))]
        for value, tally in counts.segments.items():
            parts.append((tally, [row for row, x in rows.items() if segments[x.id] == value]))
        for tally, own in parts:
            tally.checked = sum(row in checked for row in own)
            enough = tally is counts.whole or tally.checked >= min(LEAST_IN_A_SEGMENT, tally.texts)
            if enough and (found := pool.shares(checked, own, tally.texts)):
                tally.estimates = dict(zip(pool.labels, found, strict=True))
        if counts.whole.checked < min(FEW_CHECKED, counts.whole.texts):
            yield f"With {counts.whole.checked} checked, the estimates are rough. Label more."
        if late:
            yield ADDED_SINCE


def _tally(session: Session, answering: Answering, by: str | None) -> tuple[Counts, dict[int, str]]:
    """Also each text's segment, by its id."""
    counts, segments = Counts(by), {}
    columns = [] if by is None else [StoredText.cells]
    for (row, *cells), answer in text_answers.each(session, answering, StoredText.id, *columns):
        value = tidy(cells[0].get(by)) if cells else ""
        counts.add(value, answer.given if answer else None, bool(answer and answer.abstain))
        if cells:
            segments[row] = value
    return counts, segments
