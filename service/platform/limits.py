"""Checks against the limits that an operator can set. Each names the field and the remedy."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from handful.core.errors import InputError
from handful.service.platform.settings import Settings


class HasText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def text_pair(self) -> str | None: ...


def check_count(field: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{field}: {count:,} is over the limit of {limit:,}. {remedy}")


def check_characters(field: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        raise InputError(
            f"{field}: {len(text):,} characters is over the limit of {limit:,}. Shorten it."
        )


def check_texts(field: str, items: Sequence[HasText], settings: Settings) -> None:
    for row, item in enumerate(items):
        check_characters(f"{field}[{row}].text", item.text, settings.max_text_characters)
        check_characters(f"{field}[{row}].text_pair", item.text_pair, settings.max_text_characters)


def check_ids(kind: str, ids: Iterable[str | None]) -> None:
    rows: dict[str, int] = {}
    for row, key in enumerate(ids):
        if key is not None and rows.setdefault(key, row) != row:
            raise InputError(
                f"{kind}s[{row}].id: {kind}s[{rows[key]}] has the same id. "
                f"Give each {kind} its own."
            )


def check_text_total(count: int, settings: Settings) -> None:
    if count > settings.max_texts:
        raise InputError(
            f"texts: a classifier stores at most {settings.max_texts:,}. Keep a random sample, "
            "and label the whole file with POST /v1/classifiers/{name}/batches."
        )
