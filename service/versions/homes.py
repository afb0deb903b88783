"""Erase a person from the test sets, and retire the versions that have learned from them.

A version is first marked as retiring. It serves until its successor is built, and is then deleted.
"""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Literal

import numpy as np
from sqlalchemy import select, update

from handful.core.classifier import codec
from handful.service.classifiers import (
    ClassifierRow,
    Eraser,
    Finding,
    Home,
    Search,
    StoredExample,
    StoredText,
    Version,
    regime_of,
    revise,
)
from handful.service.examples import LabelledText
from handful.service.jobs import Job
from handful.service.platform.database.tables import HIDDEN
from handful.service.versions import test_sets
from handful.service.versions.shares.settings import follow_evidence
from handful.service.versions.tables import StoredTestRow

Verdict = Literal["learned", "unchecked", "clean"]
"""`unchecked` is a version that learned from a text which is gone, and so cannot be searched."""


def _find_test_rows(search: Search) -> Iterator[Finding]:
    texts = select(LabelledText.id, LabelledText.text, LabelledText.text_pair)
    texts = texts.join(StoredTestRow, StoredTestRow.text_id == LabelledText.id)
    for classifier in search.classifiers:
        own = texts.add_columns(StoredTestRow.public_id).filter_by(classifier_id=classifier.id)
        if found := [x for x in search.rows(own) if search.wanted.found_in(*x[1:])]:
            for x in found:
                search.note(x.text, x.text_pair)
            erase = partial(_erase_test_rows, classifier, [x.id for x in found])
            yield Finding("test_rows", len(found), erase, classifier, [x.text for x in found[:3]])


def _erase_test_rows(classifier: ClassifierRow, ids: Collection[int], eraser: Eraser) -> None:
    with eraser.changing(classifier.id) as (session, locked):
        if locked:
            test_sets.remove(session, locked, ids)
            follow_evidence(session, locked)
            test_sets.queue_scoring(session, locked, eraser.settings)
            revise(session, locked)


def _find_versions(search: Search) -> Iterator[Finding]:
    for classifier in (x for x in search.classifiers if not x.name.startswith(HIDDEN)):
        traces, numbers = search.traces[classifier.id], []
        touched = traces.examples or traces.texts or traces.predictions
        for version, verdict in _verdicts(search, classifier):
            spare = not (version.kept or version.number in _in_use(classifier))
            if verdict == "learned" or (
                verdict == "unchecked" and (search.retire_unchecked or (touched and spare))
            ):
                numbers.append(version.number)
            elif verdict == "unchecked":
                search.unchecked.add(classifier.name)
        if numbers:
            search.retiring[classifier.name] = numbers
        if numbers or touched:
            yield Finding("versions", len(numbers), partial(_mark, classifier, numbers), classifier)


def _in_use(classifier: ClassifierRow) -> set[int | None]:
    return {classifier.serving_version, classifier.latest_version}


def _verdicts(search: Search, classifier: ClassifierRow) -> Iterator[tuple[Version, Verdict]]:
    """A text that was removed here may have been found elsewhere, and is known by its digest."""
    traces = search.traces[classifier.id]
    examples, texts = (
        dict(search.rows(select(x.id, x.digest).filter_by(classifier_id=classifier.id)))
        for x in (StoredExample, StoredText)
    )
    of_examples, of_texts = set(examples.values()), set(texts.values())
    their_examples = {*traces.examples.values()} | (search.digests - of_examples)
    their_texts = {*traces.texts.values()} | (search.digests - of_texts)
    reworded = classifier.name not in search.in_definitions  # Or a rebuild would learn it again.
    for (number,) in search.rows(select(Version.number).filter_by(classifier_id=classifier.id)):
        with search.database.read() as session:
            if (version := session.get(Version, (classifier.id, number))) is None:
                continue
            members, sample = {key for key, _ in version.members}, version.text_digests
            taught = _taught(version, examples, members)
        sampled = set(np.frombuffer(sample or b"", "<i8").tolist())
        if (
            version.retiring
            or not members.isdisjoint(traces.examples)
            or (taught or set()) & their_examples
            or (traces.texts if sample is None else sampled & their_texts)
            or (reworded and search.wanted.within(_words(version)))
        ):
            yield version, "learned"
        else:
            known = taught is not None and taught <= of_examples and sampled <= of_texts
            known &= sample is not None or not _may_have_read_texts(version, classifier)
            yield version, "clean" if known else "unchecked"


def _may_have_read_texts(version: Version, classifier: ClassifierRow) -> bool:
    regime = regime_of(version)
    return regime.texts if regime else classifier.text_count > 0


def _taught(version: Version, examples: dict[int, int], members: set[int]) -> set[int] | None:
    """The digests of its examples. None if some are gone, and its weights are too old to say."""
    # Weights that were sent may know more than the examples that came with them.
    if members <= examples.keys() and (version.text_digests is not None or version.format == 1):
        return {examples[key] for key in members}
    memory = codec.from_bytes(version.weights).memory
    return set(memory.digests.tolist()) if memory else None


def _words(version: Version) -> list[object]:
    """All that it holds in words."""
    labels = [(x["name"], x["description"]) for x in version.labels]
    fields = version.options.get("fields")
    return [labels, [*(version.parents or ()), *(fields or ())], version.warnings]


def _mark(classifier: ClassifierRow, numbers: Collection[int], eraser: Eraser) -> None:
    with eraser.changing(classifier.id) as (session, locked):
        if locked is None:
            return
        own = update(Version).filter_by(classifier_id=locked.id, retiring=False)
        marking = own.where(Version.number.in_(numbers)).values(retiring=True)
        new = session.scalars(marking.returning(Version.number)).all()
        # Those that were marked before have had their build asked for, though it may have ended.
        if _in_use(locked) & {*(new if session.get_one(Job, locked.job).active else numbers)}:
            eraser.rebuild(session, locked, classifier)
        else:  # One may have begun before a text of theirs was removed.
            eraser.stop_older_builds(session, locked)


TEST_SETS = Home(("test_rows",), _find_test_rows)
VERSIONS = Home(("versions",), _find_versions)
