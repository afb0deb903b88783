"""Make a batch of a classifier's stored texts, so that they download as a labelled file does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from handful.core.data.tables.hints import NO_PAIR, ReadColumns, name_key
from handful.core.data.tables.results.cells import count_guarded
from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.core.options import Options, plan_for
from handful.service.classifiers import (
    StoredText,
    Target,
    Version,
    find,
    lock,
    not_ready,
    own_texts,
)
from handful.service.files.actions import check_scores
from handful.service.files.jobs import announce_end
from handful.service.files.layout import Layout
from handful.service.files.schemas import BatchOptions
from handful.service.jobs import (
    OF_STORED_TEXTS,
    Deliver,
    JobReply,
    check_stored_results,
    describe_job,
    finish,
    job_files,
    queue,
)
from handful.service.models import Models
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError
from handful.service.platform.settings import Settings
from handful.service.texts import TODAYS_NAMES, ServingVersion, outcome, text_predictions
from handful.service.uploads import Spool, in_parts, pack


@dataclass(frozen=True)
class TextDownloads:
    database: Database
    models: Models
    settings: Settings
    deliver: Deliver

    def start(self, target: Target, options: BatchOptions) -> JobReply:
        """Predictions that are current are taken over, and the job makes the rest."""
        with closing(Spool()) as spool:
            with self.database.read() as session:
                classifier = find(session, target)
                if (serving := ServingVersion.of(session, classifier)) is None:
                    raise not_ready(target.name)
                if not (total := classifier.text_count):
                    raise InputError(ErrorCode.no_stored_texts(classifier=target.name))
                version = session.get_one(Version, (classifier.id, serving.version))
                labels = sorted({serving.names[x["name"]] for x in version.labels})
                scored, quoted = labels * options.scores, labels * options.passages
                check_scores(total, len(scored) + serving.multi_label * len(quoted))
                cut, ordered = self._cut(version), bool(version.levels)
                paired = exists().where(own_texts(classifier.id), StoredText.text_pair.is_not(None))
                own = 3 if session.scalar(select(paired)) else 2
                others = classifier.text_columns or []
                columns = _columns(ReadColumns(**classifier.read_columns or {}), own, others)
                firsts, done, guarded = [0], 0, count_guarded(columns, ",")
                for rows in in_parts(_rows(session, serving, own, others)):
                    known = [x.cells(options.empty_on_abstain) for row in rows if (x := row.pop())]
                    if scored or quoted or ordered or done < firsts[-1] or len(known) < len(rows):
                        known = []
                    if known:
                        marks = cut([Text(*row[:2]) for row in rows])
                        known = [[*x, mark] for x, mark in zip(known, marks, strict=True)]
                    guarded += sum(count_guarded(cells, ",") for _, _, cells, *_ in rows)
                    guarded += count_guarded((label for label, *_ in known), ",")
                    spool.add(pack(rows))
                    spool.add(pack(known) if known else b"")
                    firsts.append(firsts[-1] + len(rows))
                    done += len(known)
            spooled = iter(spool)
            parts = (
                {"first_row": x, "rows": next(spooled), "answers": next(spooled) or None}
                for x in firsts[:-1]
            )
            layout = Layout.of(
                serving.rules,
                columns=columns,
                delimiter=",",
                multi_label=serving.multi_label,
                warnings=[],
                scored=scored,
                ordered=ordered,
                quoted=quoted,
                empty_on_abstain=options.empty_on_abstain,
                blank_rows=0,
                guarded_cells=guarded,
                workbook=None,
            )
            details = layout.model_dump() | {OF_STORED_TEXTS: True, TODAYS_NAMES: serving.names}
            with (
                job_files.staging(self.database, target.tenant, parts) as staged,
                self.database.write() as session,
            ):
                now = lock(session, target)
                if (now.id, now.content_revision) != (classifier.id, classifier.content_revision):
                    raise ConflictError(ErrorCode.classifier_changed())
                check_stored_results(session, target.tenant, self.settings)
                job = queue(session, now, self.settings, "batch", staged, details=details)
                job.version, job.done, job.total = serving.version, done, total
                audit.record(session, now, "texts.downloaded", job=job.id, texts=total)
                if done == total:
                    finish(job, "succeeded")
                    announce_end(session, job, self.settings)
        self.deliver(job.id)
        return describe_job(job, now.name, self.settings)

    def _cut(self, version: Version) -> Callable[[Sequence[Text]], list[bool]]:
        """Tells which texts the version does not read to their ends. No stored prediction says."""
        model = self.models.by_hash(version.checkpoint)
        return partial(plan_for(model, Options(**version.options), {}).truncates, model)


def _columns(read: ReadColumns, own: int, others: Sequence[str]) -> list[str]:
    """The first `own` of the id, the text and the second text, under the names that they were
    uploaded with; then the user's other columns, and the mark of a person's answer."""
    text = read.text[0] if len(read.text) == 1 else "text"
    pair = read.pair if read.pair and read.pair != NO_PAIR else "text_pair"
    taken, names = set(map(name_key, others)), []
    for name in (*("id", text, pair)[:own], "confirmed"):
        while name_key(name) in taken:
            name = f"stored_{name}"
        taken.add(name_key(name))
        names.append(name)
    return [*names[:-1], *others, names[-1]]


def _rows(
    session: Session, serving: ServingVersion, own: int, others: Sequence[str]
) -> Iterator[list[Any]]:
    """A batch's rows, each followed by any person's answer, and then by what it counts as."""
    columns = StoredText.public_id, StoredText.text, StoredText.text_pair, StoredText.cells
    found = text_predictions.each(session, serving, *columns)
    for number, (row, said, predicted) in enumerate(found, 1):
        # A prediction may yet add a label that is later than a person's answer.
        answer = predicted and outcome(said, predicted, serving.multi_label)
        cells = [*row[:own], *map(row[3].get, others), "yes" if said else None]
        yield [row[1], row[2], cells, number, said, answer]
