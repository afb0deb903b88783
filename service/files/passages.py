"""Store the passages that one classifier has found as the texts of another, to be counted there."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from handful.core.errors import InputError
from handful.service.classifiers import ClassifierReply, StoredText, Target, find, own_texts
from handful.service.files.actions import Batches
from handful.service.files.layout import Layout
from handful.service.jobs import OF_STORED_TEXTS, Job
from handful.service.platform.codes import ErrorCode
from handful.service.texts import UNLABELLED, NewText, Texts


@dataclass(frozen=True)
class FoundPassages:
    """A text for each label of each row, with the row's other columns, and that label in the
    column `source`. It can be read more than once."""

    batches: Batches
    job: Job
    source: str

    @property
    def prefix(self) -> str:
        """Of the ids, by which a later run finds the passages that it outdates."""
        return passage_prefix(str(self.job.classifier_id))

    def __iter__(self) -> Iterator[NewText]:
        layout, stored = Layout(**self.job.details), self.job.details.get(OF_STORED_TEXTS)
        # A download's last column marks the answers that a person confirmed.
        names = layout.columns[:-1] if stored else layout.columns
        for row, answer in self.batches.rows(self.job):
            text, own = row[0], zip(names, row[2], strict=False)
            others = {name: x for name, x in own if x != text and name != self.source}
            for label, passage in _passages(layout, answer):
                yield NewText.model_construct(
                    text=passage,
                    text_pair=None,
                    id=passage_id(str(self.job.classifier_id), source_of(row, bool(stored)), label),
                    columns=others | {self.source: label},
                    drawn=False,
                )


@dataclass(frozen=True)
class PassageTexts:
    batches: Batches
    texts: Texts

    def store(self, target: Target, job_id: str) -> tuple[ClassifierReply, int]:
        """They replace all that came from that classifier before. It returns their number."""
        job, source = self.batches.finished(target.tenant, job_id)
        layout = Layout(**job.details)
        if layout.classifiers or not layout.quoted or source == target.name:
            raise InputError(ErrorCode.job_without_passages(field="job"))
        found = FoundPassages(self.batches, job, source)
        if not (ids := {x.id for x in found}):
            raise InputError(ErrorCode.no_passages_found(field="job", classifier=source))
        reply, _ = self.texts.add(target, found)
        with self.batches.database.read() as session:
            own = select(StoredText.public_id).where(own_texts(find(session, target).id))
            earlier = session.scalars(own.where(StoredText.public_id.startswith(found.prefix)))
            outdated = set(earlier) - ids
        if outdated:
            reply, _ = self.texts.remove(Target(target.tenant, target.name), outdated)
        return reply, len(ids)


def _passages(layout: Layout, answer: list[Any]) -> list[tuple[str, str]]:
    """Each label of a labelled row, with its passage."""
    labels = layout.quoted if layout.multi_label else answer[:1]
    pairs = zip(labels, answer[-len(labels) :], strict=True)
    return [(label, passage) for label, passage in pairs if passage and answer[2] not in UNLABELLED]


def source_of(row: list[Any], stored: bool) -> object:
    """A stored text has an id. A file's row has only its place and its text."""
    text, _, cells, number, *_ = row
    return cells[0] if stored else (number, text)


def passage_prefix(classifier_id: str) -> str:
    return f"passage-{_short_hash(classifier_id)}-"


def passage_id(classifier_id: str, source: object, label: str) -> str:
    return passage_prefix(classifier_id) + _short_hash(ascii((source, label)))


def _short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
