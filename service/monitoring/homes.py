"""Erase a person from the log, and from the entries that replicas have yet to write."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import select

from handful.service.classifiers import ClassifierRow, Eraser, Finding, Home, Search, teacher_of
from handful.service.jobs import erase_copies_of_texts
from handful.service.monitoring import erasing, writer
from handful.service.monitoring.entries import first_id
from handful.service.monitoring.pending_erasures import PendingErasure
from handful.service.monitoring.reviews import FollowEvidence
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.platform.database.tables import new_id, now
from handful.service.platform.settings import Settings

TEACHERS_MARGIN = timedelta(seconds=30)


def log_home(follow_evidence: FollowEvidence) -> Home:
    tables = "predictions", "tallies", "log_erasures"
    return Home(tables, partial(_find, follow_evidence), _shut_out_waiting)


def _await_writers(search: Search) -> None:
    """An entry that has been written is counted, and leads to its copies."""
    if any(x.log_share is not None for x in search.classifiers):
        search.await_writes(2 * writer.WRITE_SECONDS)


def _shut_out_waiting(search: Search, eraser: Eraser) -> None:
    _await_writers(search)
    for classifier in (x for x in search.classifiers if x.log_share is not None or x.teacher):
        with eraser.changing(classifier.id) as (session, locked):
            if locked:
                until = now() + _teachers_wait(locked, eraser.settings)
                key = first_id(until) + "f" * 16 + new_id()
                session.add(PendingErasure(locked.id, key, wanted=search.wanted).as_row())


def _teachers_wait(classifier: ClassifierRow, settings: Settings) -> timedelta:
    """A prediction that waits for a teacher is learned from and logged only afterwards."""
    if (setting := teacher_of(classifier)) is None:
        return timedelta()
    teacher = settings.teachers.get(setting.name)
    return timedelta(seconds=teacher.timeout_seconds if teacher else 0) + TEACHERS_MARGIN


def _find(follow_evidence: FollowEvidence, search: Search) -> Iterator[Finding]:
    _await_writers(search)
    for classifier in search.classifiers:
        traces, texts = search.traces[classifier.id], list[str]()
        own = select(Row.id, Row.text, Row.text_pair, Row.input_id)
        for key, text, pair, input_id in search.rows(own.filter_by(classifier_id=classifier.id)):
            if search.wanted.found_in(text, pair, input_id) or search.wanted.found_in("", "", key):
                traces.predictions.add(key)
                if text:
                    traces.logged.add(search.note(text, pair))
                    texts += [text] * (len(texts) < 3)
        if ids := sorted(traces.predictions):
            erase = partial(_erase, follow_evidence, classifier, ids)
            yield Finding("predictions", len(ids), erase, classifier, texts)


def _erase(
    follow_evidence: FollowEvidence, classifier: ClassifierRow, ids: Sequence[str], eraser: Eraser
) -> None:
    erasing.erase_ids(eraser.database, classifier.id, ids)
    with eraser.changing(classifier.id) as (session, locked):
        if locked:
            erase_copies_of_texts(session, locked, kinds=["topics"])  # Any that began meanwhile.
            follow_evidence(session, locked)
