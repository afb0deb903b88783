"""Count each label among a classifier's stored texts, or in a labelled file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handful.core.data.scales import in_order
from handful.core.errors import InputError
from handful.core.learning.counting import gather_checks
from handful.core.messages import Message
from handful.service.classifiers import (
    StoredText,
    Target,
    Version,
    count_checked,
    find,
    labels_of,
    not_ready,
    scale_of,
)
from handful.service.counts.estimates import fill_in
from handful.service.counts.schemas import CountsReply
from handful.service.counts.tallies import Counts, Tally, columns_called
from handful.service.files import Batches, Layout
from handful.service.models import Models
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode, WarningCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ForbiddenError
from handful.service.texts import (
    NON_ANSWER,
    TODAYS_NAMES,
    UNLABELLED,
    PoolInputs,
    ServingVersion,
    added_since_draw,
    outcome,
    text_predictions,
)

FEW_CHECKED, FEW_VALUES = 30, 5


@dataclass(frozen=True)
class Counting:
    database: Database
    models: Models
    batches: Batches

    def stored(
        self, target: Target, caller: Caller, by: Sequence[str], job: str | None
    ) -> CountsReply:
        with self.database.read() as session:
            classifier = find(session, target)
            if (serving := ServingVersion.of(session, classifier)) is None:
                raise not_ready(target.name)
            counts, segments = _tally(session, serving, by, classifier.text_columns or [])
            _check_columns(caller, counts)
            checked = count_checked(session, classifier.id)
            held = PoolInputs.read(session, self.models, classifier) if checked else None
            late = added_since_draw(session, classifier.id)
            own = labels_of(session, classifier.id)
            today, counts.scale = [label.name for label in own], scale_of(classifier, own)
        # An older version may still give a label that has been removed.
        labels = sorted({*today, *counts.whole.labels})
        counts.roll_up(labels)
        notes = [WarningCode.counts_unchecked()]
        if held:
            notes = list(self._estimate(counts, held, segments, late))
        if counts.whole.answered < counts.whole.texts:
            notes.insert(0, WarningCode.counts_incomplete(count=counts.whole.answered))
        if not counts.whole.texts + counts.whole.non_answers:
            notes = [ErrorCode.no_stored_texts(classifier=target.name)]
        return CountsReply.of(counts, labels, serving.version, job, notes)

    def of_file(
        self, caller: Caller, job_id: str, by: Sequence[str], name: str | None
    ) -> CountsReply:
        """Where several classifiers labelled it, `name` chooses one."""
        job, owner = self.batches.finished(caller.tenant, job_id)
        layout, counts = Layout(**job.details), Counts(by)
        (member, start), columns = layout.member(name), layout.columns
        if not member and name not in (None, owner):
            raise InputError(ErrorCode.batch_classifier_required(field="classifier", names=[owner]))
        key, number = (member.id, member.version) if member else (job.classifier_id, job.version)
        places = [columns.index(x[0]) for x in columns_called(by, columns)]
        for _, cells, answer in self.batches.answers(job):
            label, _, abstain = answer[start : start + 3]
            if abstain != "empty":
                given = [label] if isinstance(label, str) else label or []
                given = [] if abstain in UNLABELLED else given
                counts.add([cells[x] if cells[x:] else None for x in places], given, abstain)
        _check_columns(caller, counts)
        with self.database.read() as session:
            version = session.get(Version, (key, number))
        names = job.details.get(TODAYS_NAMES, {})
        known = [names.get(x["name"], x["name"]) for x in version.labels] if version else []
        labels = sorted({*known, *counts.whole.labels})
        counts.scale = list(dict.fromkeys(in_order(known, version.levels))) if version else []
        counts.roll_up(labels)
        return CountsReply.of(counts, labels, number, None, [WarningCode.file_counts_unchecked()])

    def _estimate(
        self,
        counts: Counts,
        held: PoolInputs,
        segments: Mapping[int, Tally],
        late: bool,
    ) -> Iterator[Message]:
        """Fill in the estimates, and yield what to know of them."""
        checked = {
            row: held.labelled[x.digest]
            for row, x in enumerate(held.sample)
            if x.drawn and x.digest in held.labelled and x.id in segments
        }
        if not checked or not held.ready:
            yield WarningCode.counts_unchecked() if held.ready else WarningCode.estimates_pending()
            return
        labels, parts = (
            counts.scale or [x.name for x in held.labels],
            [x for x in counts.segments.values() if x.texts],
        )
        numbers = {part: number for number, part in enumerate(parts or [counts.whole])}
        places = [numbers[segments[x.id]] if x.id in segments else -1 for x in held.sample]
        pool = held.counting_pool(self.models)
        checks = gather_checks(pool, labels, checked, places, len(numbers))
        fill_in(counts, parts, labels, checks, pool.inputs.support.multi_label)
        counts.whole.checked = len(checked)
        for row in checked if parts else ():
            parts[places[row]].checked += 1
        if len(checked) < min(FEW_CHECKED, counts.whole.texts):
            yield WarningCode.estimates_rough(count=len(checked))
        if older := sum(bool(x.later) for x in checked.values()):
            yield WarningCode.checked_before_label(count=older)
        if late:
            yield WarningCode.texts_added_since_check()


def _check_columns(caller: Caller, counts: Counts) -> None:
    """Counts by a column of texts or of addresses would be a listing of it."""
    for place, column in enumerate(() if caller.may("write") else counts.by):
        sizes = Counter[frozenset[str]]()
        for key, segment in counts.segments.items():
            if key[place]:
                sizes[key[place]] += segment.texts + segment.non_answers
        # Blanks and one common value, such as "none", must not hide that the rest all differ.
        rest = sorted(sizes.values())[:-1]
        if len(rest) > sum(rest) / 2 and (len(rest) > FEW_VALUES or max(sizes.values()) < 2):
            raise ForbiddenError(ErrorCode.column_forbidden(field="by", column=column))


def _tally(
    session: Session, serving: ServingVersion, by: Sequence[str], known: Sequence[str]
) -> tuple[Counts, dict[int, Tally]]:
    """Also the segment of each text that is no non-answer, by its id."""
    counts, segments, called = Counts(by), {}, columns_called(by, known)
    columns = [StoredText.id, StoredText.cells] if by else [StoredText.id]
    for row, said, predicted in text_predictions.each(session, serving, *columns):
        cells = [next((row[1][x] for x in names if x in row[1]), None) for names in called]
        answer = outcome(said, predicted, serving.multi_label)
        given, abstain = (answer.given, answer.abstain) if answer else (None, None)
        segment = counts.add(cells, given, abstain, settled=bool(said and not said.later))
        if abstain != NON_ANSWER:
            segments[row[0]] = segment
    return counts, segments
