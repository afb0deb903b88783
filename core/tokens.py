"""Turn texts and pairs into token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import tokenizers

from handful.core.errors import BackboneError, InputError

MIN_TOKENS = 16
# Few texts spend more characters than this on a token, so a long one is seldom read to its end.
CHARACTERS_PER_TOKEN = 16


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    text_pair: str | None = None
    """A hypothesis, or the phrase of `text` to classify."""


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    second_start: int
    """Where the second segment starts; the length where there is none."""
    truncated: bool

    def __len__(self) -> int:
        return len(self.ids)


class Tokenizer:
    """Safe to share between threads: it cuts and joins segments itself, so no call sets state."""

    def __init__(self, file: Path, prefix: str, max_tokens: int) -> None:
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(file))
        except Exception as error:  # tokenizers raises nothing narrower
            raise BackboneError(f"{file} is not a readable tokenizer: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A user's "[SEP]" is only text.
        self._prefix = prefix
        self.max_tokens = max_tokens

        probe = self._tokenizer.encode("a", "a")
        runs = groupby(zip(probe.special_tokens_mask, probe.ids, strict=True), lambda x: x[0])
        self._open, self._between, self._close = (
            [token for _, token in run] for special, run in runs if special
        )

    def check(self, max_tokens: int) -> None:
        if not MIN_TOKENS <= max_tokens <= self.max_tokens:
            raise InputError(
                f"max_tokens: must be from {MIN_TOKENS} to {self.max_tokens} for this model, "
                f"not {max_tokens}."
            )

    def __call__(self, texts: Sequence[Text], max_tokens: int) -> list[Tokens]:
        """Tokenise, cutting the longer segment first to fit `max_tokens`."""
        self.check(max_tokens)
        firsts = self._encode([self._prefix + x.text for x in texts], max_tokens)
        seconds = iter(self._encode([x.text_pair for x in texts if x.text_pair], max_tokens))
        return [
            self._join(first, next(seconds) if text.text_pair else [], max_tokens)
            for text, first in zip(texts, firsts, strict=True)
        ]

    def _encode(self, strings: list[str], max_tokens: int) -> list[list[int]]:
        enough = max_tokens * CHARACTERS_PER_TOKEN
        starts = self._tokenizer.encode_batch_fast(
            [string[:enough] for string in strings], add_special_tokens=False
        )
        return [
            start.ids[: max_tokens + 1]
            if len(string) <= enough or len(start) > 2 * max_tokens
            else self._tokenizer.encode(string, add_special_tokens=False).ids[: max_tokens + 1]
            for string, start in zip(strings, starts, strict=True)
        ]

    def _join(self, first: list[int], second: list[int], max_tokens: int) -> Tokens:
        between = self._between if second else []
        room = max_tokens - len(self._open) - len(between) - len(self._close)
        kept_second = second[: max(room // 2, room - len(first))]
        start = self._open + first[: room - len(kept_second)] + between
        ids = start + kept_second + self._close
        return Tokens(ids, len(start) if second else len(ids), len(first) + len(second) > room)
