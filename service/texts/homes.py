"""Erase a person from the stored texts. Their vectors, answers and scores go with their rows."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, select

from handful.service.classifiers import (
    ClassifierRow,
    Eraser,
    Finding,
    Home,
    Search,
    StoredText,
    own_texts,
)
from handful.service.jobs import PausedError, erase_copies_of_texts
from handful.service.platform.database import bulk
from handful.service.platform.errors import ConflictError, NotReadyError
from handful.service.texts.tables import UndoStep
from handful.service.texts.text_changes import changing_texts


def find_stored(
    search: Search,
    classifier: ClassifierRow,
    is_theirs: Callable[[Any], bool],
    *conditions: ColumnElement[bool],
) -> Iterator[Finding]:
    """Among those not yet found, and with those that an unfinished change has left hidden."""
    traces, row, ids, texts = search.traces[classifier.id], StoredText, [], list[str]()
    own = select(row.id, row.public_id, row.text, row.text_pair, row.cells)
    for x in search.rows(own.filter_by(classifier_id=classifier.id).where(*conditions)):
        if x.id not in traces.texts and is_theirs(x):
            traces.texts[x.id] = search.note(x.text, x.text_pair)
            traces.quoted.add(x.public_id)
            ids.append(x.id)
            texts += [x.text] * (len(texts) < 3)
    if ids:
        yield Finding("texts", len(ids), partial(_erase, classifier, ids), classifier, texts)


def _find(search: Search) -> Iterator[Finding]:
    for classifier in search.classifiers:
        logged = search.traces[classifier.id].predictions
        yield from find_stored(search, classifier, partial(_is_theirs, search, logged))
        # A step keeps the description of a label that an undo would bring back.
        steps = select(UndoStep.id, UndoStep.before).filter_by(classifier_id=classifier.id)
        described = [
            key
            for key, before in search.rows(steps)
            if search.wanted.within([x["description"] for x in before.get("labels", {}).values()])
        ]
        if described:
            yield Finding("other", len(described), partial(_forget_steps, described), classifier)


def _is_theirs(search: Search, logged: Collection[str], x: Any) -> bool:
    return x.public_id in logged or search.wanted.found_in(
        x.text, x.text_pair, x.public_id, x.cells
    )


def _erase(classifier: ClassifierRow, ids: Collection[int], eraser: Eraser) -> None:
    try:
        with changing_texts(eraser.database, classifier) as change:  # It deletes the hidden ones.
            with eraser.database.read() as session:
                visible = own_texts(classifier.id) & bulk.among(session, StoredText.id, ids)
                left = session.scalars(select(StoredText.id).where(visible)).all()
            change.remove(left)
            with eraser.changing(classifier.id) as (session, locked):
                if locked and left:
                    change.publish(session, locked)
                    erase_copies_of_texts(session, locked)
                    eraser.rebuild(session, locked, classifier)
    except (ConflictError, NotReadyError) as error:  # They have changed hands, so look again.
        raise PausedError from error


def _forget_steps(ids: Collection[int], eraser: Eraser) -> None:
    bulk.delete_keys(eraser.database, UndoStep.id, ids)


STORED_TEXTS = Home(
    ("texts", "text_vectors", "text_answers", "text_scores", "skips", "undo_steps"), _find
)
