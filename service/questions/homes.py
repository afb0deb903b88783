"""Erase a person from the list of repeated questions."""

from collections.abc import Collection, Iterator
from functools import partial

from sqlalchemy import delete, select

from handful.service.classifiers import Eraser, Finding, Home, Search
from handful.service.questions import follow_up
from handful.service.questions.tables import AskedQuestion, QuestionList


def _find(search: Search) -> Iterator[Finding]:
    with search.database.read() as session:
        if session.get(QuestionList, search.tenant) is None:
            return
    search.await_writes(1.5 * follow_up.WRITE_SECONDS)
    own = select(AskedQuestion.digest, AskedQuestion.question).filter_by(tenant=search.tenant)
    rows = list(search.rows(own))
    theirs = {digest for digest, question in rows if search.wanted.within(question)}
    # One that was asked once has only its digest, and may have quoted anyone.
    if digests := theirs | {digest for digest, question in rows if question is None}:
        yield Finding("questions", len(theirs), partial(_erase, search.tenant, digests))


def _erase(tenant: str, digests: Collection[str], eraser: Eraser) -> None:
    with eraser.database.step(urgent=True) as session:  # The list is short.
        session.get(QuestionList, tenant, with_for_update=True)
        own = delete(AskedQuestion).filter_by(tenant=tenant)
        session.execute(own.where(AskedQuestion.digest.in_(digests)))


QUESTIONS = Home(("asked_questions",), _find)
