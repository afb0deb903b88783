"""Erase a person from what a classifier has kept of earlier definitions, files and builds.

Today's definition is its owner's to change, so it is only reported.
"""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from handful.service.classifiers import (
    ClassifierRow,
    Eraser,
    Finding,
    FormerLabel,
    Home,
    Labels,
    Search,
)
from handful.service.definitions import removal
from handful.service.jobs import WITH_RESULTS, Job
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import HIDDEN
from handful.service.platform.database.wanted import Wanted


def _find(search: Search) -> Iterator[Finding]:
    wanted = search.wanted
    for classifier in search.classifiers:
        with search.database.read() as session:
            labels = Labels.read(session, classifier.id)
        words = [
            [classifier.name, classifier.question and classifier.question["asked"]],
            [classifier.text_columns, list(classifier.options.get("fields") or ())],
            [(x.name, x.description) for x in labels.live],
        ]
        if not classifier.name.startswith(HIDDEN) and wanted.within(words):
            search.in_definitions.add(classifier.name)
        former = [key for key, x in _retired(labels).items() if wanted.within(x.name)]
        remembered = [*classifier.notes, list((classifier.read_columns or {}).values())]
        if count := len(former) + sum(map(wanted.within, remembered)):
            yield Finding("other", count, partial(_forget, wanted, classifier), classifier)
    for job in search.jobs(Job.kind.not_in([*WITH_RESULTS, "erasure"]), Job.error.is_not(None)):
        if wanted.within(job.error):
            yield Finding("other", 1, partial(_forget_error, job))


def _retired(labels: Labels) -> dict[int, FormerLabel]:
    """Without the parents of today's labels, which are stored in the same way."""
    parents = set(labels.node_ids.values())
    return {key: x for key, x in labels.former.items() if key not in parents}


def _forget(wanted: Wanted, classifier: ClassifierRow, eraser: Eraser) -> None:
    with eraser.changing(classifier.id) as (session, locked):
        if locked is None:
            return
        for key, label in _retired(Labels.read(session, locked.id)).items():
            if wanted.within(label.name):
                label.name = f"#{key}"
        locked.notes = [x for x in locked.notes if not wanted.within(x)]
        if wanted.within(list((locked.read_columns or {}).values())):
            locked.read_columns = None


def _forget_error(job: Job, eraser: Eraser) -> None:
    with eraser.changing(job.classifier_id) as (session, _):
        if locked := session.scalar(select(Job).filter_by(id=job.id).with_for_update()):
            locked.error = ErrorCode.error_erased()


def _finish_deletions(search: Search, eraser: Eraser) -> None:
    sum(removal.purge_tenant(search.database, search.tenant))
    search.begin()


DEFINITIONS = Home(("classifiers", "labels", "former_labels", "jobs"), _find, _finish_deletions)
