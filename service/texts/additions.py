"""Work out what some new texts would add to a classifier's, before any is written."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.data.examples import spelling_key
from handful.core.data.ranking import made_up_id, rank
from handful.core.data.tables.cells import check_width, tidy
from handful.core.data.tokens import digest
from handful.service.classifiers import ClassifierRow, StoredText, own_texts
from handful.service.examples import text_of
from handful.service.jobs import erase_copies_of_texts
from handful.service.platform.database import bulk
from handful.service.platform.http.fields import Cell
from handful.service.texts.schemas import NewText
from handful.service.texts.store import texts_by_id
from handful.service.texts.text_changes import TextChange


class Added(NamedTuple):
    public_id: str
    digest: int
    drawn: bool = False
    cells: Mapping[str, Cell] = {}
    """Those of the text that it replaces, for one that comes with none."""


@dataclass(eq=False)
class Addition:
    new: Iterable[NewText]
    """It is read more than once."""
    columns: dict[str, None]
    spellings: Mapping[str, str]
    """The names of the columns that are stored already, by their spelling keys."""
    rows: dict[int, Added] = field(default_factory=dict)
    """By their place among the new texts. Any other is stored already."""
    replaced: list[int] = field(default_factory=list)
    """The ids of stored texts."""
    same_text: list[int] = field(default_factory=list)
    """Those of `replaced` that only get other columns."""
    repeats: int = 0
    """The texts without an id that are left out for being stored already."""

    @classmethod
    def of(
        cls,
        session: Session,
        classifier: ClassifierRow,
        new: Iterable[NewText],
        *,
        keep_repeats: bool = False,
    ) -> "Addition":
        """A text replaces the stored one that has its id. One without an id is left out if a
        stored text is like it in text and columns, and each stored text answers for only one."""
        stored, copies = dict[str, int](), Counter[tuple[int, int]]()
        own = select(StoredText.id, StoredText.public_id, StoredText.digest, StoredText.cells)
        own = own.where(own_texts(classifier.id)).execution_options(yield_per=bulk.ROWS_AT_ONCE)
        for key, public_id, text_digest, cells in session.execute(own):
            stored[public_id] = key
            copies[text_digest, _alike(cells)] += not keep_repeats
        known = classifier.text_columns or []
        found = cls(new, dict.fromkeys(known), {spelling_key(x): x for x in reversed(known)})
        named = {x.id for x in new if x.id}
        taken, numbers = named | stored.keys(), Counter[int]()
        for chunk in bulk.in_chunks(enumerate(new)):
            ids = [stored[x.id] for _, x in chunk if x.id in stored]
            old = {x.public_id: x for x in texts_by_id(session, ids)}
            for place, text in chunk:
                key = digest(text_of(text))
                text = found._respelt(text)
                found.columns.update(dict.fromkeys(text.columns))
                if text.id in old:
                    found._replace(place, text, key, old[text.id])
                elif text.id:
                    found.rows[place] = Added(text.id, key)
                elif copies.get(likeness := (key, _alike(text.columns))):
                    copies[likeness] -= 1
                    found.repeats += 1
                else:
                    numbers[key] += 1
                    while made_up_id(key, numbers[key]) in taken:
                        numbers[key] += 1
                    found.rows[place] = Added(made_up_id(key, numbers[key]), key)
            check_width("texts: with those already stored, the table", len(found.columns))
        return found

    @property
    def growth(self) -> int:
        return len(self.rows) - len(self.replaced)

    def stage(self, change: TextChange) -> None:
        change.add(self._rows())
        change.remove(self.replaced)
        change.keep_vectors(self.same_text)

    def publish(self, session: Session, locked: ClassifierRow, change: TextChange) -> None:
        locked.text_columns = list(self.columns)
        change.publish(session, locked)
        if self.replaced:
            erase_copies_of_texts(session, locked)

    def _respelt(self, text: NewText) -> NewText:
        """Next month's `region` is the stored `Region`."""
        names = [self.spellings.get(spelling_key(x), x) for x in text.columns]
        if names == list(text.columns) or len(set(names)) < len(names):
            return text
        return text.model_copy(
            update={"columns": dict(zip(names, text.columns.values(), strict=True))}
        )

    def _replace(self, place: int, text: NewText, key: int, old: StoredText) -> None:
        """The same text stays drawn, and keeps its columns unless it comes with any."""
        if text_of(text) != text_of(old):
            self.rows[place] = Added(old.public_id, key)
        elif (text.columns or old.cells, text.drawn or old.drawn) != (old.cells, old.drawn):
            self.rows[place] = Added(old.public_id, key, old.drawn, old.cells)
            self.same_text.append(old.id)
        else:
            return
        self.replaced.append(old.id)

    def _rows(self) -> Iterator[dict[str, Any]]:
        for place, text in enumerate(self.new):
            if row := self.rows.get(place):
                yield {
                    "public_id": row.public_id,
                    "digest": row.digest,
                    "rank": rank(row.digest, row.public_id),
                    "drawn": text.drawn or row.drawn,
                    "cells": dict(self._respelt(text).columns or row.cells),
                    "text": text.text,
                    "text_pair": text.text_pair or None,
                }


def _alike(cells: Mapping[str, Cell]) -> int:
    """Equal for a row as CSV and as a workbook, whatever its columns' order or case."""
    filled = ((spelling_key(name), tidy(cell)) for name, cell in cells.items())
    return hash(frozenset(pair for pair in filled if pair[1]))
