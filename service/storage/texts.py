"""A classifier's unlabelled texts. Writers hold the classifier's lock."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from handful.core.data.ranking import made_up_id, rank
from handful.core.data.tables.cells import check_width
from handful.core.data.tokens import Text, digest
from handful.service.domain.commands import NewText
from handful.service.errors import NotFoundError
from handful.service.storage.tables import Classifier, ExampleLabel, StoredExample
from handful.service.storage.text_tables import SAME_TEXT, StoredText

Item = TypeVar("Item")

ROWS_AT_ONCE = 500
LABELLED = exists().where(SAME_TEXT).correlate(StoredText)


def in_chunks(items: Iterable[Item], size: int = ROWS_AT_ONCE) -> Iterator[list[Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def add(session: Session, classifier: Classifier, new: Iterable[NewText], *, append: bool) -> int:
    """A text replaces the stored one that has its id. One without gets its digest and its number
    among its copies, which with `append` include those already stored.

    Returns how many were added although a copy had been stored before.
    """
    own = select(StoredText.public_id, StoredText.digest).filter_by(classifier_id=classifier.id)
    stored = dict(session.execute(own).all())
    known, copies, repeats = set(stored.values()), Counter[int](), 0
    columns = dict.fromkeys(classifier.text_columns or ())

    def made_up(key: int) -> str:
        while True:
            copies[key] += 1
            if (found := made_up_id(key, copies[key])) not in stored or not append:
                return found

    for chunk in in_chunks(new):
        rows = {}
        for text in chunk:
            key = digest(Text(text.text, text.text_pair))
            public_id = text.id or made_up(key)
            rows[public_id] = _row(classifier, text, public_id, key)
            repeats += key in known and public_id not in stored
            columns.update(dict.fromkeys(text.columns))
        check_width("texts: with those already stored, the table", len(columns))
        if taken := [x for x in rows if x in stored]:
            _make_way(session, classifier, rows, taken)
        if rows:
            session.connection().execute(insert(StoredText), list(rows.values()))
        stored.update((public_id, row["digest"]) for public_id, row in rows.items())
    classifier.text_columns = list(columns)
    return repeats


def _row(classifier: Classifier, text: NewText, public_id: str, key: int) -> dict[str, Any]:
    return {
        "classifier_id": classifier.id,
        "public_id": public_id,
        "digest": key,
        "rank": rank(key, public_id),
        "drawn": text.drawn,
        "skipped": False,
        "cells": dict(text.columns),
        "text": text.text,
        "text_pair": text.text_pair or None,
    }


def _make_way(
    session: Session, classifier: Classifier, rows: dict[str, dict[str, Any]], taken: Sequence[str]
) -> None:
    """A text that is sent again unchanged leaves `rows`. It keeps its vector and its marks, and its
    columns unless it comes with any."""
    for old in find(session, classifier, taken).values():
        row = rows[old.public_id]
        if (old.text, old.text_pair) == (row["text"], row["text_pair"]):
            old.cells, old.drawn = row["cells"] or old.cells, old.drawn or row["drawn"]
            del rows[old.public_id]
        else:
            session.delete(old)
    session.flush()


def find(session: Session, classifier: Classifier, ids: Collection[str]) -> dict[str, StoredText]:
    """By public id. All must be there."""
    own = select(StoredText).filter_by(classifier_id=classifier.id)
    found = {
        text.public_id: text
        for chunk in in_chunks(ids)
        for text in session.scalars(own.where(StoredText.public_id.in_(chunk)))
    }
    if missing := next((key for key in ids if key not in found), None):
        raise NotFoundError(
            f"There is no stored text {missing[:60]!r}. "
            f"GET /v1/classifiers/{classifier.name}/texts lists them."
        )
    return found


def by_id(session: Session, ids: Sequence[int]) -> list[StoredText]:
    """Those that are still there, in this order."""
    found = {
        text.id: text
        for chunk in in_chunks(ids)
        for text in session.scalars(select(StoredText).where(StoredText.id.in_(chunk)))
    }
    return [found[key] for key in ids if key in found]


def remove(session: Session, classifier: Classifier, ids: Collection[str] | None) -> None:
    """None stands for all."""
    if ids is None:
        session.execute(delete(StoredText).filter_by(classifier_id=classifier.id))
    for text in find(session, classifier, ids or ()).values():
        session.delete(text)
    session.flush()
    if not count(session, classifier.id):
        classifier.text_columns = None


def set_skipped(session: Session, text: StoredText, skipped: bool) -> None:
    """Of its copies too, or they would be suggested in its place."""
    copies = update(StoredText).filter_by(classifier_id=text.classifier_id, digest=text.digest)
    changed = copies.filter_by(skipped=not skipped).values(skipped=skipped)
    session.execute(changed.execution_options(synchronize_session=False))


def draw(session: Session, classifier_id: str, up_to: int) -> None:
    """Every text up to that rank, labelled or not, or those left out would skew the sample."""
    fresh = update(StoredText).filter_by(classifier_id=classifier_id, drawn=False)
    session.execute(fresh.where(StoredText.rank <= up_to).values(drawn=True))


def count(session: Session, classifier_id: str) -> int:
    own = select(func.count()).where(StoredText.classifier_id == classifier_id)
    return session.execute(own).scalar_one()


def totals(session: Session, ids: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """The stored and the checked texts, by classifier."""
    owner = StoredText.classifier_id
    stored = select(owner, func.count()).where(owner.in_(ids)).group_by(owner)
    checked = stored.filter_by(drawn=True).where(LABELLED)
    return dict(session.execute(stored).all()), dict(session.execute(checked).all())


def checked_by_label(session: Session, classifier_id: str) -> dict[int, int]:
    """How many checked texts each label has, by its id. A text's latest example speaks for it."""
    latest = select(StoredExample.id).where(SAME_TEXT).correlate(StoredText)
    latest = latest.order_by(StoredExample.revision.desc(), StoredExample.id.desc()).limit(1)
    query = (
        select(ExampleLabel.label_id, func.count())
        .select_from(StoredText)
        .filter_by(classifier_id=classifier_id, drawn=True)
        .join(ExampleLabel, ExampleLabel.example_id == latest.scalar_subquery())
    )
    return dict(session.execute(query.group_by(ExampleLabel.label_id)).all())


def added_since_draw(session: Session, classifier_id: str) -> bool:
    """Whether some texts came too late to have been drawn with the others."""
    own = StoredText.classifier_id == classifier_id
    ranks = session.scalars(select(StoredText.rank).where(own).filter_by(drawn=True))
    if (reached := max(ranks, default=None)) is None:
        return False
    passed_over = exists().where(own, StoredText.rank < reached, ~StoredText.drawn)
    return bool(session.scalar(select(passed_over)))
