"""What a search finds, which is also what an erasure with that search erases.

Python does the comparing, since SQLite folds only ASCII and PostgreSQL folds by its locale.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Select
from sqlalchemy.orm import Session

from handful.core.data.examples import spelling_key
from handful.core.data.tables.cells import tidy
from handful.core.errors import InputError
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.bulk import ROWS_AT_ONCE

MADE_UP_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{28}|[0-9a-f]{16}-[0-9]+|passage(-[0-9a-f]{16}){2}")


class Phrase:
    """It matches whatever the case, the spacing and the way that letters are composed."""

    def __init__(self, given: str) -> None:
        self.folded = spelling_key(given)
        if not self.folded:
            raise InputError(ErrorCode.search_blank(field="search"))

    def found_in(
        self,
        text: str | None,
        text_pair: str | None,
        public_id: str | None,
        columns: Mapping[str, object] | None = None,
    ) -> bool:
        fields = [text, text_pair, *map(tidy, (columns or {}).values())]
        # A word such as "face" or a number would turn up by chance in an id that we made.
        if public_id and MADE_UP_ID.fullmatch(public_id):
            if self.equals(public_id):
                return True
        else:
            fields.append(public_id)
        return any(self.within(spelling_key(field)) for field in fields if field)

    def equals(self, folded: str) -> bool:
        return self.folded == folded

    def within(self, folded: str) -> bool:
        return self.folded in folded


@dataclass(frozen=True)
class HashedPhrase(Phrase):
    """Finds what its phrase finds, more slowly, and can be stored without storing the phrase."""

    salt: str
    length: int
    digest: str
    checksum: int | None = None
    """The sum of its characters, modulo 256. It spares the hashing of nearly every place."""

    @classmethod
    def of(cls, exact: str) -> "HashedPhrase":
        salt = secrets.token_hex(8)
        return cls(salt, len(exact), salted(salt, exact), sum(map(ord, exact)) % 256)

    def equals(self, folded: str) -> bool:
        return salted(self.salt, folded) == self.digest

    def within(self, folded: str) -> bool:
        starts: Sequence[int] = range(len(folded) - self.length + 1)
        if starts and self.checksum is not None:
            points = np.frombuffer(f"\0{folded}".encode("utf-32-le", "surrogatepass"), "<u4")
            sums = points.cumsum(dtype=np.uint8)
            windows = sums[self.length :] - sums[: len(starts)]
            starts = (windows == self.checksum).nonzero()[0].tolist()
        return any(self.equals(folded[start : start + self.length]) for start in starts)


def salted(salt: str, text: str) -> str:
    return hashlib.blake2b((salt + text).encode(errors="surrogatepass"), digest_size=16).hexdigest()


def keys_with(session: Session, phrase: Phrase, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    """The query gives each row's key, and then the arguments of `Phrase.found_in`."""
    with session.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as rows:
        yield from (key for key, *fields in rows if phrase.found_in(*fields))
