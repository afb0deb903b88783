"""Whom an erasure looks for. It holds only salted hashes, so that a job can store it."""

import html
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import east_asian_width
from urllib.parse import unquote

from handful.core.data.examples import spelling_key
from handful.core.data.records import values_of
from handful.core.data.tables.cells import tidy
from handful.core.errors import InputError
from handful.core.messages import UNCODED, Message
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.search import MADE_UP_ID, HashedPhrase, salted

LEAST_LETTERS = 4
LEAST_DIGITS = 6
"""A shorter number in some column may as well be a year, a price or a rating."""
ID_COLUMNS = ("id", "stored_id")

INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# A typographic apostrophe, and the two Turkish letters that case folding leaves apart from "i".
LOOKALIKES = (("\u2019", "'"), ("\u0131", "i"), ("i\u0307", "i"))
BREAK = re.compile(r"</?(?:br|div|h\d|li|p|td|th|tr)\b[^<>\0]*>|\n[ \t]*>[> \t]*", re.I)
TAG = re.compile(r"</?[a-z][^<>\0]*>", re.I)
JSON_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt/\"]")


@dataclass(frozen=True)
class Wanted:
    phrase: HashedPhrase | None
    salt: str
    ids: Sequence[str]

    @classmethod
    def of(cls, search: str | None, ids: Iterable[str]) -> "Wanted":
        if search is not None and _letters(_folded(search)) < LEAST_LETTERS:
            raise InputError(ErrorCode.erasure_phrase_short(field="search", least=LEAST_LETTERS))
        phrase = None if search is None else HashedPhrase.of(_folded(search))
        salt = secrets.token_hex(8)
        return cls(phrase, salt, sorted({salted(salt, x) for x in ids}))

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any]) -> "Wanted":
        """From what `asdict` gave."""
        phrase = HashedPhrase(**stored["phrase"]) if stored["phrase"] else None
        return cls(phrase, stored["salt"], stored["ids"])

    def found_in(
        self,
        text: str | None,
        text_pair: str | None,
        public_id: str | None,
        columns: Mapping[str, Any] | None = None,
    ) -> bool:
        if self.is_id(public_id):
            return True
        if self.ids:
            named = [*(columns or {}).items(), *(values_of(text or "") or {}).items()]
            if any(self.is_id_in(name, x) for name, cell in named for x in strings_of(cell)):
                return True
        cells = [public_id or "", *strings_of(list((columns or {}).values()))]
        # A word such as "face" or a number would turn up by chance in an id that we made.
        whole = {x for x in cells if MADE_UP_ID.fullmatch(x)}
        if self.phrase and any(map(self.phrase.equals, whole)):
            return True
        return self.within([text, text_pair, [x for x in cells if x not in whole]])

    def within(self, value: Any) -> bool:
        """Whether the phrase is in any string of a JSON value."""
        if self.phrase is None:
            return False
        readings = _readings("\0".join(strings_of(value)))
        return any(self.phrase.within(_folded(x)) for x in readings)

    def is_id(self, value: str | None) -> bool:
        return bool(self.ids and value and salted(self.salt, value) in self._ids)

    def is_id_in(self, column: str, value: str) -> bool:
        """Outside a column of ids, only an id that could be nothing else counts."""
        if not self.is_id(value := value.strip()):
            return False
        least = LEAST_LETTERS if any(map(str.isalpha, value)) else LEAST_DIGITS
        return spelling_key(column) in ID_COLUMNS or _letters(value) >= least

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.ids)


def strings_of(value: Any) -> Iterator[str]:
    """Of a message, only what it quotes, since its sentence is ours."""
    if isinstance(value, Message):
        value = value.coded()
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping) and value.keys() == {"code", "params", "message"}:
        yield from strings_of(value["message"] if value["code"] == UNCODED else value["params"])
    elif isinstance(value, Mapping):
        yield from strings_of([*value.items()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_of(item)
    elif value is not None:
        yield tidy(value)


def _folded(text: str) -> str:
    text = spelling_key(INVISIBLE.sub("", text))
    for letter, plain in LOOKALIKES:
        text = text.replace(letter, plain)
    return text


def _letters(text: str) -> int:
    """A Chinese, Japanese or Korean character counts twice, since two can be a whole name."""
    return sum(1 + (east_asian_width(x) == "W") for x in text if x.isalnum())


def _readings(text: str) -> set[str]:
    """As it was sent, and as a person would read it: without escapes, markup and quote marks."""
    unescaped = JSON_ESCAPE.sub(_unescaped, text)
    bare = TAG.sub("", BREAK.sub(" ", unescaped))
    return {text, *(unquote(html.unescape(x)) for x in {unescaped, bare})}


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0][1] == "u":
        return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
    return " " if escape[0][1] in "nrt" else escape[0][1]
