"""Erase a teacher's answers to a person's texts, which it keeps by their digests."""

from collections.abc import Collection, Iterator
from functools import partial

from handful.service.classifiers import Eraser, Finding, Home, Search
from handful.service.platform.database import bulk
from handful.service.teachers.tables import TeacherAnswer


def _find(search: Search) -> Iterator[Finding]:
    for classifier in search.classifiers:
        if ids := search.by_digest(TeacherAnswer, classifier):
            yield Finding("teacher_answers", sum(ids.values()), partial(_erase, ids), classifier)


def _erase(ids: Collection[int], eraser: Eraser) -> None:
    bulk.delete_keys(eraser.database, TeacherAnswer.id, ids)


TEACHER_ANSWERS = Home(("teacher_answers",), _find)
