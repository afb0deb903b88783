"""Find the rows that hold a phrase.

Python does the comparing, since SQLite folds only ASCII and PostgreSQL folds by its locale.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Select
from sqlalchemy.orm import Session

from handful.service.domain.phrases import Phrase
from handful.service.storage.bulk import ROWS_AT_ONCE


def keys_with(session: Session, phrase: Phrase, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    """The query gives each row's key, and then the arguments of `Phrase.found_in`."""
    with session.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as rows:
        yield from (key for key, *fields in rows if phrase.found_in(*fields))
