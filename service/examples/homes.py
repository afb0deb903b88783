"""Erase a person from the examples. Their embeddings and scores go with their rows."""

from collections.abc import Collection, Iterator
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import (
    ClassifierRow,
    Eraser,
    Finding,
    Home,
    Search,
    StoredExample,
    StoredText,
    labels,
    labels_of,
)
from handful.service.examples import edits, labelled_texts
from handful.service.examples.store import TEXTS
from handful.service.examples.tables import LabelledText, SuggestedText, UnusedText
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import now


def _find(search: Search) -> Iterator[Finding]:
    unused = select(LabelledText.id, LabelledText.text, LabelledText.text_pair).join(UnusedText)
    rows = search.rows(unused.where(UnusedText.tenant == search.tenant))
    if ids := [key for key, text, pair in rows if search.wanted.found_in(text, pair, None)]:
        yield Finding("other", len(ids), partial(_expire, ids))
    for classifier in search.classifiers:
        yield from _find_examples(search, classifier)
    for classifier in search.classifiers:
        if suggested := search.by_digest(SuggestedText, classifier):
            erase = partial(_forget_suggested, suggested)
            yield Finding("other", sum(suggested.values()), erase, classifier)


def _find_examples(search: Search, classifier: ClassifierRow) -> Iterator[Finding]:
    traces, texts, row = search.traces[classifier.id], list[str](), StoredExample
    # An example speaks for every stored copy of its text, so it stays for anyone else's.
    stored = set(traces.texts.values())
    copies = select(StoredText.id, StoredText.digest).filter_by(classifier_id=classifier.id)
    others = {x for key, x in search.rows(copies) if key not in traces.texts} if stored else set()
    own = TEXTS.add_columns(row.public_id, row.digest, row.source)
    for x in search.rows(own.where(row.classifier_id == classifier.id)):
        logged = x.digest in traces.logged
        # A caller may happen to send the very words of a definition's example.
        made_from_stored = x.digest in stored and not (logged and x.source == "definition")
        if (
            x.public_id in traces.predictions
            or (made_from_stored and x.digest not in others)
            or (logged and x.source == "teacher")
            or search.wanted.found_in(x.text, x.text_pair, x.public_id)
        ):
            traces.examples[x.id] = search.note(x.text, x.text_pair)
            texts += [x.text] * (len(texts) < 3)
    if ids := list(traces.examples):
        yield Finding("examples", len(ids), partial(_erase, classifier, ids), classifier, texts)


def _erase(classifier: ClassifierRow, ids: Collection[int], eraser: Eraser) -> None:
    for step in bulk.in_chunks(ids, bulk.STEP_ROWS):
        with eraser.changing(classifier.id) as (session, locked):
            if locked:
                edits.remove_ids(session, locked, step)
                _drop_unused_labels(session, locked)
                eraser.rebuild(session, locked, classifier)


def _drop_unused_labels(session: Session, classifier: ClassifierRow) -> None:
    """As after any removal, unless too few would be left. They then teach by their names."""
    own = labels_of(session, classifier.id)
    taught = labels.taught(session, classifier.id)
    if sum(x.declared or x.id in taught for x in own) < 2:
        for label in (x for x in own if x.id not in taught):
            label.declared = True
        session.flush()
    labels.drop_unused(session, classifier.id)


def _expire(ids: Collection[int], eraser: Eraser) -> None:
    """Texts that a request has written ahead. If it still lives, it writes them again."""
    for step in bulk.in_chunks(ids):
        with eraser.database.step(urgent=True) as session:
            session.execute(
                update(UnusedText).where(UnusedText.id.in_(step)).values(expires_at=now())
            )
    sum(labelled_texts.purge(eraser.database, eraser.attempt.claim.tenant))


def _forget_suggested(ids: Collection[int], eraser: Eraser) -> None:
    bulk.delete_keys(eraser.database, SuggestedText.id, ids)


EXAMPLES = Home(
    (
        "examples",
        "example_labels",
        "example_scores",
        "labelled_texts",
        "unused_texts",
        "embeddings",
        "suggested_texts",
    ),
    _find,
)
